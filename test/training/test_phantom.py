"""A bundle that is trained on a phantom that is not red."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import timm
import torch
from dry_lab import FRAMES, THEATRE, picture, write_dataset
from support import read_csv, surgwf

from surgwf_ros.bundles.bundle import load_bundle
from surgwf_ros.case.workflow import Status
from surgwf_ros.errors import InputError
from surgwf_ros.frames.view import find_view
from surgwf_ros.inference.models import Models
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.outputs.run import describe
from surgwf_ros.runtimes.backends import Backend


def train(dataset):
    """The encoder is a tiny ViT with a codebook, from a file that is then deleted."""
    weights = dataset.with_name("lab.pth")
    torch.manual_seed(0)
    torch.save(timm.create_model("test_vit").state_dict(), weights)
    settings = {"name": "test_vit", "weights": weights, "height": 64, "width": 64, "centres": 24}
    words = [word for key, value in settings.items() for word in ("--set", f"encoder.{key}={value}")]
    out = dataset.with_name("bundle")
    surgwf(
        "train",
        dataset,
        "--out",
        out,
        "--steps",
        1,
        "--device",
        "torch",
        "--procedure",
        "peg transfer",
        *words,
    )
    weights.unlink()
    return out


@pytest.fixture(scope="module")
def phantom(tmp_path_factory):
    return train(write_dataset(tmp_path_factory.mktemp("phantom")))


@pytest.fixture
def pipeline(phantom):
    return Pipeline(Options(model=str(phantom), device="torch")).load()


def test_the_vit_compiles_to_what_pytorch_computes(phantom):
    bundle, view = load_bundle(phantom), find_view(picture(25, 9))
    compiled, reference = (Backend(device).bundle_encoder(bundle)(view) for device in ("cpu", "torch"))
    assert compiled.features.shape == (64 + 24,)
    assert compiled.features == pytest.approx(reference.features, abs=1e-3)


def test_the_domain_checks_ignore_the_features_that_were_adapted_to_the_training_cases(phantom):
    statistics = load_bundle(phantom).statistics
    for name in ("domain_scale", "procedure_scale"):
        assert np.flatnonzero(statistics[name]).tolist() == list(range(64))


def test_the_log_accounts_for_frames_folds_and_progress(phantom):
    log = (phantom.with_name("bundle.run") / "training.log").read_text()
    assert "case c1: 1 of 40 labelled frames are left out (1 because the view shows no tissue" in log
    assert "fold-3: step 1 of 1" in log and "each learned from 2 of the cases" in log
    assert "the probe gives 100%" in log and "final: step" not in log  # Nothing would read that network.
    assert "too noisy" in log or "still rising" in log
    training = load_bundle(phantom).manifest.training
    assert list(training.held_out["phase"]) == ["c0", "c1", "c2"]
    assert list(training.learning_curve["phase"]) == [1, 2]


def test_a_case_that_loses_most_of_its_frames_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"c0: 25 of 40 labelled frames are left out \(25 because .* black"):
        train(write_dataset(tmp_path, black=25))


def test_the_phantom_is_answered_and_shown_and_the_theatre_is_neither(pipeline):
    state = pipeline.process(picture(25, 9), 0)
    message = describe(pipeline, state).workflow
    assert (message.status, message.procedure) == (Status.OK, "peg transfer")
    assert {label.name for label in message.instruments} == {"Hook", "Clipper"}
    assert state.observation.view is not None
    outside = pipeline.process(THEATRE, 1).observation
    assert (outside.workflow.status, outside.view, outside.workflow.in_view) == (
        Status.UNUSABLE_VIEW,
        None,
        {},
    )


def test_the_instruments_survive_a_real_message(pipeline):
    serialization = pytest.importorskip("rclpy.serialization")
    from surgwf_ros.msg import WorkflowState

    from surgwf_ros.nodes.convert import fill

    sent = describe(pipeline, pipeline.process(picture(25, 9), 0)).workflow
    data = serialization.serialize_message(fill(WorkflowState(), sent))
    heard = serialization.deserialize_message(data, WorkflowState)
    assert {(label.id, label.name) for label in heard.instruments} == {(0, "Hook"), (1, "Clipper")}
    assert heard.procedure == "peg transfer"


def test_evaluate_scores_the_instruments(phantom, tmp_path):
    surgwf(
        "evaluate",
        phantom.with_name("dataset.yaml"),
        "--model",
        phantom,
        "--out",
        tmp_path,
        "--device",
        "torch",
    )
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["map"]["instrument"] > 90 and metrics["hindsight"]["phase"]["mean"]["accuracy"] > 90
    assert json.loads(read_csv(tmp_path / "cases/01-c3/timeline.csv")[-1]["instruments"]).keys() == {
        "Clipper"
    }


def test_another_procedure_is_refused_though_each_of_its_frames_would_pass(phantom):
    bundle = load_bundle(phantom)
    lenient = replace(bundle, manifest=bundle.manifest.model_copy(update={"domain_threshold": 2.0}))
    options = Options(device="torch")
    pipeline = Pipeline(options, models=Models(options, bundles=[lenient])).load()
    statuses = [
        pipeline.process(picture(frame, 9), frame).observation.workflow.status for frame in range(FRAMES)
    ]
    assert set(statuses) == {Status.OK}
    for frame in range(FRAMES):
        other = picture(frame, 9)
        other[::3] = (20, 90, 120)
        workflow = pipeline.process(other, FRAMES + frame).observation.workflow
    assert (workflow.status, workflow.labels) == (Status.OUT_OF_DOMAIN, {})
    assert "another procedure" in workflow.reason and "peg transfer" in workflow.reason


def test_a_region_box_that_nothing_would_use_is_refused(phantom):
    with pytest.raises(InputError, match="region_box is only for"):
        Pipeline(Options(model=str(phantom), region_box="0,0,0.5,0.5"))


def test_check_calls_a_phantom_usable_where_training_would(tmp_path, capsys):
    dataset = write_dataset(tmp_path)
    for frame in range(FRAMES):
        cv2.imwrite(
            str(tmp_path / f"3/{frame}.png"), picture(frame, 3)[..., [1, 0, 2]]
        )  # Blue, and not learned.
    surgwf("check", dataset, "--json")
    cases = json.loads(capsys.readouterr().out)["cases"]
    assert [case["usable"] for case in cases] == [1, 1, 1, 0]
    assert [len(case["problems"]) for case in cases] == [0, 0, 0, 1]
