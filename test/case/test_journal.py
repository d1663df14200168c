"""Saving, resuming and archiving, on real files and a fake clock."""

import os
import shutil
import threading
from pathlib import Path

import pytest
from theatre import BLIND, Theatre

from surgwf_ros.pringle.alerts import Kind
from surgwf_ros.pringle.record import Clamp


def clamped_run(folder):
    """Run a case with a clamp over its limit, and return the wall clock and the state at its end."""
    theatre = Theatre(folder=folder)
    theatre.case.start_next("../one")
    theatre.case.set_clamp(True, 1000)
    return theatre.stop(), theatre.see()


def test_a_restart_resumes_the_clock_and_its_alerts_and_counts_the_downtime(tmp_path):
    stopped_s, before = clamped_run(tmp_path)
    theatre = Theatre(folder=tmp_path, wall_s=stopped_s + 10)
    after = theatre.see()
    assert (after.case_id, after.clamp_elapsed_s) == ("../one", 1010)
    assert before.active_alerts[0] in after.active_alerts
    assert before.active_alerts[0] in theatre.heard
    assert theatre.journal.news == "resumed ../one after 10 s of downtime"


def test_a_torn_line_costs_only_itself(tmp_path):
    stopped_s, before = clamped_run(tmp_path)
    path = tmp_path / "journal.jsonl"
    whole = path.read_bytes()
    last_line = whole[whole.rindex(b"\n") :]
    for cut in range(1, len(last_line), 37):
        path.write_bytes(whole + last_line[:cut])
        for _ in range(2):  # The second run reads what the first wrote after the tear.
            theatre = Theatre(folder=tmp_path, wall_s=stopped_s)
            assert theatre.see() == before
            theatre.stop()


@pytest.mark.parametrize("downtime_s", [2000.0, -5000.0])
def test_an_old_case_is_archived_whole(tmp_path, downtime_s):
    stopped_s, _ = clamped_run(tmp_path)
    whole = (tmp_path / "journal.jsonl").read_bytes()
    theatre = Theatre(folder=tmp_path, wall_s=stopped_s + downtime_s)
    theatre.stop()
    assert theatre.see().clamp is Clamp.UNKNOWN
    assert [file.read_bytes() for file in tmp_path.glob("archive/*one.jsonl")] == [whole]


def test_a_newer_format_is_kept_and_not_guessed_at(tmp_path):
    (tmp_path / "journal.jsonl").write_text('{"format_version": 99}')
    theatre = Theatre(folder=tmp_path)
    theatre.stop()
    assert "archived" in theatre.journal.news
    assert [file.read_text() for file in tmp_path.glob("archive/*")] == ['{"format_version": 99}']


def test_format_1_opens(tmp_path):
    shutil.copy(Path(__file__).with_name("journal-v1.jsonl"), tmp_path / "journal.jsonl")
    state = Theatre(folder=tmp_path, wall_s=1060).see()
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


def test_a_disk_that_hangs_holds_nothing_up(tmp_path, monkeypatch):
    freed = threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: freed.wait(60))
    theatre = Theatre(folder=tmp_path, clamp_limit_s=10)
    theatre.case.set_clamp(True)
    theatre.see(BLIND, 11)
    assert Kind.CLAMP_TIME_EXCEEDED in theatre.raised()
    assert not any('"cycles":[{' in file.read_text() for file in tmp_path.glob("*.jsonl"))
    freed.set()
    assert Theatre(folder=tmp_path, wall_s=theatre.stop()).see().clamp is Clamp.CLOSED


def test_a_replayed_clamp_is_never_resumed(tmp_path):
    theatre = Theatre(folder=tmp_path)
    for second in range(10):
        theatre.answer(theatre.admit_replayed(second), "closes")
    assert theatre.see().clamp is Clamp.CLOSED
    assert Theatre(folder=tmp_path, wall_s=theatre.stop()).see().cycle == 0
