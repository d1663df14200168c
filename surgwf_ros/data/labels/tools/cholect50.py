"""CholecT50's JSON: every triplet in each listed frame, and its phase."""

from pathlib import Path
from typing import Any

from surgwf_ros.data.labels.tracks import RawLabels, RawPresence, Reading, Segment

# Where a frame has several triplets, the first of these instruments that acts is the main one.
_MAIN_FIRST = ("clipper", "scissors", "hook", "bipolar", "irrigator", "grasper")
# The columns of a row. A negative id means none.
_TRIPLET_ID = 0
_PHASE_ID = -1
_SEGMENTS_A_FRAME = 4


def is_export(document: dict[str, Any]) -> bool:
    return {"annotations", "categories"} <= document.keys()


def class_names(document: dict[str, Any], category: str) -> list[str]:
    names = document["categories"][category]
    return [names[key] for key in sorted(names, key=int)]


def read(document: dict[str, Any], path: Path) -> RawLabels:
    fps = float(document.get("fps", 1))
    labels = RawLabels(
        path=path, sampled=True, reading=Reading("CholecT50", "samples", f"frames at {fps:g} fps")
    )
    labels.check_room(_SEGMENTS_A_FRAME * len(document["annotations"]))
    name_of = document["categories"]["triplet"]
    names = tuple(class_names(document, "triplet"))
    triplets = labels.presence["triplet"] = RawPresence(names, [], str(path))
    instrument_names = tuple(dict.fromkeys(map(_instrument, names)))
    instruments = labels.presence["instrument"] = RawPresence(instrument_names, [], str(path))
    for frame, rows in document["annotations"].items():
        span = (int(frame) / fps, (int(frame) + 1) / fps)
        where = f"{path}, frame {frame}"
        present = frozenset(name_of[str(int(row[_TRIPLET_ID]))] for row in rows if row[_TRIPLET_ID] >= 0)
        triplets.segments.append(Segment(*span, present, where))
        instruments.segments.append(Segment(*span, frozenset(map(_instrument, present)), where))
        labels.columns["activity"].append(Segment(*span, _main_triplet(present), where))
        if rows and rows[0][_PHASE_ID] >= 0:
            labels.columns["phase"].append(Segment(*span, str(int(rows[0][_PHASE_ID])), where))
    return labels


def _instrument(triplet: str) -> str:
    return triplet.split(",")[0]


def _main_triplet(triplets: frozenset[str]) -> str:
    def rank(triplet: str) -> tuple[int, str]:
        return _MAIN_FIRST.index(_instrument(triplet)), triplet

    acting = [triplet for triplet in triplets if "null_verb" not in triplet]
    return min(acting, key=rank, default="idle")
