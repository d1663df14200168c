import torch
from torch_geometric.nn.dense import DenseGCNConv

from surgwf_ros.networks.hierarchy import HierarchyNet
from surgwf_ros.networks.specs import HierarchySpec
from surgwf_ros.ontology import load_ontology

RLLS = load_ontology("rlls")


def test_edges_join_alike_frames_that_the_gate_passes():
    net = HierarchyNet(HierarchySpec(width=4, min_affinity=0), RLLS, frames=4, features=2)
    features, gate = (
        torch.tensor([[[1.0, 0], [1, 0], [0, 1], [3, 4]]]),
        torch.tensor([[[0.0, 1], [1, 0], [0, 1], [1, 0]]]),
    )
    assert torch.allclose(net.edges(features, gate)[0, -1], torch.tensor([0.6, 0, 0.8, 1]), atol=1e-4)
    assert [type(layer) for layer in net.convolutions] == [DenseGCNConv] * 2


def test_a_path_scores_the_sum_of_its_levels():
    output = HierarchyNet(HierarchySpec(width=4), RLLS, frames=3, features=5)(torch.randn(1, 3, 5))
    expected = [
        sum(level[0, i] for level, i in zip(output.levels, path, strict=True)) for path in RLLS.path_ids
    ]
    assert torch.allclose(output.path[0], torch.stack(expected), atol=1e-5)
