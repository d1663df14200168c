"""Turn a line of journal format 1 into one of format 2."""

from typing import Any

from surgwf_ros.pringle.alerts import Kind
from surgwf_ros.pringle.doubts import Cause

_QUESTION = str(Kind.CLAMP_UNCERTAIN.value)


def migrate(line: dict[str, Any]) -> dict[str, Any]:
    case = line["case"]
    cycles = case["cycles"]
    running = bool(cycles) and cycles[-1]["end_s"] is None
    released_s = max((cycle["end_s"] for cycle in cycles if cycle["end_s"] is not None), default=0.0)
    if running:
        cycles[-1]["held_by_team"] = case["set_by_team"]
    for alert in case["alerts"]["active"].values():
        alert["case_id"] = case["id"]
    case["active_s"] = case["now_s"]
    case["off_until_s"] = released_s
    if case["unseen_s"]:
        case["unseen_since_s"] = case["last_seen_s"] - case["unseen_s"]
    # The question keeps its number, which keeps its alert. Format 1 did not date it, so it gets the earliest date.
    case["doubts"] = {"last_id": case["questions"], "open": []}
    if case["question"]:
        alert = case["alerts"]["active"].get(_QUESTION)
        case["doubts"]["open"].append(
            {
                "id": case["questions"],
                "cause": Cause.RESTART.value,
                "raised_s": alert["onset_s"] if alert else case["now_s"],
                "on_since_s": None if running else released_s,
                "weight": 1.0,
                "asked": True,
            }
        )
    return {"format_version": 2, "written": {"wall_s": line["written_s"]}, "case": case}
