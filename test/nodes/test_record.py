"""What planners learn from the monitor, and the record of a live case."""

from itertools import pairwise

import pytest
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rig import until
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from support import ROOT, read_csv, surgwf
from surgwf_ros.msg import Ontology, PringleState, WorkflowEvent

from surgwf_ros.nodes.qos import latched


def set_parameter(rig, name, value):
    client = rig.node.create_client(SetParameters, "monitor/set_parameters")
    assert client.wait_for_service(20)
    reply = client.call_async(
        SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
    )
    return until(lambda: reply.done() and reply).result().results[0]


def write_bag(path, serialized):
    types = get_typestore(Stores.ROS2_JAZZY)
    for file in (ROOT / "msg").glob("*.msg"):
        types.register(get_types_from_msg(file.read_text(), f"surgwf_ros/msg/{file.stem}"))
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        topic = writer.add_connection("/surgwf/pringle_state", "surgwf_ros/msg/PringleState", typestore=types)
        for number, data in enumerate(serialized):
            writer.write(topic, number, data)


def test_a_late_subscriber_gets_the_ontology_and_every_change_of_label(rig, clip):
    rig.monitor()
    assert rig.run("replay", clip, "--speed", 0).wait(120) == 0
    ontologies, events = [], []
    rig.node.create_subscription(Ontology, "ontology", ontologies.append, latched(1))
    rig.node.create_subscription(WorkflowEvent, "workflow_event", events.append, latched(1000))
    (ontology,) = until(lambda: ontologies)
    assert ontology.phases[ontology.closing_phase] == "Knotting"
    paths = {(path.step, path.task, path.activity) for path in ontology.paths}
    working = [state for state in rig.workflow if state.activity.name]
    assert {(state.step.id, state.task.id, state.activity.id) for state in working} <= paths
    assert (ontology.activities[working[0].activity.id], ontology.verbs[working[0].activity.id]) == (
        working[0].activity.name,
        working[0].verb,
    )
    names = ["", *(state.phase.name for state in rig.workflow)]
    changes = [pair for pair in pairwise(names) if pair[0] != pair[1]]
    assert ("Preparing", "Knotting") in changes
    until(
        lambda: (
            [(e.previous.name, e.current.name) for e in events if e.level == "phase"][: len(changes)]
            == changes
        )
    )


def test_a_corrected_case_gives_the_same_cycles_from_its_journal_and_its_bag(rig, clip, tmp_path):
    serialized = []
    rig.node.create_subscription(PringleState, "pringle_state", serialized.append, latched(500), raw=True)
    process = rig.monitor()
    until(lambda: serialized)
    for name, value in (
        ("clamp_limit_s", -1),
        ("clamp_limit_s", True),
        ("clamp_limit_s", "soon"),
        ("rate_hz", 1),
    ):
        assert not set_parameter(rig, name, value).successful
    assert set_parameter(rig, "clamp_limit_s", 600).successful
    for clamped, seconds_ago in ((True, 1000.0), (False, 300.0), (True, 10.0), (True, 100.0), (False, 0.0)):
        heard = len(serialized)
        rig.call("correct_clamp", clamped=clamped, seconds_ago=seconds_ago)
        until(lambda heard=heard: len(serialized) > heard + 1)
    rig.call("new_case", case_id="second")
    until(lambda: b"second" in serialized[-1])
    rig.stop(process)
    assert "clamp_limit_s was changed from 900 to 600" in rig.log
    write_bag(tmp_path / "bag", serialized[:])
    surgwf("report", tmp_path / "bag", "--out", tmp_path / "of-bag")
    surgwf("report", next(rig.folder.glob("state/*/archive/*")), "--out", tmp_path / "of-journal")
    first, second = sorted((tmp_path / "of-bag").iterdir())
    cycles = read_csv(first / "cycles.csv")
    assert cycles == read_csv(tmp_path / "of-journal" / "cycles.csv")
    assert [(row["started_by"], row["limit_s"]) for row in cycles] == [("team", "600.0")] * 2
    assert float(cycles[0]["duration_s"]) == pytest.approx(700, abs=30)
    assert (second.name, read_csv(second / "cycles.csv")) == ("02-second", [])
