import subprocess
import sys

import numpy as np
import pytest
import torch
from marks import NEEDS_CUDA
from support import agreement

from surgwf_ros.bundles import modules
from surgwf_ros.case.workflow import Status, Workflow
from surgwf_ros.data.loading import load_dataset
from surgwf_ros.data.recordings.open import open_recording
from surgwf_ros.data.simulator.camera import Camera
from surgwf_ros.data.simulator.export import SimulatedRecording, true_labels
from surgwf_ros.data.simulator.script import Plan, Script
from surgwf_ros.evaluation.comparison import Comparison
from surgwf_ros.evaluation.metrics import compute_metrics
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.outputs.run import run
from surgwf_ros.outputs.timeline import Timeline
from surgwf_ros.training.corpus import Corpus
from surgwf_ros.training.features import FeatureCache


def stream(pipeline, frames):
    observer = pipeline.models.new_observer()
    return [
        (
            observer.observe(rgb, time_s).workflow,
            np.concatenate(list(observer.recognisers[0].logits.values())),
        )
        for time_s, rgb in frames
    ]


def names(workflow):
    return [workflow.label(level).name for level in ("phase", "step", "task", "activity")]


def test_streaming_equals_the_training_forward_pass(pipeline, small_dataset, tmp_path):
    (bundle,), case = pipeline.models.bundles, load_dataset(small_dataset).cases[0]
    manifest = bundle.manifest
    cache = FeatureCache(tmp_path, "key", sample_hz=0.7, extras=("cells",))
    cache.fill(case, pipeline.models.backend.bundle_encoder(bundle))
    corpus = Corpus(
        [cache.load(case)], manifest.heads, manifest.ontology, bundle.statistics, tmp_path / "rows"
    )
    rows = torch.from_numpy(corpus.rows[corpus.windows])
    with torch.no_grad():
        batched = torch.cat(
            modules.build(bundle, "heads")(rows[..., : corpus.width], rows[..., corpus.width :]), dim=1
        )
    streamed = [logits for _, logits in stream(pipeline, case.open().pictures(0.7))]
    assert np.abs(batched.numpy() - streamed).max() < 1e-3


def test_later_frames_change_no_earlier_output(pipeline, camera):
    frames = [(t, camera.render(200 + t)) for t in range(30)]
    first, second = (
        stream(pipeline, frames),
        stream(pipeline, frames[:18] + [(t, camera.render(600 + t)) for t in range(18, 25)]),
    )
    assert [workflow for workflow, _ in first[:18]] == [workflow for workflow, _ in second[:18]]
    assert first[24][0] != second[24][0]


def test_rates_of_1_5_and_30_hz_give_nearly_the_same_timeline(pipeline, camera):
    start_s = int(camera.script.cycles[0].start_s) - 20
    seconds = {
        hz: stream(pipeline, ((n / hz, camera.render(start_s + n / hz)) for n in range(40 * hz)))[::hz]
        for hz in (1, 5, 30)
    }
    labels = {
        hz: [name for workflow, _ in answers for name in names(workflow)] for hz, answers in seconds.items()
    }
    assert "Knotting" in labels[5]
    assert min(agreement(labels[5], labels[hz]) for hz in (1, 30)) >= 0.93


@pytest.mark.parametrize(
    ("device", "precision", "tolerance"),
    [
        ("cpu", "full", 2e-3),
        pytest.param("cuda", "full", 0.1, marks=NEEDS_CUDA),
        pytest.param("cuda", "half", 0.5, marks=NEEDS_CUDA),
    ],
)
def test_the_fast_runtime_agrees_with_pytorch(camera, device, precision, tolerance):
    frames = [(t, camera.render(195 + t)) for t in range(30)]
    reference = stream(Pipeline(Options(device="torch")).load(), frames)
    fast = stream(Pipeline(Options(device=device, precision=precision)).load(), frames)
    assert max(np.abs(a[1] - b[1]).max() for a, b in zip(reference, fast, strict=True)) < tolerance
    assert agreement(*([names(workflow) for workflow, _ in side] for side in (reference, fast))) >= 0.96


def test_unusable_frames_enter_no_history(pipeline, camera):
    frames = [(float(t), camera.render(40 + t)) for t in range(8)]
    clean = stream(pipeline, frames)
    spoiled = stream(
        pipeline, sorted([*frames, (3.5, np.zeros((288, 384, 3), np.uint8))], key=lambda frame: frame[0])
    )
    assert spoiled[4][0] == Workflow(Status.UNUSABLE_VIEW, "the picture is black")
    assert spoiled[-1][0] == clean[-1][0]


def test_an_unseen_simulated_case_is_recognised(pipeline):
    script, timeline = (
        Script(424243, [Plan(90, 40, effective=False), Plan(90, 0, effective=True)]),
        Timeline(detailed=True),
    )
    paths = {
        tuple(
            pipeline.models.ontology.names(level)[i]
            for level, i in zip(("step", "task", "activity"), path, strict=True)
        )
        for path in pipeline.models.ontology.path_ids
    }
    for step in run(pipeline, SimulatedRecording(script, 1), timeline, "unseen"):
        answer = tuple(step.row.labels[level].name for level in ("step", "task", "activity"))
        assert not answer[-1] or answer in paths
    truth = true_labels(script)
    metrics = compute_metrics(
        [Comparison("unseen", truth, timeline)], pipeline.models.ontology, pipeline.options
    )
    assert (
        min(metrics["levels"][level]["mean"]["accuracy"] for level in pipeline.models.ontology.levels) >= 85
    )
    assert [span.blocking for span in timeline.cycles.values()] == ["ineffective", "effective"]
    assert metrics["alerts"]["false_alerts"] == 0


def test_the_learned_region_lies_on_the_liver(pipeline):
    camera = Camera(Script(31, [Plan(120, 0, effective=True)]))
    cycle = camera.script.cycles[0]
    pink, dark = (
        pipeline.process(camera.render(t), t).pringle.region.colour
        for t in (cycle.tight_s + 8, cycle.tight_s + 80)
    )
    assert dark[0] < 0.8 * pink[0]


def test_the_demo_bundle_labels_no_real_frame(pipeline, shared):
    for path in [*(shared / "data" / "clips").iterdir(), shared / "data" / "cholec80" / "4"]:
        pipeline.new_case()
        for time_s, rgb in open_recording(path, fps=25).pictures(0.1 if path.is_dir() else 1):
            state = pipeline.process(rgb, time_s)
            assert state.observation.workflow.status in (Status.OUT_OF_DOMAIN, Status.UNUSABLE_VIEW)
            assert not (state.observation.workflow.labels or state.pringle.blocking or state.pringle.clamp)


def test_a_second_start_needs_no_torch_ros_or_scikit_learn(loaded):
    program = (
        "import sys; from surgwf_ros.inference.pipeline import *; import surgwf_ros.evaluation.analyze;"
        "Pipeline(Options(device='cpu')).load(); print({'torch', 'rclpy', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


@pytest.mark.parametrize("cycle", [0, 1])
def test_a_monitor_started_in_mid_resection_does_not_call_the_clamp_open(pipeline, camera, cycle):
    start_s = camera.script.cycles[cycle].tight_s + 70
    states = [pipeline.process(camera.render(start_s + t), t) for t in range(25)]
    assert "OPEN" not in {state.pringle.clamp.name for state in states}
    assert [alert.kind.name for alert in states[-1].pringle.active_alerts] == ["CLAMP_UNCERTAIN"]
