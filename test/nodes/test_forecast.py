"""The forecast topic, and the example planner's use of it."""

import sys

import pytest
from rig import until
from support import ROOT
from surgwf_ros.msg import Forecast, Label, WorkflowState

from surgwf_ros.bundles.bundle import load_bundle, save_bundle
from surgwf_ros.data.labels.tracks import Segment, Track
from surgwf_ros.nodes.qos import latched
from surgwf_ros.training.forecast import fit_forecast

PLANNER = [sys.executable, ROOT / "examples" / "planner.py"]


@pytest.fixture
def forecasting_bundle(tmp_path):
    """The demo bundle, with the timelines of ten operations that soon clamp."""
    demo = load_bundle()
    timeline = Track(
        [Segment(0, 60, "Preparing"), Segment(60, 80, "Knotting"), Segment(80, 900, "Resecting")]
    )
    statistics = {**demo.statistics, **fit_forecast([timeline] * 10, demo.manifest.ontology)}
    parts = {"heads": demo.weights("heads"), "statistics": statistics}
    return save_bundle(tmp_path / "bundle", demo.manifest, parts).folder


def test_the_forecast_and_the_plan_come_and_go_with_the_labels(rig, forecasting_bundle):
    monitor = rig.monitor(model=forecasting_bundle, video_timeout_s=1)
    heard = []
    rig.node.create_subscription(Forecast, "forecast", heard.append, latched(50))
    first = until(lambda: heard)[0]
    assert (first.known, first.current.id, first.case_left.median_s) == (False, -1, -1)

    rig.spawn([*PLANNER, "--namespace", rig.namespace])
    publisher = rig.publisher()
    state = rig.answer(publisher)
    forecast = until(lambda: [message for message in heard if message.header == state.header])[0]
    assert forecast.known, forecast.reason
    assert (forecast.level, forecast.current, forecast.next.name) == ("phase", state.phase, "Knotting")
    assert forecast.names[state.phase.id] == "Preparing"
    assert forecast.probabilities[state.phase.id] == pytest.approx(state.phase.confidence)
    assert 0 < forecast.current_left.median_s < forecast.case_left.low_s < forecast.case_left.high_s

    until(lambda: rig.answer(publisher) and ", and get ready for Knotting" in rig.log)

    until(lambda: not heard[-1].known and "hold still" in rig.log.split("get ready")[-1])
    stale = heard[-1]
    assert (stale.elapsed_s, stale.next.id, stale.case_left.high_s, len(stale.probabilities)) == (
        -1,
        -1,
        -1,
        0,
    )
    assert stale.reason

    until(lambda: rig.answer(publisher) and "assist with" in rig.log.splitlines()[-1])
    monitor.kill()
    until(lambda: rig.log.endswith("hold still\n"))


def test_the_planner_acts_on_a_model_that_has_only_phases(rig):
    publisher = rig.node.create_publisher(WorkflowState, "workflow_state", latched(1))
    rig.spawn([*PLANNER, "--ros-args", "-r", f"/surgwf/workflow_state:={rig.namespace}/workflow_state"])
    phase = Label(id=2, name="ClippingCutting", confidence=0.9)
    state = WorkflowState(status=WorkflowState.STATUS_OK, validated=True, frame_age_s=0.0, phase=phase)
    until(lambda: publisher.publish(state) or "assist with ClippingCutting\n" in rig.log)
