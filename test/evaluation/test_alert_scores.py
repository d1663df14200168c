import pytest

from surgwf_ros.data.labels.tracks import Segment, Track
from surgwf_ros.evaluation.alert_scores import alert_scores
from surgwf_ros.evaluation.comparison import Comparison
from surgwf_ros.ontology import load_ontology
from surgwf_ros.outputs.timeline import ClampSpan, RaisedAlert, Timeline
from surgwf_ros.pringle.limits import Limits


def test_late_missed_and_false_alerts_are_counted():
    phases = [
        (100, 120, "Knotting"),
        (120, 1100, "Resecting"),
        (1100, 1110, "Releasing"),
        (1500, 1520, "Knotting"),
        (1600, 1610, "Releasing"),
    ]
    truth = {
        "phase": Track([Segment(*row) for row in phases]),
        "blocking": Track([Segment(100, 1100, "effective")]),
    }
    raised = [("clamp_time_exceeded", 1004), ("blocking_ineffective", 200), ("clamp_uncertain", 1550)]
    alerts = {kind: RaisedAlert(kind, "high", onset_s, None, "") for kind, onset_s in raised}
    timeline = Timeline(cycles={1: ClampSpan(98, 1112)}, alerts=alerts, end_s=1800)
    found = alert_scores([Comparison("a", truth, timeline)], load_ontology("pringle"), Limits())
    assert (found["cycles"], found["cycles_found"], found["clamp_duration_error_s"]) == (2, 1, 4)
    assert (found["false_alerts_per_hour"], found["clamp_uncertain"]) == (pytest.approx(2), 1)
    assert {kind: (k["detection_rate"], k["worst_delay_s"]) for kind, k in found["kinds"].items()} == {
        "clamp_time_warning": (0, None),
        "clamp_time_exceeded": (100, 4),
    }
