"""The forecast topic, and the example planner's use of it."""

import sys
from collections import defaultdict
from itertools import pairwise

import pytest
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from rig import until
from rosbags.rosbag2 import Reader
from support import ROOT, surgwf
from surgwf_ros.msg import Forecast, Label, Ontology, WorkflowEvent, WorkflowState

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


def test_the_bag_that_analyze_writes_drives_the_planner(rig, forecasting_bundle, clip, tmp_path):
    out = tmp_path / "out"
    surgwf("analyze", clip, "--model", forecasting_bundle, "--out", out, "--bag", "--rate", 1)
    serialized = defaultdict(list)
    with Reader(out / "workflow_bag") as bag:
        offered = {topic.topic: topic.ext.offered_qos_profiles[0] for topic in bag.connections}
        for topic, _, data in bag.messages():
            serialized[topic.topic].append(bytes(data))

    def messages(name, kind):
        return [deserialize_message(data, kind) for data in serialized[f"/surgwf/{name}"]]

    def publisher(name, kind):
        qos = offered[f"/surgwf/{name}"]
        profile = QoSProfile(
            depth=qos.depth, reliability=qos.reliability.value, durability=qos.durability.value
        )
        return rig.node.create_publisher(kind, name, profile)

    states = messages("workflow_state", WorkflowState)
    forecasts = messages("forecast", Forecast)
    assert [(f.header, f.current) for f in forecasts] == [(state.header, state.phase) for state in states]
    (ontology,) = messages("ontology", Ontology)
    assert (ontology.model_id, ontology.phases[ontology.closing_phase]) == (states[0].model_id, "Knotting")
    paths = {(path.step, path.task, path.activity) for path in ontology.paths}
    assert (states[-1].step.id, states[-1].task.id, states[-1].activity.id) in paths
    assert len(ontology.transitions) == len(ontology.phases) ** 2
    names = ["", *(state.phase.name for state in states)]
    changes = [pair for pair in pairwise(names) if pair[0] != pair[1]]
    events = [event for event in messages("workflow_event", WorkflowEvent) if event.level == "phase"]
    assert [(event.previous.name, event.current.name) for event in events] == changes
    assert ("Preparing", "Knotting") in changes

    rig.spawn([*PLANNER, "--namespace", rig.namespace])
    players = {
        "/surgwf/workflow_state": publisher("workflow_state", WorkflowState),
        "/surgwf/forecast": publisher("forecast", Forecast),
    }
    frame = [state.phase.name for state in states].index("Knotting") // 2

    def planned():
        for topic, player in players.items():
            player.publish(serialized[topic][frame])
        return ", and get ready for Knotting" in rig.log

    until(planned)


def test_the_planner_acts_on_a_model_that_has_only_phases(rig):
    publisher = rig.node.create_publisher(WorkflowState, "workflow_state", latched(1))
    rig.spawn([*PLANNER, "--ros-args", "-r", f"/surgwf/workflow_state:={rig.namespace}/workflow_state"])
    phase = Label(id=2, name="ClippingCutting", confidence=0.9)
    state = WorkflowState(status=WorkflowState.STATUS_OK, validated=True, frame_age_s=0.0, phase=phase)
    until(lambda: publisher.publish(state) or "assist with ClippingCutting\n" in rig.log)
