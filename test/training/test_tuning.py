"""A member of the encoder that is fine-tuned on the labelled frames."""

import json

import numpy as np
import pytest
import timm
import torch
from dry_lab import FRAMES, instruments, picture, write_dataset
from support import surgwf

from surgwf_ros.bundles.bundle import load_bundle
from surgwf_ros.bundles.modules import build, build_encoder
from surgwf_ros.data.loading import load_dataset
from surgwf_ros.errors import InputError
from surgwf_ros.frames.view import find_view
from surgwf_ros.networks.encoder import Encoder, complete_spec
from surgwf_ros.networks.specs import EncoderSpec
from surgwf_ros.runtimes.backends import Backend
from surgwf_ros.training import tuning_frames
from surgwf_ros.training.adaptation import FeatureSources
from surgwf_ros.training.presets import Tuning, load_preset
from surgwf_ros.training.tuning import tune_encoder
from surgwf_ros.training.tuning_frames import read_labelled_frames

FROZEN_WIDTH = 64  # The features of test_vit, which come first.
SIZE = {"height": 64, "width": 64}
SMALL = EncoderSpec(name="test_vit", **SIZE)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return load_dataset(write_dataset(tmp_path_factory.mktemp("tuning")))


@pytest.fixture(scope="module")
def encoder_settings(dataset):
    torch.manual_seed(0)
    members = []
    for name in ("test_vit", "test_efficientnet"):
        weights = dataset.path.with_name(f"{name}.pth")
        torch.save(timm.create_model(name).state_dict(), weights)
        members.append({"name": name, "weights": str(weights), **SIZE})
    return members[0] | {"also": [members[1] | {"pooling": "max", "tuned": True}]}


@pytest.fixture
def encoder(encoder_settings):
    return build_encoder(complete_spec(EncoderSpec(**encoder_settings)), None)


@pytest.fixture(scope="module")
def bundle(dataset, encoder_settings):
    out = dataset.path.with_name("bundle")
    settings = f"encoder={json.dumps(encoder_settings)}"
    surgwf("train", dataset.path, "--out", out, "--steps", 1, "--device", "torch", "--set", settings)
    return load_bundle(out)


def labelled_frames(dataset):
    return read_labelled_frames(dataset.split("train"), dataset.ontology, SMALL, 1.0)


def test_only_the_later_stages_of_the_marked_member_change(bundle, encoder):
    before, after = encoder.state_dict(), build(bundle, "encoder").state_dict()
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert "others.0.backbone.conv_head.weight" in changed
    assert "others.0.backbone.conv_stem.weight" not in changed
    assert all(name.startswith("others.0.") and "running_" not in name for name in changed)


def test_tuning_tells_the_instruments_apart_better_and_repeats_exactly(dataset, encoder, encoder_settings):
    def separation():
        """Compare the distance between frames with and without the clip to the spread among those."""
        with torch.no_grad():
            pictures = np.stack([picture(frame, 9) for frame in range(FRAMES)])
            features = encoder(torch.from_numpy(pictures))[0].numpy()[:, FROZEN_WIDTH:]
        clip = np.array([instruments(frame)[1] for frame in range(FRAMES)])
        spread = features[clip].var(0).sum() + features[~clip].var(0).sum()
        return np.square(features[clip].mean(0) - features[~clip].mean(0)).sum() / spread

    before = separation()
    twin = build_encoder(encoder.spec, None)
    for each in (encoder, twin):
        tuning = Tuning(learning_rate=0.002)
        tune_encoder(each, labelled_frames(dataset), tuning, device=torch.device("cpu"), seed=3)
    assert separation() > 1.5 * before
    assert encoder.digest() == twin.digest()
    assert all(weights.requires_grad for weights in encoder.parameters())  # End-to-end training may follow.


def test_no_trial_on_a_train_case_sees_the_tuned_features(dataset, encoder):
    train = dataset.split("train")
    sources = FeatureSources(encoder, [], train)
    assert np.flatnonzero(sources.independent_of(train[:1])).tolist() == list(range(FROZEN_WIDTH))
    assert sources.independent_of(dataset.split("test")).all()


def test_a_tuned_member_replaces_its_untuned_twin_except_in_trials_on_its_own_cases(dataset):
    twin = EncoderSpec(name="test_resnet", **SIZE)
    spec = twin.model_copy(update={"also": (SMALL, twin.model_copy(update={"tuned": True}))})
    train = dataset.split("train")
    sources = FeatureSources(Encoder(complete_spec(spec), pretrained=False), [], train)
    assert sources.probed(()) == sources.probed(dataset.split("test")) == [1, 2]
    assert sources.probed(train[:1]) == [0, 1]


def test_the_bundle_uses_the_tuned_features_for_labels_but_not_for_its_domain_checks(bundle):
    assert bundle.weights("heads")["probes.phase.weight"][:, FROZEN_WIDTH:].any()
    assert bundle.statistics["instrument_weights"][:, FROZEN_WIDTH:].any()
    assert not bundle.statistics["domain_scale"][FROZEN_WIDTH:].any()
    assert min(bundle.manifest.training.held_out["phase"].values()) > 80


def test_the_tuned_encoder_compiles_to_what_pytorch_computes(bundle):
    view = find_view(picture(25, 9))
    compiled, reference = (Backend(device).bundle_encoder(bundle)(view) for device in ("cpu", "torch"))
    assert compiled.features == pytest.approx(reference.features, rel=1e-3, abs=1e-3)


def test_each_picture_comes_with_its_own_phase_and_instruments(dataset):
    frames = labelled_frames(dataset)
    phases, in_view = frames.groups
    assert (frames.pictures[FRAMES + 25] == picture(25, 1)).all()
    assert phases.present.argmax(1).tolist() == 3 * ([0] * 20 + [1] * 20)
    assert in_view.present.tolist() == 3 * [list(instruments(frame)) for frame in range(FRAMES)]
    assert frames.weights[15] > frames.weights[0]  # Fewer frames lack the hook.


def test_long_cases_are_sampled_more_thinly_to_fit_in_memory(dataset, monkeypatch):
    monkeypatch.setattr(tuning_frames, "_MOST_BYTES", 30 * picture(0, 0).nbytes)
    assert 25 <= len(labelled_frames(dataset).pictures) <= 33


def test_activities_are_learned_by_their_factors_and_unlabelled_frames_are_never_drawn(dataset, tmp_path):
    activities = ["hook dissect liver", "hook coagulate liver", "clipper clip vessel"]
    ontology = {"activities": [{"name": name, "triplet": name.split()} for name in activities]}
    (tmp_path / "a.csv").write_text(f"start,end,activity\n0,10,{activities[1]}\n30,40,{activities[2]}\n")
    case = {"id": "a", "recording": str(dataset.cases[0].path), "labels": "a.csv", "fps": 1, "split": "train"}
    (tmp_path / "dataset.yaml").write_text(json.dumps({"ontology": ontology, "cases": [case]}))
    frames = labelled_frames(load_dataset(tmp_path / "dataset.yaml"))
    assert [group.present[0].tolist() for group in frames.groups] == [
        [False, True],
        [False, True, False],
        [True, False],
    ]
    assert np.flatnonzero(frames.weights).tolist() == [*range(10), *range(30, 40)]


def test_a_preset_with_only_tuned_encoders_is_refused():
    with pytest.raises(InputError, match=r"list the tuned one under encoder\.also"):
        load_preset("default", ["encoder.tuned=true"])
