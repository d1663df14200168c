from copy import deepcopy

import cv2
import numpy as np
import pytest
import torch
import yaml

from surgwf_ros.data.loading import load_dataset
from surgwf_ros.networks.encoder import Encoder, complete_spec
from surgwf_ros.networks.specs import EncoderSpec
from surgwf_ros.training.adaptation import FeatureSources, fit_codebooks
from surgwf_ros.training.ridge import Ridge, average

CENTRES = 8


def picture(seed):
    return np.random.default_rng(seed).integers(40, 255, (8, 8, 3), np.uint8).repeat(8, 0).repeat(8, 1)


@pytest.fixture
def cases(tmp_path):
    """Two cases of one picture each."""
    entries = []
    for seed in range(2):
        (tmp_path / str(seed)).mkdir()
        cv2.imwrite(str(tmp_path / f"{seed}/0.png"), picture(seed)[..., ::-1])
        entries.append({"id": seed, "recording": str(seed), "labels": "p.csv", "fps": 1, "split": "train"})
    (tmp_path / "p.csv").write_text("start,end,phase\n0,1,cut\n")
    values = {"ontology": {"phases": ["cut", "close"]}, "cases": entries}
    (tmp_path / "dataset.yaml").write_text(yaml.safe_dump(values))
    return load_dataset(tmp_path / "dataset.yaml").split("train")


def encoder_with(centres):
    torch.manual_seed(0)
    vit = EncoderSpec(name="test_vit", height=64, width=64, pooling="head", centres=centres)
    spec = EncoderSpec(name="test_resnet", height=64, width=64, also=(vit,))
    return Encoder(complete_spec(spec), pretrained=False)


@pytest.mark.parametrize("centres", [CENTRES, 64])  # The second is more than there are patches.
def test_the_features_left_out_for_a_case_are_those_that_know_its_picture(cases, centres):
    encoder, folds = encoder_with(centres), [cases[:1], cases[1:]]
    unadapted = deepcopy(encoder)
    fit_codebooks(encoder, folds)
    sources = FeatureSources(encoder, folds)
    pictures = torch.from_numpy(np.stack([picture(0), picture(1)]))
    with torch.no_grad():
        features, before = encoder(pictures)[0].numpy(), unadapted(pictures)[0].numpy()
    for own, case in enumerate(cases):
        shaped = ~sources.independent_of([case])
        assert shaped.sum() == centres // 2
        assert (features[own, shaped] > features[1 - own, shaped]).all()
    assert ((features == before).all(0) == sources.independent_of(cases)).all()
    assert encoder.digest() != unadapted.digest()


def test_each_member_has_its_own_features(cases):
    encoder = encoder_with(CENTRES)
    first = encoder.backbone.num_features
    sources = FeatureSources(encoder, [cases[:1], cases[1:]])
    assert sources.members == [slice(0, first), slice(first, first + 64 + CENTRES)]
    assert sources.members_without(cases[1:])[1].tolist() == list(range(first, first + 64 + CENTRES // 2))


def test_an_encoder_without_centres_is_stored_as_it_was():
    assert "centres" not in EncoderSpec(name="test_vit").model_dump_json()


def test_ridges_on_groups_of_inputs_average_into_one_model():
    random = np.random.default_rng(0)
    inputs, targets = random.normal(1, 1, (30, 6)), random.normal(size=(30, 2))
    groups = [np.array([0, 1]), np.array([2, 4, 5])]
    alone = [Ridge([(inputs[:, group], targets)]).fit(0.5)(inputs[:, group]) for group in groups]
    ridge = Ridge([(inputs, targets)])
    assert average(ridge.fit(0.5, group) for group in groups)(inputs) == pytest.approx(np.mean(alone, axis=0))
