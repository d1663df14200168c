"""Saving, resuming and archiving, on real files and a fake clock."""

import os
import shutil
import stat
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from theatre import BLIND, KNOT, PREPARE, RELEASE, RESECT, Theatre, later

from surgwf_ros.case import journal
from surgwf_ros.case.moment import Moment
from surgwf_ros.pringle.alerts import Kind, Priority
from surgwf_ros.pringle.record import Clamp


def clamped_run(folder):
    """Run a case with a clamp over its limit, and return the moment and the state at its end."""
    theatre = Theatre(folder=folder)
    theatre.case.start_next("../one")
    theatre.case.set_clamp(True, 1000)
    return theatre.stop(), theatre.see()


def test_a_restart_resumes_the_clock_and_its_alerts_and_counts_the_downtime(tmp_path):
    stopped, before = clamped_run(tmp_path)
    theatre = Theatre(folder=tmp_path, start=later(stopped, 10))
    after = theatre.see()
    assert (after.case_id, after.clamp_elapsed_s, after.resumed) == ("../one", 1010, True)
    assert before.active_alerts[0] in after.active_alerts
    assert before.active_alerts[0] in theatre.heard
    assert theatre.journal.news == "resumed ../one after 10 s of downtime"


def test_a_torn_line_costs_only_itself(tmp_path):
    stopped, before = clamped_run(tmp_path)
    path = tmp_path / "journal.jsonl"
    whole = path.read_bytes()
    last_line = whole[whole.rindex(b"\n") :]
    for cut in range(1, len(last_line), 37):
        path.write_bytes(whole + last_line[:cut])
        for _ in range(2):  # The second run reads what the first wrote after the tear.
            theatre = Theatre(folder=tmp_path, start=stopped)
            assert theatre.see() == replace(before, resumed=True)
            theatre.stop()


@pytest.mark.parametrize(("downtime_s", "boot_id"), [(2000, "first"), (24 * 3600, "second")])
def test_an_old_case_is_archived_whole(tmp_path, downtime_s, boot_id):
    stopped, _ = clamped_run(tmp_path)
    whole = (tmp_path / "journal.jsonl").read_bytes()
    theatre = Theatre(folder=tmp_path, start=later(stopped, downtime_s, boot_id=boot_id))
    theatre.stop()
    assert (theatre.see().clamp, theatre.see().resumed) == (Clamp.UNKNOWN, False)
    assert [file.read_bytes() for file in tmp_path.glob("archive/*one.jsonl")] == [whole]
    assert "with its clamp clock running" in theatre.journal.news


@pytest.mark.parametrize("wall_step_s", [3600, -3600, -1e9])
def test_a_step_of_the_wall_clock_changes_nothing(tmp_path, wall_step_s):
    stopped, _ = clamped_run(tmp_path)
    assert (
        Theatre(folder=tmp_path, start=later(stopped, 3, wall_step_s=wall_step_s)).see().clamp_elapsed_s
        == 1003
    )


@pytest.mark.parametrize(("wall_step_s", "elapsed_s"), [(3600, 4660), (-3600, 1000)])
def test_after_a_reboot_with_a_doubtful_wall_clock_it_resumes_and_asks(tmp_path, wall_step_s, elapsed_s):
    stopped, _ = clamped_run(tmp_path)
    theatre = Theatre(folder=tmp_path, start=later(stopped, 60, wall_step_s=wall_step_s, boot_id="second"))
    assert theatre.see().clamp_elapsed_s == elapsed_s
    assert Kind.CLAMP_UNCERTAIN in theatre.raised()


def test_a_provisional_release_survives_a_restart(tmp_path):
    theatre = Theatre(1, tmp_path)
    theatre.see(PREPARE, 20, KNOT, 15, RESECT, 285, RELEASE, 8, RESECT, 100)
    state = Theatre(1, tmp_path, later(theatre.stop(), 2)).see(RESECT, 495)
    assert [alert.concern.priority for alert in state.active_alerts] == [Priority.HIGH]


@pytest.mark.parametrize(("configured_s", "in_force_s"), [(900, 600), (700, 700)])
def test_a_changed_limit_survives_a_restart_unless_it_is_configured_anew(tmp_path, configured_s, in_force_s):
    theatre = Theatre(1, tmp_path)
    theatre.case.change_limits({"clamp_limit_s": 600})
    assert Theatre(1, tmp_path, theatre.stop(), clamp_limit_s=configured_s).see().clamp_limit_s == in_force_s


def test_it_grows_only_with_change_and_a_quiet_hour_is_no_downtime(tmp_path):
    theatre = Theatre(1, tmp_path)
    theatre.see(PREPARE, 60)
    theatre.journal.flush()
    sizes = {file.name: file.stat().st_size for file in tmp_path.iterdir()}
    theatre.see(PREPARE, 3600)
    theatre.journal.flush()
    theatre.see(PREPARE, 1)
    stopped = theatre.stop()
    assert {file.name: file.stat().st_size for file in tmp_path.iterdir()} == sizes
    state = Theatre(1, tmp_path, later(stopped, 2)).see()
    assert (state.resumed, state.clamp, state.active_alerts) == (True, Clamp.OPEN, ())


def test_it_keeps_to_its_bound_and_still_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "MAX_BYTES", 20_000)
    theatre = Theatre(1, tmp_path, alert_repeat_s=1)
    theatre.case.set_clamp(True, 1000)
    theatre.see(BLIND, 60)
    stopped = theatre.stop()
    assert (tmp_path / "journal.jsonl").stat().st_size <= 20_000
    assert Theatre(folder=tmp_path, start=stopped).see().clamp_elapsed_s == 1060


