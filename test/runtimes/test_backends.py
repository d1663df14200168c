"""The runners against PyTorch, on untrained weights. The CUDA tests need no ROS, OpenVINO, PyAV or network."""

import numpy as np
import pytest
import torch
from marks import NEEDS_CUDA

from surgwf_ros.bundles import modules
from surgwf_ros.bundles.bundle import load_bundle, save_bundle
from surgwf_ros.networks.encoder import Encoder
from surgwf_ros.networks.specs import HeadsSpec, PmNetSpec
from surgwf_ros.resources import cache_dir
from surgwf_ros.runtimes.backends import Backend
from surgwf_ros.training.presets import load_preset


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """The smallest PmNet whose matrix products run in int8."""
    torch.manual_seed(0)
    demo = load_bundle()
    manifest = demo.manifest.model_copy(
        update={
            "heads": HeadsSpec(pmnet=PmNetSpec(width=1024, attention_layers=2, ssm_blocks=1)),
            "ontology": demo.manifest.ontology.only(phases=True, hierarchy=False),
        }
    )
    parts = {"heads": modules.to_arrays(modules.build_heads(manifest, None)), "statistics": demo.statistics}
    return save_bundle(tmp_path_factory.mktemp("wide") / "bundle", manifest, parts)


def worst_error(backend, bundle):
    """Compare with PyTorch on ordinary windows, and on some far outside any calibration range."""
    runners, random = [b.bundle_heads(bundle) for b in (backend, Backend("torch"))], np.random.default_rng(0)
    errors = []
    for scale in (1, 1, 0, 1e-3, 100):
        window = [
            scale * random.standard_normal((1, 20, n), np.float32) for n in (bundle.manifest.features, 6)
        ]
        found, expected = (np.concatenate(runner(*window), axis=1) for runner in runners)
        errors.append(np.abs(found - expected).max())
    return np.max(errors)


def test_wide_heads_are_rounded_a_little_by_default_and_not_at_full_precision(wide):
    assert worst_error(Backend("cpu", "full"), wide) < 1e-4 < worst_error(Backend("cpu", "auto"), wide) < 0.05


@pytest.mark.parametrize("name", ["model.xml", "*.blob"])
def test_a_damaged_cache_entry_is_made_again(name, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    layer, rows = torch.nn.Linear(3, 2), np.ones((1, 3), np.float32)
    for _ in range(2):
        runner = Backend("cpu").compile(lambda: layer, [rows], "layer")
        assert runner(rows)[0] == pytest.approx(layer(torch.tensor(rows)).detach().numpy(), abs=1e-5)
        (path,) = cache_dir("compiled").rglob(name)
        path.unlink()
        path.write_bytes(b"cut")


@NEEDS_CUDA
@pytest.mark.parametrize(("precision", "tolerance"), [("full", 0.01), ("half", 0.05)])
def test_cuda_graphs_answer_each_new_input_as_pytorch_does(wide, precision, tolerance):
    assert worst_error(Backend("cuda", precision), wide) < tolerance
    spec = load_preset("pmnet-paper").encoder
    pictures = np.random.default_rng(0).integers(0, 256, (4, 8, 8, 3), np.uint8).repeat(32, 1).repeat(32, 2)
    encoder = Encoder(spec, pretrained=False).train()
    with torch.no_grad():
        for _ in range(30):  # Untrained batch norms would shrink the features to nothing.
            encoder(torch.tensor(pictures))
        expected = encoder.eval()(torch.tensor(pictures))[0].numpy()
    runner = Backend("cuda", precision).encoder(lambda: encoder, spec, "").runner
    found = np.array([runner(picture[None])[0][0].copy() for picture in pictures])
    # Measured against how much the pictures' features differ, so that a stale input cannot pass.
    assert np.linalg.norm(found - expected) < 5 * tolerance * np.linalg.norm(expected - expected.mean(0))
