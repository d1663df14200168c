"""Score clamp cycles and alerts against those that the labels imply."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from surgwf_ros.data.labels.resolve import Labels
from surgwf_ros.evaluation.comparison import Comparison
from surgwf_ros.ontology import Ontology
from surgwf_ros.outputs.timeline import ClampSpan, RaisedAlert
from surgwf_ros.pringle.limits import Limits

# The clock starts early and stops late on purpose, so an alert this near its limit is not false.
TOLERANCE_S = 15.0
_ABOUT_THE_MONITOR = ("clamp_uncertain", "monitoring_lost")  # They claim nothing about the patient.


class DueAlert(NamedTuple):
    kind: str
    due_s: float
    until_s: float
    required: bool  # If not, it is a borderline one, which is neither missed if absent nor false if raised.


class KindScores(TypedDict):
    due: int
    detection_rate: float
    median_delay_s: float | None
    worst_delay_s: float | None


class AlertScores(TypedDict):
    hours: float
    cycles: int
    cycles_found: int
    clamp_duration_error_s: float | None
    false_alerts: int
    false_alerts_per_hour: float | None
    clamp_uncertain: int
    monitoring_lost: int
    kinds: dict[str, KindScores]


def true_cycles(truth: Labels, ontology: Ontology) -> list[ClampSpan]:
    """List the cycles, each from the start of Knotting to the end of Releasing."""
    phases = list(truth.get("phase", ()))
    cycles = []
    start_s = None
    for phase in phases:
        role = ontology.roles.get(ontology.index("phase", phase.label))
        if role == "closes" and start_s is None:
            start_s = phase.start_s
        elif role == "opens" and start_s is not None:
            cycles.append(_true_cycle(truth, start_s, phase.end_s))
            start_s = None
    if start_s is not None:  # The labels end with the clamp on.
        cycles.append(_true_cycle(truth, start_s, phases[-1].end_s))
    return cycles


def _true_cycle(truth: Labels, start_s: float, end_s: float) -> ClampSpan:
    """A cycle is ineffective if any part of it is labelled so."""
    verdicts = {
        segment.label
        for segment in truth.get("blocking", ())
        if segment.start_s < end_s and segment.end_s > start_s
    }
    for verdict in ("ineffective", "effective"):
        if verdict in verdicts:
            return ClampSpan(start_s, end_s, verdict)
    return ClampSpan(start_s, end_s, "unknown")


def due_alerts(cycles: Sequence[ClampSpan], limits: Limits) -> list[DueAlert]:
    due = []
    total_s = 0.0
    released_s = -math.inf
    for start_s, end_s, blocking in cycles:
        deadlines = {
            "clamp_time_warning": start_s + max(0, limits.clamp_limit_s - limits.clamp_warning_s),
            "clamp_time_exceeded": start_s + limits.clamp_limit_s,
        }
        if total_s < limits.cumulative_limit_s:
            deadlines["cumulative_exceeded"] = start_s + limits.cumulative_limit_s - total_s
        for kind, due_s in deadlines.items():
            if due_s < end_s + TOLERANCE_S:
                due.append(DueAlert(kind, due_s, end_s, required=due_s < end_s))
        if blocking != "effective":
            due.append(DueAlert("blocking_ineffective", start_s, end_s, required=blocking == "ineffective"))
        shortfall_s = limits.reperfusion_min_s - (start_s - released_s)
        if shortfall_s > -TOLERANCE_S:
            due.append(DueAlert("reperfusion_short", start_s, end_s, required=shortfall_s > 0))
        total_s = total_s + end_s - start_s
        released_s = end_s
    return due


def alert_scores(cases: Sequence[Comparison], ontology: Ontology, limits: Limits) -> AlertScores:
    cycle_count = 0
    duration_errors = []
    delays: dict[str, list[float | None]] = defaultdict(list)
    unmatched_kinds = []
    for case in cases:
        cycles = true_cycles(case.truth, ontology)
        cycle_count += len(cycles)
        duration_errors += _duration_errors(cycles, list(case.timeline.cycles.values()))
        matches, unmatched = _match_alerts(due_alerts(cycles, limits), list(case.timeline.alerts.values()))
        for due, alert in matches:
            if due.required:
                delays[due.kind].append(alert.onset_s - due.due_s if alert else None)
        unmatched_kinds += [alert.kind for alert in unmatched]
    hours = sum(case.timeline.end_s for case in cases) / 3600
    false_alerts = sum(kind not in _ABOUT_THE_MONITOR for kind in unmatched_kinds)
    return {
        "hours": hours,
        "cycles": cycle_count,
        "cycles_found": len(duration_errors),
        "clamp_duration_error_s": _median(duration_errors),
        "false_alerts": false_alerts,
        "false_alerts_per_hour": false_alerts / hours if hours else None,
        "clamp_uncertain": unmatched_kinds.count("clamp_uncertain"),
        "monitoring_lost": unmatched_kinds.count("monitoring_lost"),
        "kinds": {kind: _kind_scores(kind_delays) for kind, kind_delays in delays.items()},
    }


def _duration_errors(truth: Sequence[ClampSpan], predicted: Sequence[ClampSpan]) -> list[float]:
    """Pair each true cycle with the predicted one that overlaps it most. A missed cycle gives no error."""
    unpaired = list(predicted)
    errors = []
    for cycle in truth:
        overlaps = [min(cycle.end_s, span.end_s) - max(cycle.start_s, span.start_s) for span in unpaired]
        if overlaps and max(overlaps) > 0:
            span = unpaired.pop(int(np.argmax(overlaps)))
            errors.append(abs(span.duration_s - cycle.duration_s))
    return errors


def _match_alerts(
    expected: Sequence[DueAlert], raised: Sequence[RaisedAlert]
) -> tuple[list[tuple[DueAlert, RaisedAlert | None]], list[RaisedAlert]]:
    """Pair each due alert with the first raised one that fits. Also return the raised ones that are left."""
    unmatched = list(raised)
    matches = []
    for earlier_count, due in enumerate(expected):
        is_cumulative = due.kind == "cumulative_exceeded"
        early_s = TOLERANCE_S
        if is_cumulative:  # The total gains a few seconds with every cycle, so it may come earlier.
            early_s *= 1 + earlier_count
        fitting = [
            alert
            for alert in unmatched
            if alert.kind == due.kind and due.due_s - early_s <= alert.onset_s <= due.until_s + TOLERANCE_S
        ]
        if fitting:
            unmatched.remove(fitting[0])
        elif is_cumulative:  # It stays active, so the last cycle's end may have raised it.
            fitting = [alert for alert in raised if alert.kind == due.kind and alert not in unmatched]
        matches.append((due, fitting[0] if fitting else None))
    return matches, unmatched


def _kind_scores(delays: list[float | None]) -> KindScores:
    detected = [delay for delay in delays if delay is not None]
    return {
        "due": len(delays),
        "detection_rate": 100 * len(detected) / len(delays),
        "median_delay_s": _median(detected),
        "worst_delay_s": max(detected, default=None),
    }


def _median(values: list[float]) -> float | None:
    return float(np.median(values)) if values else None