def test_only_the_user_can_read_it(tmp_path):
    (tmp_path / "state").mkdir(0o755)
    clamped_run(tmp_path / "state")
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")}
    assert "journal.jsonl" in modes
    assert {name for name, mode in modes.items() if mode & 0o077} == set()


def test_a_newer_format_is_kept_and_not_guessed_at(tmp_path):
    (tmp_path / "journal.jsonl").write_text('{"format_version": 99}')
    theatre = Theatre(folder=tmp_path)
    theatre.stop()
    assert "archived" in theatre.journal.news
    assert [file.read_text() for file in tmp_path.glob("archive/*")] == ['{"format_version": 99}']


def test_format_1_opens(tmp_path):
    shutil.copy(Path(__file__).with_name("journal-v1.jsonl"), tmp_path / "journal.jsonl")
    state = Theatre(folder=tmp_path, start=Moment(1060)).see()
    assert (state.case_id, state.cycle, state.clamp_elapsed_s, state.cumulative_s) == (
        "fixture",
        2,
        1060,
        1160,
    )
    alerts = {alert.kind: alert for alert in state.active_alerts}
    assert alerts[Kind.CLAMP_TIME_EXCEEDED].acknowledged
    assert {(alert.id, alert.case_id) for alert in alerts.values()} == {(n, "fixture") for n in (1, 2, 3)}


def test_a_full_disk_is_logged_once_and_stops_nothing(tmp_path, caplog):
    theatre = Theatre(folder=tmp_path)
    (tmp_path / "full").symlink_to("/dev/full")
    theatre.journal.flush()
    (tmp_path / "full").replace(tmp_path / "journal.jsonl")
    theatre.case.set_clamp(True)
    assert theatre.see(BLIND, 20).clamp_elapsed_s == pytest.approx(20)
    theatre.stop()
    assert "No space" in theatre.journal.problem
    assert caplog.text.count("No space") == 1


@pytest.mark.parametrize("unwritable", [["journal.jsonl"], ["journal.jsonl", "heartbeat.json"]])
def test_a_record_that_missed_a_change_does_not_resume_as_open(tmp_path, unwritable):
    theatre = Theatre(1, tmp_path)
    theatre.case.set_clamp(False)
    theatre.journal.flush()
    for name in unwritable:
        (tmp_path / name).rename(tmp_path / f"{name}.kept")
        (tmp_path / name).symlink_to("/dev/full")
    theatre.see(BLIND, 100)
    theatre.case.set_clamp(True)
    theatre.see(BLIND, 100)
    stopped = theatre.stop()
    for name in unwritable:
        (tmp_path / f"{name}.kept").replace(tmp_path / name)
    theatre = Theatre(1, tmp_path, later(stopped, 1))
    state = theatre.see()
    assert (state.clamp, theatre.raised()) == (Clamp.UNKNOWN, [Kind.CLAMP_UNCERTAIN])
    assert state.worst_case_s >= 101


def test_a_change_is_written_once_the_disk_is_freed(tmp_path):
    theatre = Theatre(1, tmp_path)
    theatre.journal.flush()
    (tmp_path / "journal.jsonl").unlink()
    (tmp_path / "journal.jsonl").symlink_to("/dev/full")
    theatre.case.set_clamp(True)
    theatre.journal.flush()
    (tmp_path / "journal.jsonl").unlink()
    theatre.see(BLIND, 2)
    state = Theatre(1, tmp_path, theatre.stop()).see()
    assert (state.clamp, state.active_alerts, theatre.journal.problem) == (Clamp.CLOSED, (), "")


def test_live_frames_after_a_replay_are_journalled(tmp_path):
    theatre = Theatre(1, tmp_path)
    theatre.answer(theatre.admit_replayed(0), PREPARE)
    theatre.see(PREPARE, 20, KNOT, 15, RESECT, 10)
    assert theatre.raised() == []
    assert Theatre(1, tmp_path, theatre.stop()).see().clamp is Clamp.CLOSED


def test_live_frames_after_a_replayed_cycle_raise_a_question():
    theatre = Theatre(1)
    for second in range(20):
        theatre.answer(theatre.admit_replayed(second), KNOT if second < 15 else RESECT)
    assert "start a new case" in theatre.see(RESECT, 1).active_alerts[0].concern.text


def test_a_question_in_format_1_keeps_its_alert_and_escalates(tmp_path):
    shutil.copy(Path(__file__).with_name("journal-v1-question.jsonl"), tmp_path / "journal.jsonl")
    theatre = Theatre(1, tmp_path, Moment(1002))
    (alert,) = theatre.see().active_alerts
    assert (alert.id, alert.kind, alert.concern.priority) == (1, Kind.CLAMP_UNCERTAIN, Priority.MEDIUM)
    (alert,) = theatre.see(RESECT, 900).active_alerts
    assert (alert.id, alert.concern.priority) == (1, Priority.HIGH)


def test_a_disk_that_hangs_holds_nothing_up(tmp_path, monkeypatch):
    freed = threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: freed.wait(60))
    theatre = Theatre(folder=tmp_path, clamp_limit_s=10)
    theatre.case.set_clamp(True)
    theatre.see(BLIND, 11)
    assert Kind.CLAMP_TIME_EXCEEDED in theatre.raised()
    assert not any('"cycles":[{' in file.read_text() for file in tmp_path.glob("*.jsonl"))
    freed.set()
    assert Theatre(folder=tmp_path, start=theatre.stop()).see().clamp is Clamp.CLOSED


def test_a_replayed_clamp_is_never_resumed(tmp_path):
    theatre = Theatre(folder=tmp_path)
    for second in range(10):
        theatre.answer(theatre.admit_replayed(second), "closes")
    assert theatre.see().clamp is Clamp.CLOSED
    assert Theatre(folder=tmp_path, start=theatre.stop()).see().cycle == 0
