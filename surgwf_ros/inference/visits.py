"""The visits that one operation has paid to each class so far, with bursts of error taken out."""

from collections import Counter
from typing import NamedTuple

from surgwf_ros.inference.durations import NO_CLASS, Context, Durations

_LONGEST_GAP_S = 60.0  # A longer time with no label may hide a whole visit.


class Visit(NamedTuple):
    context: Context
    start_s: float
    start_seen: bool  # If not, the visit may have begun before `start_s`.


class VisitHistory:
    def __init__(self, durations: Durations) -> None:
        self._durations = durations
        self._visits: list[Visit] = []
        self._counts: Counter[int] = Counter()  # Of those visits, by class.
        self._now_s = 0.0
        self._watched_since_s = 0.0  # The time of the first label, or of the first after a long gap.

    def update(self, time_s: float, label: int) -> None:
        """Take the class that is shown now."""
        changed = not self._visits or label != self._visits[-1].context.label
        after_gap = not self._visits or time_s - self._now_s > _LONGEST_GAP_S
        self._now_s = time_s
        if after_gap:
            self._watched_since_s = time_s
            if changed or self._durations.may_repeat(label):
                kept = len(self._visits)
                self._replace_from(kept, self._begin(label, kept, watched=False))
        elif changed:
            self._replace_from(*self._change_to(label))

    def visit(self, label: int) -> Visit:
        """Return the present visit, supposing that this is its class."""
        current = self._visits[-1]
        return current if label == current.context.label else self._change_to(label)[1]

    def _replace_from(self, kept: int, visit: Visit) -> None:
        self._counts.subtract(dropped.context.label for dropped in self._visits[kept:])
        self._counts[visit.context.label] += 1
        self._visits[kept:] = [visit]

    def _change_to(self, label: int) -> tuple[int, Visit]:
        """Return how many visits would stay in the history before one to `label`, and that visit."""
        durations = self._durations
        last = len(self._visits) - 1
        current = self._visits[last]
        was_burst = self._now_s - current.start_s < durations.burst_s[current.context.label]
        watched = current.start_s > self._watched_since_s  # The change to the current class was in view.
        returns = last > 0 and self._visits[last - 1].context.label == label
        was_error = was_burst or not durations.is_plausible(current.context.label, label)
        if returns and was_error and (watched or not durations.may_repeat(label)):
            return last - 1, self._visits[last - 1]
        if was_burst:
            return last, self._begin(label, last, watched=watched)
        return last + 1, self._begin(label, last + 1, watched=True)

    def _begin(self, label: int, kept: int, *, watched: bool) -> Visit:
        """Begin a visit after the first `kept`. `watched` says that the change to it was in view."""
        number = self._counts[label] + 1
        if not watched:
            opens_case = kept == 0 and self._durations.opens_case(label)
            context = Context(label, NO_CLASS if opens_case else None, number, counted=opens_case)
            return Visit(context, self._watched_since_s, start_seen=False)
        before = self._visits[kept - 1].context
        if not self._durations.is_plausible(before.label, label):  # One of the two was misrecognised.
            return Visit(Context(label, None, number, counted=False), self._now_s, start_seen=False)
        return Visit(Context(label, before.label, number, before.counted), self._now_s, start_seen=True)
