"""Join a case's label files, and check them against its ontology and its recording."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from surgwf_ros.data.labels.documents import read_document
from surgwf_ros.data.labels.tables import read_table
from surgwf_ros.data.labels.tracks import UNLABELLED, RawLabels, Segment, Track, flatten
from surgwf_ros.errors import InputError, nearest
from surgwf_ros.ontology import LEVELS, Ontology, fold

log = logging.getLogger(__name__)
# By level, plus `effective` (yes or no), `blocking` (effective or ineffective) and `box`.
Labels = dict[str, Track]

LONGEST_PAUSE_S = 120.0  # A longer gap between activities is taken as not labelled.
_IDLE = "(idle)"
_IDLE_WORDS = {"idle", "none", "pause", "undereffective"}
_UNLABELLED_WORDS = {"", "unlabelled", "unlabeled", "unknown", "na", "nan", "null"}
_VERDICTS = {
    "blocking": {
        **dict.fromkeys(("effective", "valid", "good", "yes", "0"), "effective"),
        **dict.fromkeys(("ineffective", "invalid", "failed", "no", "1"), "ineffective"),
    },
    "effective": {**dict.fromkeys(("yes", "true", "1"), "yes"), **dict.fromkeys(("no", "false", "0"), "no")},
}
_MOST_REPORTS = 5


def read_labels(path: Path, fps: float | None, recording: str = "") -> RawLabels:
    if not path.is_file():
        raise InputError(f"{path}: no such label file")
    return read_document(path, fps, recording) if path.suffix.lower() == ".json" else read_table(path, fps)


def resolve(
    files: Iterable[RawLabels], ontology: Ontology | None, *, duration_s: float = 0.0, first_label: int = 0
) -> Labels:
    """Give every label its ontology's name. With no ontology, names stay as they are."""
    columns: dict[str, list[Segment]] = defaultdict(list)
    problems: list[str] = []
    frame_s, sampled = 0.0, False
    for raw in files:
        frame_s, sampled = max(frame_s, raw.frame_s), sampled or raw.sampled
        problems += _past_the_end(raw, duration_s)
        for column, segments in raw.columns.items():
            for segment in segments:
                try:
                    name, label = _name(column, segment.label, ontology, first_label)
                except InputError as error:
                    raise InputError(f"{segment.where}: {error}") from None
                end_s = min(segment.end_s, duration_s + 1 if duration_s else math.inf)
                if label and end_s > segment.start_s:
                    columns[name].append(segment._replace(label=label, end_s=end_s))
    labels: Labels = {}
    for name, segments in columns.items():
        labels[name], overlaps = flatten(segments, frame_s)
        problems += overlaps
    for problem in problems[:_MOST_REPORTS]:
        log.warning("%s", problem)
    if len(problems) > _MOST_REPORTS:
        log.warning("and %d more such problems", len(problems) - _MOST_REPORTS)
    if "activity" in labels and "effective" not in labels:
        labels["effective"] = _effective(labels["activity"], columns["activity"], gaps_are_pauses=not sampled)
    return {name: track.map(lambda s: "" if s.label == _IDLE else s.label) for name, track in labels.items()}


def _past_the_end(raw: RawLabels, duration_s: float) -> list[str]:
    segments = [s for segments in raw.columns.values() for s in segments if s.end_s < math.inf]
    last = max(segments, key=lambda s: s.end_s, default=None)
    if not duration_s or last is None or last.end_s <= duration_s + 2:
        return []
    problem = f"{last.where}: labels run to {last.end_s:g} s, past the recording's end at {duration_s:g} s"
    if raw.unit_doubt and last.end_s > 4 * duration_s:
        raise InputError(f"{problem}: {raw.unit_doubt}")
    return [problem]


def _name(column: str, label: str, ontology: Ontology | None, first_label: int) -> tuple[str, str]:
    """Return the track that a label belongs to and its proper spelling, which is empty to drop it."""
    word = fold(label)
    if label == UNLABELLED and column != "label":
        return column, UNLABELLED
    if column in ("box", "xywh"):
        return "box", _box(label, sized=column == "xywh")
    if column in _VERDICTS:
        verdict = _VERDICTS[column].get(fold(re.sub(r"[.,]0+$", "", label)), "")
        if not verdict and word not in _UNLABELLED_WORDS:
            raise InputError(
                f"unknown {column} {label!r}; the nearest known name is {nearest(label, _VERDICTS[column])!r}"
            )
        return column, "" if label == "-1" else verdict
    if column not in (*LEVELS, "label"):
        return column, label
    if ontology is None:
        special = _IDLE if column == "activity" and word in _IDLE_WORDS else ""
        return column, special or re.sub(r"^0*(\d+)(\.0+)?$", r"\1", label)
    if column == "label":
        owners = [
            level
            for level in ontology.levels
            if not word.isdigit() and ontology.find(level, label) is not None
        ]
        if word.isdigit() and len(ontology.levels) > 1 and not ontology.phases:
            raise InputError("say in the header which level these numbers belong to")
        guess = nearest(label, (name for level in ontology.levels for name in ontology.names(level)))
        likely = [level for level in ontology.levels if not word.isdigit() and guess in ontology.names(level)]
        column = (owners or (["activity"] if word in _IDLE_WORDS else likely) or ontology.levels)[0]
    if column not in ontology.levels:
        return column, ""
    if first_label and word.isdigit():
        label = str(int(float(label)) - first_label)
    if ontology.find(column, label) is None:
        if word in _IDLE_WORDS:
            return column, _IDLE if column == "activity" else ""
        if word in _UNLABELLED_WORDS or (label == "-1" and not first_label):
            # A dash in the activity column is how people write "nothing here".
            return column, "" if label in "-–" else UNLABELLED
    return column, ontology.names(column)[ontology.index(column, label)]


def _box(label: str, *, sized: bool) -> str:
    if fold(label) in _UNLABELLED_WORDS:
        return ""
    parts = label.split()
    numbers = (
        [part.replace(",", ".") for part in parts]
        if len(parts) == 4 and ", " not in label
        else re.findall(r"-?[\d.]+", label)
    )
    try:
        x1, y1, x2, y2 = map(float, numbers)
    except ValueError:
        raise InputError(f"the box {label!r} is not four numbers") from None
    x2, y2 = (x1 + x2, y1 + y2) if sized else (x2, y2)
    return f"{min(x1, x2)} {min(y1, y2)} {max(x1, x2)} {max(y1, y2)}"


def _effective(activities: Track, typed: list[Segment], *, gaps_are_pauses: bool) -> Track:
    """Mark activities as effective, and idle time and short gaps between activities as not."""
    states = [s._replace(label="no" if s.label == _IDLE else "yes") for s in activities]
    covered_s = min(segment.start_s for segment in typed)
    for segment in sorted(typed) if gaps_are_pauses else ():
        if 0 < segment.start_s - covered_s <= LONGEST_PAUSE_S:
            states.append(Segment(covered_s, segment.start_s, "no"))
        covered_s = max(covered_s, segment.end_s)
    return flatten(states)[0]
