"""`surgwf report`, on journals and on what commit ed781a0 wrote."""

from pathlib import Path

import pytest
from rosbags.interfaces import QosDurability, QosReliability
from rosbags.rosbag2 import Reader
from support import ROOT, read_csv, surgwf
from theatre import FINISH, KNOT, PREPARE, RELEASE, RESECT, Theatre, later

from surgwf_ros.data.labels.resolve import read_labels
from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.predictions import read_results

RELEASED = Path(__file__).with_name("released")


def columns(path, *names):
    return [tuple(row[name] for name in names) for row in read_csv(path)]


@pytest.fixture
def reported(tmp_path):
    """A case with a restart, a false release, a correction and a changed limit."""
    theatre = Theatre(1, tmp_path / "state")
    theatre.case.start_next("<b>=x</b>")
    theatre.see(PREPARE, 20, KNOT, 15, RESECT, 285)
    theatre.case.change_limits({"clamp_limit_s": 600})
    theatre = Theatre(1, tmp_path / "state", later(theatre.stop(), 0))
    (question,) = theatre.see(RELEASE, 6, RESECT, 194).active_alerts
    theatre.case.acknowledge(question.id)
    theatre.case.set_clamp(True)
    theatre.see(RESECT, 70, RELEASE, 10, PREPARE, 400)
    theatre.case.set_clamp(True, 50)
    theatre.see(RESECT, 100)
    theatre.case.set_clamp(False, 30)
    theatre.see(FINISH, 30)
    theatre.stop()
    surgwf("report", tmp_path / "state", "--out", tmp_path / "out")
    return tmp_path / "out"


def test_a_journal_gives_the_cycles_with_who_set_them(reported):
    names = (
        "start_s",
        "end_s",
        "started_by",
        "ended_by",
        "release_confirmed",
        "reperfusion_before_s",
        "limit_s",
    )
    assert columns(reported / "cycles.csv", *names) == [
        ("18.5", "601.0", "camera", "camera", "true", "", "600.0"),
        ("950.0", "1070.0", "team", "team", "true", "349.0", "600.0"),
    ]


def test_a_journal_gives_the_alerts_the_limits_and_the_phases(reported):
    alerts = columns(reported / "alerts.csv", "kind", "onset_s", "acknowledged_s", "end_s", "answer")
    assert alerts[0] == ("clamp_uncertain", "499.0", "520.0", "520.0", "on")
    limits = columns(reported / "limits.csv", "limit", "time_s", "value_s")
    assert [row[1:] for row in limits if row[0] == "clamp_limit_s"] == [("0.0", "900.0"), ("320.0", "600.0")]
    assert columns(reported / "phases.csv", "start_s", "end_s", "label")[1] == ("21.0", "36.0", "closes")
    assert read_labels(reported / "phases.csv", None).draft


def test_the_case_name_stays_text_and_nothing_is_overwritten_unasked(reported):
    assert "Record of &lt;b&gt;=x&lt;/b&gt;" in (reported / "report.html").read_text()
    with pytest.raises(InputError, match="--overwrite"):
        surgwf("report", reported.with_name("state"), "--out", reported)


def test_a_clamp_that_is_still_on_counts_until_the_monitor_last_ran(tmp_path):
    theatre = Theatre(1, tmp_path / "state")
    theatre.case.set_clamp(True)
    theatre.see(RESECT, 299)
    theatre.journal.flush()
    theatre.see(RESECT, 1)
    theatre.stop()
    surgwf("report", tmp_path / "state", "--out", tmp_path / "out")
    assert columns(tmp_path / "out" / "cycles.csv", "end_s", "duration_s") == [("", "300.0")]


def test_a_journal_of_format_1_gives_a_report(tmp_path):
    surgwf("report", ROOT / "test" / "case" / "journal-v1.jsonl", "--out", tmp_path)
    assert columns(tmp_path / "cycles.csv", "start_s", "end_s", "duration_s", "started_by", "limit_s") == [
        ("0.0", "100.0", "100.0", "unknown", ""),
        ("200.0", "", "1000.0", "team", ""),
    ]
    assert len(read_csv(tmp_path / "alerts.csv")) == 3


def test_a_released_bag_and_its_tables_give_one_cycle(tmp_path):
    surgwf("report", RELEASED / "workflow_bag", "--out", tmp_path)
    ((start_s,),) = columns(tmp_path / "cycles.csv", "start_s")
    assert "clamp_time_exceeded" in (tmp_path / "alerts.csv").read_text()
    for source in ("workflow_bag", "timeline.csv"):
        assert read_results(RELEASED / source).cycles[1].start_s == pytest.approx(float(start_s), abs=0.1)


@pytest.mark.parametrize("content", [b"", b"start,end\n1,2\n", b"[1]\n\xff\x00", b'{"format_version": 99}'])
def test_another_kind_of_file_is_refused(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match="not a journal"):
        surgwf("report", tmp_path / "file", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_bag_that_analyze_writes_carries_the_monitors_qos(loaded, clip, tmp_path):
    surgwf("analyze", clip, "--out", tmp_path, "--bag", "--rate", 0.2)
    with Reader(tmp_path / "workflow_bag") as bag:
        offered = [qos for connection in bag.connections for qos in connection.ext.offered_qos_profiles]
        assert len(offered) == len(bag.connections) == 6
    assert {(qos.reliability, qos.durability) for qos in offered} == {
        (QosReliability.RELIABLE, QosDurability.TRANSIENT_LOCAL)
    }
