"""Turn the text of one label into its value: a class's name, a verdict, a box or a confidence."""

import math
import re
from dataclasses import dataclass

from surgwf_ros.data.labels.files import MAX_LABEL_LENGTH
from surgwf_ros.data.labels.tracks import UNLABELLED
from surgwf_ros.errors import InputError, nearest
from surgwf_ros.ontology import LEVELS, Ontology, fold

IDLE = "(idle)"  # Stands for a pause in the activity column, until the `effective` track is made from it.
DROPPED = ""  # The text says nothing, and does not hide what it overlaps.
_IDLE_WORDS = {"idle", "none", "pause", "undereffective"}
_UNLABELLED_WORDS = {"", "unlabelled", "unlabeled", "unknown", "na", "nan", "null"}
_END_WORDS = {"end", "stop", "finish", "endofvideo", "endofsurgery"}  # The last row of a list of changes.
_YES = ("yes", "true", "1")
_NO = ("no", "false", "0")
_WORKS = ("effective", "valid", "good")
_FAILS = ("ineffective", "invalid", "failed")


def _blocking(works: tuple[str, ...], fails: tuple[str, ...]) -> dict[str, str]:
    return dict.fromkeys(_WORKS + works, "effective") | dict.fromkeys(_FAILS + fails, "ineffective")


_VERDICTS = {
    "blocking": _blocking(
        ("yes", "true"), ("no", "false")
    ),  # PmLR50's 1 means ineffective; most people's not.
    "blocking_effective": _blocking(_YES, _NO),
    "blocking_ineffective": _blocking(_NO, _YES),
    "effective": dict.fromkeys(_YES, "yes") | dict.fromkeys(_NO, "no"),
}
_WHOLE_NUMBER = re.compile(r"\+?(\d+)(?:[.,]0*)?")
CONFIDENCE_COLUMNS = {f"{level}_confidence": level for level in LEVELS}


@dataclass(frozen=True)
class Box:
    """The top left and bottom right corners, in the frame's pixels or as fractions of it."""

    x1: float
    y1: float
    x2: float
    y2: float


Value = str | float | Box


def parse_label(column: str, text: str, ontology: Ontology | None, first_label: int) -> tuple[str, Value]:
    """Return the track that a label belongs to, and its value."""
    if len(text) > MAX_LABEL_LENGTH:
        raise InputError(f"a label may have up to {MAX_LABEL_LENGTH} characters")
    track = "blocking" if column.startswith("blocking") else column
    if text == UNLABELLED and column != "label":
        return track, UNLABELLED
    if column in ("box", "xywh"):
        return "box", _parse_box(text, has_size=column == "xywh")
    if column in CONFIDENCE_COLUMNS:
        return column, _parse_confidence(text)
    if column in _VERDICTS:
        return track, _parse_verdict(column, text)
    if column not in (*LEVELS, "label"):
        return column, text
    if ontology is None:
        return column, _free_name(column, text)
    level = _guess_level(text, ontology) if column == "label" else column
    if level not in ontology.levels:
        return level, DROPPED
    return level, _class_name(level, text, ontology, first_label)


def _parse_box(text: str, *, has_size: bool) -> Box | str:
    if fold(text) in _UNLABELLED_WORDS:
        return DROPPED
    parts = text.split()
    if len(parts) == 4 and ", " not in text:  # Spaces separate the numbers, so a comma is a decimal mark.
        numbers = [part.replace(",", ".") for part in parts]
    else:
        numbers = re.findall(r"-?[\d.]+", text)
    try:
        x1, y1, x2, y2 = map(float, numbers)
    except ValueError:
        raise InputError(f"the box {text!r} is not four numbers") from None
    if has_size:
        x2 += x1
        y2 += y1
    return Box(min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2))


def _parse_confidence(text: str) -> float | str:
    """Read a number. People also write words such as "high" here, which no score can use."""
    try:
        confidence = float(text.replace(",", "."))
    except ValueError:
        return DROPPED
    return DROPPED if math.isnan(confidence) else confidence


def _parse_verdict(column: str, text: str) -> str:
    verdicts = _VERDICTS[column]
    without_decimals = re.sub(r"[.,]0+$", "", text)
    if without_decimals == "-1":
        return DROPPED
    verdict = verdicts.get(fold(without_decimals))
    if verdict is None and without_decimals in ("0", "1"):
        raise InputError(
            f"blocking {text} could mean effective or ineffective; write the word, or say what 1 means by "
            "naming the column blocking_effective or blocking_ineffective"
        )
    if verdict is None and fold(text) not in _UNLABELLED_WORDS:
        raise InputError(f"unknown {column} {text!r}; the nearest known name is {nearest(text, verdicts)!r}")
    return verdict or DROPPED


def _free_name(column: str, text: str) -> str:
    """With no ontology, keep a name as it is, but spell 03 and 3.0 as 3."""
    if column == "activity" and fold(text) in _IDLE_WORDS:
        return IDLE
    return re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", text)


def _guess_level(text: str, ontology: Ontology) -> str:
    """Choose the level of a label whose column names none."""
    word = fold(text)
    if _WHOLE_NUMBER.fullmatch(text):
        if len(ontology.levels) > 1 and not ontology.phases:
            raise InputError("say in the header which level these numbers belong to")
        return ontology.levels[0]
    for level in ontology.levels:
        if ontology.find(level, text) is not None:
            return level
    if word in _IDLE_WORDS:
        return "activity"
    # It is probably misspelt. Take the nearest name's level, so that the error can suggest that name.
    similar = nearest(text, (name for level in ontology.levels for name in ontology.names(level)))
    return next(level for level in ontology.levels if similar in ontology.names(level))


def _class_name(level: str, text: str, ontology: Ontology, first_label: int) -> str:
    word = fold(text)
    names = ontology.names(level)
    if first_label and (number := _WHOLE_NUMBER.fullmatch(text)):
        if not first_label <= int(number[1]) < first_label + len(names):
            last = first_label + len(names) - 1
            raise InputError(f"unknown {level} {text}: the numbers run from {first_label} to {last}")
        return names[int(number[1]) - first_label]
    if ontology.find(level, text) is None:
        if word in _IDLE_WORDS:
            return IDLE if level == "activity" else DROPPED
        if not text.strip("-–—") or word in _END_WORDS:  # Dashes are how people write "nothing here".
            return DROPPED
        if word in _UNLABELLED_WORDS or text == "-1":
            return UNLABELLED
    return names[ontology.index(level, text)]
