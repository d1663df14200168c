"""The team's word, crashes and the journal."""

import signal
import time

import pytest
from rig import until
from support import surgwf_process
from surgwf_ros.msg import BlockingAlert, PringleState

from surgwf_ros.frames.serialized import stamp_seconds
from surgwf_ros.nodes.plumbing import latched


def test_the_team_runs_the_clock_with_no_video(rig):
    rig.monitor(clamp_limit_s=900)
    assert rig.pringle[-1].clamp == PringleState.CLAMP_UNKNOWN
    assert not rig.call("correct_clamp", clamped=True, seconds_ago=-3.0).success
    assert rig.call("correct_clamp", clamped=True, seconds_ago=950.0).success
    alert = until(lambda: rig.alerts)[0]
    assert (alert.kind, alert.priority) == (
        BlockingAlert.KIND_CLAMP_TIME_EXCEEDED,
        BlockingAlert.PRIORITY_HIGH,
    )
    assert alert.onset.sec == pytest.approx(time.time(), abs=10)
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
    clamped_at = time.time() - 1000
    before = until(lambda: rig.active() and rig.pringle[-1])
    rig.stop(process, signal.SIGKILL)
    with next(rig.folder.rglob("journal.jsonl")).open("a") as journal:
        journal.write('\n{"format_version":1,"writ')
    time.sleep(2)
    rig.monitor()
    after = rig.pringle[-1]
    assert (after.case_id, after.clamp) == (before.case_id, PringleState.CLAMP_CLOSED)
    assert after.clamp_elapsed_s == pytest.approx(stamp_seconds(after.header.stamp) - clamped_at, abs=1)
    assert before.active_alerts[0].id in [alert.id for alert in after.active_alerts]
    assert f"resumed {before.case_id}" in rig.log


def test_a_late_restart_and_new_case_both_archive(rig):
    process = rig.monitor()
    rig.call("correct_clamp", clamped=True, seconds_ago=1000.0)
    assert rig.call("new_case", case_id="../second").case_id == "../second"
    until(lambda: rig.pringle[-1].case_id == "../second" and not rig.alerts[-1].active)
    assert (rig.pringle[-1].cycle, rig.active()) == (0, set())
    rig.call("set_clamp", data=True)
    rig.stop(process)
    rig.monitor(resume_within_s=0)
    assert rig.pringle[-1].clamp == PringleState.CLAMP_UNKNOWN
    assert len(list(rig.folder.glob("state/*/archive/*.jsonl"))) == 2


def test_a_full_disk_does_not_stop_monitoring(rig):
    rig.monitor()
    journal = next(rig.folder.rglob("journal.jsonl"))
    journal.with_name("full").symlink_to("/dev/full")
    journal.with_name("full").replace(journal)
    assert rig.call("set_clamp", data=True).success
    until(lambda: "No space" in rig.health()[0].message and rig.pringle[-1].clamp_elapsed_s > 1)
    assert rig.log.count("No space") == 1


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
