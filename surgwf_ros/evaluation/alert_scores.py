"""Score clamp cycles and alerts against those that the labels imply."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from surgwf_ros.data.labels.resolve import Labels
from surgwf_ros.evaluation.comparison import Comparison
from surgwf_ros.evaluation.scores import Scores
from surgwf_ros.ontology import Ontology
from surgwf_ros.outputs.timeline import ClampSpan
from surgwf_ros.pringle.limits import Limits

# The clock starts early and stops late on purpose, so an alert this near its limit is not false.
TOLERANCE_S = 15.0
_OF_THE_MONITOR = ("clamp_uncertain", "monitoring_lost")  # They claim nothing about the patient.


class Due(NamedTuple):
    kind: str
    due_s: float
    until_s: float
    required: bool


def true_cycles(truth: Labels, ontology: Ontology) -> list[ClampSpan]:
    """List the cycles, each from the start of Knotting to the end of Releasing."""
    spans, start_s, end_s = [], None, 0.0
    for segment in truth.get("phase", ()):
        role, end_s = ontology.roles.get(ontology.index("phase", segment.label)), segment.end_s
        if role == "closes" and start_s is None:
            start_s = segment.start_s
        elif role == "opens" and start_s is not None:
            spans.append((start_s, end_s))
            start_s = None
    spans += [(start_s, end_s)] if start_s is not None else []
    verdicts = [
        {s.label for s in truth.get("blocking", ()) if s.start_s < b and s.end_s > a} for a, b in spans
    ]
    return [
        ClampSpan(*span, max(found, default="unknown")) for span, found in zip(spans, verdicts, strict=True)
    ]


def due_alerts(cycles: Sequence[ClampSpan], limits: Limits) -> list[Due]:
    due, total_s, released_s = [], 0.0, -np.inf
    for start_s, end_s, blocking in cycles:
        timed = {
            "clamp_time_warning": start_s + max(0, limits.clamp_limit_s - limits.clamp_warning_s),
            "clamp_time_exceeded": start_s + limits.clamp_limit_s,
        }
        if total_s < limits.cumulative_limit_s:
            timed["cumulative_exceeded"] = start_s + limits.cumulative_limit_s - total_s
        due += [
            Due(kind, at_s, end_s, at_s < end_s) for kind, at_s in timed.items() if at_s < end_s + TOLERANCE_S
        ]
        if blocking != "effective":
            due.append(Due("blocking_ineffective", start_s, end_s, blocking == "ineffective"))
        if (short_s := limits.reperfusion_min_s - (start_s - released_s)) > -TOLERANCE_S:
            due.append(Due("reperfusion_short", start_s, end_s, short_s > 0))
        total_s, released_s = total_s + end_s - start_s, end_s
    return due


def alert_scores(cases: Sequence[Comparison], ontology: Ontology, limits: Limits) -> Scores:
    delays: dict[str, list[float | None]] = defaultdict(list)
    errors: list[float | None] = []
    unmatched: list[str] = []
    for case in cases:
        cycles, found = true_cycles(case.truth, ontology), list(case.timeline.cycles.values())
        for cycle in cycles:
            shared = [min(cycle.end_s, span.end_s) - max(cycle.start_s, span.start_s) for span in found]
            span = found.pop(int(np.argmax(shared))) if shared and max(shared) > 0 else None
            errors.append(
                None if span is None else (span.end_s - span.start_s) - (cycle.end_s - cycle.start_s)
            )
        raised = list(case.timeline.alerts.values())
        for number, due in enumerate(due_alerts(cycles, limits)):
            # The total gains a few seconds with every cycle.
            early_s = TOLERANCE_S * (1 + number * (due.kind == "cumulative_exceeded"))
            fits = [
                a
                for a in raised
                if a.kind == due.kind and due.due_s - early_s <= a.onset_s <= due.until_s + TOLERANCE_S
            ]
            if fits:
                raised.remove(fits[0])
            elif due.kind == "cumulative_exceeded":
                # It stays active, so the last cycle's end may have raised it.
                fits = [a for a in case.timeline.alerts.values() if a.kind == due.kind and a not in raised]
            if due.required:
                delays[due.kind].append(fits[0].onset_s - due.due_s if fits else None)
        unmatched += [alert.kind for alert in raised]
    hours = sum(case.timeline.end_s for case in cases) / 3600
    false = sum(kind not in _OF_THE_MONITOR for kind in unmatched)
    measured = [abs(error) for error in errors if error is not None]
    return {
        "hours": hours,
        "cycles": len(errors),
        "cycles_found": len(measured),
        "clamp_duration_error_s": float(np.median(measured)) if measured else None,
        "false_alerts": false,
        "false_alerts_per_hour": false / hours if hours else None,
        **{kind: unmatched.count(kind) for kind in _OF_THE_MONITOR},
        "kinds": {kind: _kind_scores(found) for kind, found in delays.items()},
    }


def _kind_scores(delays: list[float | None]) -> Scores:
    caught = [delay for delay in delays if delay is not None]
    return {
        "due": len(delays),
        "detection_rate": 100 * len(caught) / len(delays),
        "median_delay_s": float(np.median(caught)) if caught else None,
        "worst_delay_s": max(caught, default=None),
    }
