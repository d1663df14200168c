"""The team's word, crashes and the journal."""

import os
import shutil
import signal
import time

import pytest
from rig import until
from support import ROOT, surgwf_process
from surgwf_ros.msg import BlockingAlert, PringleState, WorkflowState

from surgwf_ros.nodes.qos import latched


def test_the_team_runs_the_clock_with_no_video(rig):
    rig.monitor(clamp_limit_s=900)
    assert rig.pringle[-1].clamp == PringleState.CLAMP_UNKNOWN
    assert not rig.call("correct_clamp", clamped=True, seconds_ago=-3.0).success
    asked_s = int(time.time())
    assert rig.call("correct_clamp", clamped=True, seconds_ago=950.0).success
    alert = until(lambda: rig.alerts)[0]
    assert (alert.kind, alert.priority) == (
        BlockingAlert.KIND_CLAMP_TIME_EXCEEDED,
        BlockingAlert.PRIORITY_HIGH,
    )
    assert asked_s <= alert.onset.sec <= time.time()
    assert not rig.call("acknowledge_alert", id=99).success
    assert rig.call("acknowledge_alert", id=alert.id).success
    late = []
    rig.node.create_subscription(PringleState, "pringle_state", late.append, latched(1))
    assert [(a.id, a.active, a.acknowledged) for a in until(lambda: late)[0].active_alerts] == [
        (alert.id, True, True)
    ]
    rig.call("set_clamp", data=False)
    until(lambda: rig.pringle[-1].clamp == PringleState.CLAMP_OPEN and not rig.alerts[-1].active)
    assert rig.pringle[-1].cumulative_s > 950


def test_a_killed_monitor_resumes_with_its_clock_and_alerts(rig):
    process = rig.monitor()
    rig.call("correct_clamp", clamped=True, seconds_ago=1000.0)
    before = until(lambda: rig.active() and rig.pringle[-1])
    until(lambda: "the limit is" in next(rig.folder.rglob("journal.jsonl")).read_text())
    rig.stop(process, signal.SIGKILL)
    rig.monitor()
    after = rig.pringle[-1]
    assert (after.case_id, after.clamp) == (before.case_id, PringleState.CLAMP_CLOSED)
    assert after.clamp_elapsed_s > before.clamp_elapsed_s
    assert before.active_alerts[0].id in [alert.id for alert in after.active_alerts]
    assert f"resumed {before.case_id}" in rig.log


def test_a_respawn_whose_model_is_gone_keeps_the_clock_and_recovers(rig, tmp_path):
    shutil.copytree(ROOT / "models" / "demo", tmp_path / "model")
    process = rig.monitor(model=tmp_path / "model")
    rig.call("correct_clamp", clamped=True, seconds_ago=100.0)
    rig.stop(process)
    (tmp_path / "model").rename(tmp_path / "away")
    rig.run(
        "monitor",
        parameters={"state_dir": rig.folder / "state", "device": "cpu", "model": tmp_path / "model"},
    )
    until(lambda: "cannot be loaded" in rig.workflow[-1].reason and rig.pringle[-1].resumed)
    assert rig.pringle[-1].clamp_elapsed_s > 100
    assert rig.call("set_clamp", data=False).success
    (tmp_path / "away").rename(tmp_path / "model")
    assert rig.answer(rig.publisher()).status == WorkflowState.STATUS_OK


def test_a_second_monitor_of_one_name_stops_and_the_first_goes_on(rig, tmp_path):
    first = rig.monitor()
    case_id = rig.pringle[-1].case_id
    assert rig.run("monitor", parameters={"state_dir": "''"}).wait(30) == 2
    assert {state.case_id for state in rig.pringle} == {case_id}
    # With a cache folder of its own it shares no lock, like one on another machine.
    elsewhere = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "elsewhere")}
    assert rig.run("monitor", parameters={"state_dir": "''"}, env=elsewhere).wait(30) == 2
    assert rig.log.count("another monitor named") == 2
    assert first.poll() is None


def test_the_commands_carry_the_teams_word(rig):
    rig.monitor(clamp_limit_s=600)
    assert "limits in force: clamp_limit_s 600," in rig.log
    result = surgwf_process("clamp", "on", "--ago", 90, "--namespace", rig.namespace)
    assert (result.returncode, result.stdout) == (0, "cycle 1: clamped for 1:30\n")
    result = surgwf_process("clamp", "off", "--ago", 1e6, "--namespace", rig.namespace)
    assert (result.returncode, "seconds_ago" in result.stderr) == (2, True)
    assert surgwf_process("new-case", "next", "--namespace", rig.namespace).stdout.endswith("started next\n")
    until(lambda: (rig.pringle[-1].case_id, rig.pringle[-1].cycle) == ("next", 0))


def test_a_parameter_file_for_another_node_is_refused(tmp_path):
    (tmp_path / "p.yaml").write_text("monitor: {ros__parameters: {clamp_limit_s: 600}}")
    result = surgwf_process("monitor", "--ros-args", "--params-file", tmp_path / "p.yaml")
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert "sets parameters for /monitor, but this node is /surgwf/monitor" in result.stderr


def test_new_case_archives_and_withdraws_the_alerts(rig):
    process = rig.monitor()
    rig.call("correct_clamp", clamped=True, seconds_ago=1000.0)
    assert rig.call("new_case", case_id="../second").case_id == "../second"
    until(lambda: rig.pringle[-1].case_id == "../second" and not rig.alerts[-1].active)
    assert (rig.pringle[-1].cycle, rig.active()) == (0, set())
    rig.stop(process)
    assert len(list(rig.folder.glob("state/*/archive/*.jsonl"))) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_loading_or_inferring_exits_cleanly(rig, number):
    loading = rig.run("monitor", parameters={"device": "torch", "state_dir": "''"})
    until(lambda: rig.workflow)
    assert rig.workflow[0].reason == "loading the model"
    assert rig.stop(loading, number) == 0
    inferring = rig.monitor(rate_hz=60)
    publisher = rig.publisher()
    rig.stream(publisher, 0.5, hz=60)
    assert rig.stop(inferring, number) == 0


def test_signals_at_once_and_until_the_end_exit_cleanly(rig):
    monitor = rig.monitor()
    for number in (signal.SIGSTOP, signal.SIGINT, signal.SIGTERM, signal.SIGCONT):
        monitor.send_signal(number)
    until(lambda: monitor.send_signal(signal.SIGINT) or monitor.poll() is not None)
    assert monitor.returncode == 0
    assert "Traceback" not in rig.log


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [
        ("model:=/no/such/bundle", "/no/such/bundle"),
        ("device:=tpu", "tpu"),
        ("device:=cuda:63", "not available"),
        ("stereo:=both", "stereo"),
        ("rate_hz:=0", "rate_hz"),
        ("clamp_limit:=600", "clamp_limit_s"),
        ("image_topic:=a-b", "image_topic"),
    ],
)
def test_bad_start_up_is_one_line(parameter, cause):
    result = surgwf_process("monitor", "--ros-args", "-p", parameter)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1), result.stderr
    assert cause in result.stderr
