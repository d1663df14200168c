"""What the training timelines say of a visit to a class: how long it lasts, and what follows it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

NO_CLASS = -1  # What comes before a case's first visit, and after its last.
FEWEST_CASES = 10  # Fewer cannot place the tenth that lies beyond each end of an 80% interval.
# Every distribution of time is held as its survival function at these times.
GRID_S = np.concatenate([[0.0], np.geomspace(1, 24 * 3600, 127)])

_FEWEST_CASES_OF_CLASS = 5  # A class that is rarer than this is not forecast.
_LOGISTIC_DEVIATION = math.pi / math.sqrt(3)  # Of the standard logistic distribution.
_LEAST_LOG_DEVIATION = 0.1  # However alike the training cases were, the next one may differ.
_REST_QUANTILES = (np.arange(40) + 0.5) / 40
_OVERRUN_FACTOR = 3  # A visit this many times as long as the longest in training is like none of them.
_LONGEST_BURST_S = 30.0  # Recognisers err in bursts of seconds.
_SHORT_VISIT_PERCENTILE = 10


class Context(NamedTuple):
    """What is known of a visit's place in its operation."""

    label: int
    previous: int | None  # The class before it, or None if that was not seen.
    number: int  # 1 for the first visit to this class.
    counted: bool  # Whether the whole operation was seen. If not, `number` is a lower bound.


@dataclass(frozen=True)
class VisitModel:
    """A log-logistic length, and an independent time from the visit's end to the operation's."""

    median_s: float
    shape: float
    limit_s: float  # Past this age the model does not apply.
    rest_s: np.ndarray  # Equally likely values.
    next_probabilities: np.ndarray  # By class, and last for the operation's end.
    widening: float  # Of intervals, on a log scale: few cases leave the fit itself in doubt.

    def survival(self, age_s: float, *, start_seen: bool) -> np.ndarray:
        """Return (2, grid): that the visit, and that the operation, outlast each time from now."""
        visit = 1 / (1 + ((age_s + GRID_S) / self.median_s) ** self.shape)
        if not start_seen:  # Watching began at any moment of the visit, so sum over all greater ages.
            areas = np.diff(GRID_S) * (visit[1:] + visit[:-1]) / 2
            visit = np.append(np.cumsum(areas[::-1])[::-1], 0.0)
        visit /= visit[0]
        operation = np.interp(GRID_S - self.rest_s[:, None], GRID_S, visit).mean(0)
        return np.stack([visit, operation])


class Durations:
    """`visits` has a row (case, class, seconds) for each visit, in order. `forbidden` lists changes of class."""

    def __init__(self, visits: np.ndarray, classes: int, forbidden: Sequence[tuple[int, int]] = ()) -> None:
        self._case = visits[:, 0].astype(int)
        self._label = visits[:, 1].astype(int)
        self._length_s = visits[:, 2].astype(float)
        self._previous = np.full(len(visits), NO_CLASS)
        self._next = np.full(len(visits), NO_CLASS)
        self._number = np.zeros(len(visits), int)
        self._rest_s = np.zeros(len(visits))
        for case in np.unique(self._case):
            self._describe_case(np.flatnonzero(self._case == case))
        self.cases = len(np.unique(self._case))
        self._changes = set(zip(self._previous.tolist(), self._label.tolist(), strict=True))
        self._repeating = set(self._label[self._number > 1].tolist())
        self._allowed = 1 - np.eye(classes, classes + 1)
        for source, target in forbidden:
            self._allowed[source, target] = 0
        self.burst_s = [self._longest_burst_s(label) for label in range(classes)]
        self._models: dict[Context, VisitModel | None] = {}

    def _describe_case(self, rows: np.ndarray) -> None:
        labels = self._label[rows]
        self._previous[rows[1:]] = labels[:-1]
        self._next[rows[:-1]] = labels[1:]
        ends_s = np.cumsum(self._length_s[rows])
        self._rest_s[rows] = ends_s[-1] - ends_s
        counts: Counter[int] = Counter()
        for row, label in zip(rows, labels, strict=True):
            counts[label] += 1
            self._number[row] = counts[label]

    def _longest_burst_s(self, label: int) -> float:
        """Return the length below which a visit is taken for an error of recognition."""
        lengths_s = self._length_s[self._label == label]
        if not len(lengths_s):
            return _LONGEST_BURST_S
        return min(_LONGEST_BURST_S, float(np.percentile(lengths_s, _SHORT_VISIT_PERCENTILE)) / 2)

    def is_plausible(self, source: int, target: int) -> bool:
        """Whether a training case has this change of class. With too few cases to tell, any is."""
        return self.cases < FEWEST_CASES or (source, target) in self._changes

    def may_repeat(self, label: int) -> bool:
        return self.cases < FEWEST_CASES or label in self._repeating

    def opens_case(self, label: int) -> bool:
        """Whether most visits to this class are the first of their operation."""
        previous = self._previous[self._label == label]
        return 2 * int(np.count_nonzero(previous == NO_CLASS)) > len(previous)

    def model(self, context: Context) -> VisitModel | None:
        """Return the model of such visits, or None if too few cases have the class."""
        if context not in self._models:
            rows = self._similar_visits(context)
            enough = self.cases >= FEWEST_CASES and self._count_cases(rows) >= _FEWEST_CASES_OF_CLASS
            self._models[context] = self._fit(context.label, rows) if enough else None
        return self._models[context]

    def _count_cases(self, rows: np.ndarray) -> int:
        return len(np.unique(self._case[rows]))

    def _similar_visits(self, context: Context) -> np.ndarray:
        """Narrow the class's visits by what came before, then by their number, while enough cases remain."""
        rows = np.flatnonzero(self._label == context.label)
        after_same = rows[self._previous[rows] == context.previous]
        if self._count_cases(after_same) >= FEWEST_CASES:
            rows = after_same
        distances = context.number - self._number[rows]
        distances = np.abs(distances) if context.counted else np.maximum(distances, 0)
        for distance in np.unique(distances):
            near = rows[distances <= distance]
            if self._count_cases(near) >= FEWEST_CASES:
                return near
        return rows

    def _fit(self, label: int, rows: np.ndarray) -> VisitModel:
        cases = self._count_cases(rows)
        log_lengths = np.log(self._length_s[rows])
        deviation = max(log_lengths.std(ddof=1), _LEAST_LOG_DEVIATION)
        counts = self._allowed[label] / self._allowed[label].sum()  # One more visit, that may lead anywhere.
        np.add.at(counts, self._next[rows], 1)
        return VisitModel(
            median_s=math.exp(log_lengths.mean()),
            shape=_LOGISTIC_DEVIATION / deviation,
            limit_s=_OVERRUN_FACTOR * self._length_s[self._label == label].max(),
            rest_s=np.quantile(self._rest_s[rows], _REST_QUANTILES, method="inverted_cdf"),
            next_probabilities=counts / counts.sum(),
            # As Student's predictive distribution is wider than the sample's.
            widening=math.sqrt((1 + 1 / cases) * (cases - 1) / (cases - 3)),
        )
