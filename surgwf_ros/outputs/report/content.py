"""What a report shows. Whoever scores the cases fills these in."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from surgwf_ros.data.labels.resolve import Labels
from surgwf_ros.outputs.doubts import Stretch
from surgwf_ros.outputs.report.snapshots import Snapshot
from surgwf_ros.outputs.table import Table
from surgwf_ros.outputs.timeline import ClampSpan, Timeline


@dataclass(frozen=True)
class ErrorSpan:
    """A stretch of time with one wrong answer."""

    level: str
    truth: str
    predicted: str  # Empty where the model gave no answer.
    start_s: float
    length_s: float


@dataclass(frozen=True)
class CaseSection:
    id: str
    timeline: Timeline
    truth: Labels = field(default_factory=dict)
    hindsight: Labels = field(default_factory=dict)
    true_cycles: Sequence[ClampSpan] = ()
    longest_errors: Sequence[ErrorSpan] = ()
    notes: Sequence[str] = ()
    pictures: Sequence[Snapshot] = ()
    to_check: Sequence[Stretch] = ()


@dataclass(frozen=True)
class ConfusionMatrix:
    names: list[str]  # Of the columns. An empty name stands for no answer.
    rows: list[tuple[str, np.ndarray]]  # Each true class, and its percentage in each column.


@dataclass(frozen=True)
class ScoreSection:
    summary: Sequence[Table]
    confusions: dict[str, ConfusionMatrix]  # By level.
    papers: Sequence[Table]
