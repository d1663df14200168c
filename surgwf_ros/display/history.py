"""The workflow so far, from the monitor's events."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import groupby

from surgwf_ros.case.workflow import Label

_COLUMNS = 400  # A ribbon's resolution. It bounds the work and the page, however much a label flickers.


@dataclass
class Span:
    label: Label
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Segment:
    """A stretch of a ribbon. Its label is unknown where nothing was recognised."""

    name: str
    id: int
    share: float


class LevelHistory:
    """One level's labels in one case. A label lasts only as long as the monitor vouches for it."""

    def __init__(self) -> None:
        self.spans: list[Span] = []
        self._interrupted = False  # A state has shown that the last span is over, as after a restart.

    def change(self, time_s: float, previous: Label, current: Label) -> None:
        if self.spans and time_s < self.spans[-1].start_s:
            return  # A link that comes back delivers the kept events again.
        if self.spans and self.spans[-1].label.name == previous.name:
            self.spans[-1].end_s = time_s
        self._interrupted = not current.name
        if current.name:
            self.spans.append(Span(current, time_s, time_s))

    def confirm(self, time_s: float, label: Label) -> None:
        """Take the label from a state. It may come before or after the event for it."""
        if not self.spans or time_s <= self.spans[-1].end_s:
            return
        self._interrupted |= label.name != self.spans[-1].label.name
        if not self._interrupted:
            self.spans[-1].end_s = time_s

    def ribbon(self, now_s: float) -> list[Segment]:
        labels = [self._label_at((column + 0.5) / _COLUMNS * now_s) for column in range(_COLUMNS)]
        return [
            Segment(name, class_id, len(list(columns)) / _COLUMNS)
            for (name, class_id), columns in groupby(labels, lambda label: (label.name, label.id))
        ]

    def _label_at(self, time_s: float) -> Label:
        index = bisect_right(self.spans, time_s, key=lambda span: span.start_s) - 1
        if index < 0 or time_s > self.spans[index].end_s:
            return Label()
        return self.spans[index].label
