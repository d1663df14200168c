"""What a column's title says: a time and its unit, a level's labels, the case, and so on."""

import re
from enum import Enum, auto
from typing import NamedTuple

from surgwf_ros.ontology import LEVELS, PLURALS, TRIPLET, fold


class Role(Enum):
    START = auto()
    END = auto()
    POINT = auto()  # A moment. The rows decide whether it is a sample, a change or an event.
    DURATION = auto()
    LABEL = auto()
    INSTRUMENT = auto()  # Whether one instrument is in view.
    CASE = auto()  # The operation that the row belongs to.
    TIER = auto()  # The level of the row's label.
    EVENT = auto()  # Whether the row's label starts or stops.
    FPS = auto()
    UNIT = auto()
    OTHER = auto()
    SURPLUS = auto()  # Cells beyond the header's last.


class Meaning(NamedTuple):
    role: Role
    unit: str = ""  # Of a time: s, ms, min or frame, or nothing if it is not stated.
    track: str = ""  # Of a label: a level, `label` if the level is not stated, `blocking`, `x1` and so on.


TIME_ROLES = (Role.START, Role.END, Role.POINT, Role.DURATION)
OTHER = Meaning(Role.OTHER)
ANY_LEVEL = Meaning(Role.LABEL, track="label")
_LONGEST_TITLE = 100
# What a column of events holds.
START_WORDS = ("start", "starts", "started", "begin", "begins", "onset", "on")
STOP_WORDS = ("stop", "stops", "stopped", "end", "ends", "ended", "finish", "finished", "offset", "off")

_UNITS = {
    "s": r"s|secs?|seconds?|h*m+ss(?:ms|s+|f+)?|hms|ssmsec",
    "ms": r"ms|msecs?|milli\w*",
    "min": "mins?|minutes?",
    "frame": "frames?",
}
_TIME_WORDS = {
    Role.START: "start(?:s|ed|ing)?|begin(?:s|ning)?|from|onset|first(?=frame)",
    Role.END: "end(?:s|ed|ing)?|stop(?:s|ped)?|finish(?:ed)?|to|until|offset|last(?=frame)",
    Role.DURATION: "duration|dur|length",
}
# Such as "Start time (s)", "phase_end_frame" or "FrameNo", once folded.
_TIME_TITLE = re.compile(
    rf"(?:(?:{'|'.join(LEVELS)}|segment|video)(?!duration|length))?"
    r"(?P<before>frame|time(?:stamp)?|t)?"
    rf"(?P<word>{'|'.join(_TIME_WORDS.values())})?"
    r"(?P<after>time(?:stamp|code)?|frames?|image|t)?"
    rf"(?:in|at)?(?P<unit>{'|'.join(_UNITS.values())}|id|idx|index|no|nr|number|num|name)?"
)
_TRACKS = {
    **{
        fold(title): level
        for level in LEVELS
        for title in (level, PLURALS[level], f"{level} name", f"{level} label", f"surgical {level}")
    },
    **{fold(track): track for level in LEVELS for track in (f"{level}_id", f"{level}_confidence")},
    **{track: track for track in (*TRIPLET, "effective", "blocking", "clamp", "status", "label")},
    **{track: track for track in ("box", "x1", "y1", "x2", "y2", "x", "y", "w", "h")},
    "xmin": "x1",
    "ymin": "y1",
    "xmax": "x2",
    "ymax": "y2",
    "width": "w",
    "height": "h",
    "bbox": "box",
    "class": "label",
    "action": "activity",
    "triplet": "activity",
    "blockingeffectiveness": "blocking",
    # These say what a 1 means.
    **dict.fromkeys(("blockingeffective", "effectiveblocking", "blocking1effective"), "blocking_effective"),
    **dict.fromkeys(
        ("blockingineffective", "ineffectiveblocking", "blocking1ineffective", "blockingfailed"),
        "blocking_ineffective",
    ),
}
_OTHER_ROLES = {
    Role.CASE: "(?:video|vid|case|file|recording|patient)(?:id|name|no|nr|number|file|filename|path)?"
    "|(?:observation|operation|surgery)(?:id|no|nr|number)",
    Role.TIER: "tier|tiername|level",
    Role.FPS: "fps|framerate|fpsframes",
    Role.UNIT: "(?:time)?units?",
}
# These may hold labels or anything else, so they count only where no other column gives labels.
_LIKELY_LABELS = re.compile(
    "labels|(?:label|class)(?:name|id)|behaviou?r|annotation|event|stage|gesture|prediction|name|value"
)


def meaning_of(title: str) -> Meaning:
    if len(title) > _LONGEST_TITLE:
        return OTHER
    word = fold(title)
    if word in _TRACKS:
        return Meaning(Role.LABEL, track=_TRACKS[word])
    for role, pattern in _OTHER_ROLES.items():
        if re.fullmatch(pattern, word):
            return Meaning(role)
    return _time_meaning(word)


def unit_of(text: str) -> str:
    """Return s, ms, min or frame for a way of writing it, and otherwise nothing."""
    return next((unit for unit, pattern in _UNITS.items() if re.fullmatch(pattern, fold(text))), "")


def level_of(title: str) -> str:
    """Return the track that a tool's tier, control or attribute is named after, or else nothing."""
    return meaning_of(title).track or meaning_of(fold(title).removesuffix("s")).track


def is_likely_label(title: str) -> bool:
    return bool(_LIKELY_LABELS.fullmatch(fold(title)))


def _time_meaning(word: str) -> Meaning:
    match = _TIME_TITLE.fullmatch(word)
    if not match:
        return OTHER
    unit = unit_of(match["unit"] or "")
    if not (match["word"] or match["before"] or match["after"] or (unit and len(match["unit"]) > 1)):
        return OTHER
    if not unit and re.search("frame|image", word) and "time" not in word:
        unit = "frame"
    for role, pattern in _TIME_WORDS.items():
        if match["word"] and re.match(pattern, word[match.start("word") :]):
            return Meaning(role, unit)
    return Meaning(Role.POINT, unit)
