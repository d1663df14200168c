import shutil
from pathlib import Path

import pytest

from surgwf_ros.case.journal import Journal
from surgwf_ros.pringle.alerts import Kind
from surgwf_ros.pringle.limits import Limits
from surgwf_ros.pringle.monitor import PringleMonitor
from surgwf_ros.pringle.record import Case


@pytest.fixture
def case():
    monitor = PringleMonitor(Limits(), Case("../one"))
    monitor.set_clamp(True, 1000)
    return monitor.case


def test_a_torn_record_costs_only_itself(tmp_path, case):
    journal = Journal(tmp_path)
    journal.save(case, 100.0, changed=True)
    whole = journal.path.read_bytes()
    for cut in range(1, len(whole), 37):
        journal.path.write_bytes(whole + whole[:cut])
        assert journal.resume(100.0, 1800)[0] == case
    journal.save(case, 200.0, changed=True)
    assert journal.resume(230.0, 1800)[0].elapsed_s == 1030


@pytest.mark.parametrize("wall_s", [2000.0, -5000.0])
def test_an_old_case_is_archived_whole(tmp_path, case, wall_s):
    journal = Journal(tmp_path)
    journal.save(case, 100.0, changed=True)
    whole = journal.path.read_bytes()
    assert journal.resume(wall_s, 1800)[0] is None
    assert [file.read_bytes() for file in tmp_path.rglob("*.jsonl")] == [whole]
    assert not journal.path.exists()


def test_a_newer_format_is_kept_and_not_guessed_at(tmp_path):
    (tmp_path / "journal.jsonl").write_text('{"format_version": 99}')
    case, news = Journal(tmp_path).resume(0, 1800)
    assert case is None
    assert "archived" in news


def test_format_1_opens(tmp_path):
    shutil.copy(Path(__file__).with_name("journal-v1.jsonl"), tmp_path / "journal.jsonl")
    case, _ = Journal(tmp_path).resume(1060.0, 1800)
    assert (case.id, len(case.cycles), case.elapsed_s, case.cumulative_s) == ("fixture", 2, 1060, 1160)
    assert case.alerts.active[Kind.CLAMP_TIME_EXCEEDED].acknowledged
