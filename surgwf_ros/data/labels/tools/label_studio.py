"""Label Studio's timeline labels, from its JSON, JSON-MIN and CSV exports."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from surgwf_ros.data.labels.cases import choose_case, is_case
from surgwf_ros.data.labels.columns import read_columns
from surgwf_ros.data.labels.drafts import MARK
from surgwf_ros.data.labels.files import check_json_size, parse_json
from surgwf_ros.data.labels.header import OTHER, level_of
from surgwf_ros.data.labels.sheets import Sheet
from surgwf_ros.data.labels.tracks import Hints, RawLabels, Reading, Segment
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import fold

DEFAULT_FPS = 24.0  # Label Studio counts at this rate, whatever the video's, unless its config says another.
# The fields that `surgwf label-studio` gives a task.
CASE_FIELD = "surgwf_case"
EXACT_TIMES_FIELD = "surgwf_exact_times"  # Such as "61=12.212": the edge after frame 61 stands for that time.
_LEAD_TIME = "lead_time"
_OWN_TITLES = {fold(key): key for key in (CASE_FIELD, EXACT_TIMES_FIELD, _LEAD_TIME, "video")}
_LABELS = "timelinelabels"
_RATE_KEYS = ("fps", "framerate", "frame_rate")
_CONFIG_RATE = re.compile(r"""framerate\s*=\s*["']([^"']+)""", re.IGNORECASE)
_VIDEO_NAME = re.compile(r"\.(mp4|webm|mov|m4v|mkv|avi|ogv)\b", re.IGNORECASE)


class Region(NamedTuple):
    control: str  # The name of the tag that made it.
    value: dict[str, Any]


TaskRegions = tuple[dict[str, Any], list[Region]]


def is_export(node: Any) -> bool:
    """Recognise timeline labels, or our own tasks, which may have none yet."""
    return any(next(_objects_with(node, key), None) is not None for key in (_LABELS, CASE_FIELD))


def csv_tasks(sheet: Sheet) -> list[dict[str, Any]] | None:
    """Turn a CSV export into the tasks that JSON-MIN has: one flat mapping for each annotation."""
    rows = zip(sheet.top, sheet.top[1:], strict=False)
    header = next((above for above, row in rows if any(_holds_json(cell) for cell in row.cells)), None)
    if header is None:
        return None
    header = next((row for row in sheet.top if "annotation_id" in row.cells), header)
    table = read_columns(sheet, header.number + 1, header.cells, [OTHER] * len(header.cells))
    tasks: list[dict[str, Any]] = [{} for _ in range(len(table))]
    check_json_size("".join(cell for column in table.columns for cell in column.cells), sheet.path)
    for column in table.columns:
        key = _OWN_TITLES.get(fold(column.title), column.title)
        for row, cell in enumerate(column.cells):
            holds_regions = _holds_json(cell) or '"framesCount"' in cell
            tasks[row][key] = parse_json(cell, table.where(row)) if holds_regions else cell
    return tasks


def _holds_json(cell: str) -> bool:
    return cell.startswith("[{") and cell.endswith("]") and f'"{_LABELS}"' in cell


def read(document: Any, path: Path, hints: Hints) -> RawLabels:
    tasks = document if isinstance(document, list) else [document]
    videos = [_video(task) for task in tasks]
    chosen = choose_case(list(dict.fromkeys(videos)), hints, path, "its tasks")
    tasks = [task for task, video in zip(tasks, videos, strict=True) if video == chosen]
    labels = RawLabels(path=path)
    found, is_draft = _choose_regions(tasks)
    if is_draft:
        labels.draft = (
            f"{path} has only a {MARK} draft of {chosen}; "
            "review and submit its task in Label Studio, and export again"
        )
    for task, regions in found:
        _check_case(task, path, hints)
        fps = _rate(labels, task, regions, hints)
        exact = _exact_times(task)
        for number, region in enumerate(regions, start=1):
            _add_region(labels, region, fps, exact, f"{path}, region {number}")
    if not labels.columns:
        raise InputError(
            f"{path} holds no submitted timeline labels for {chosen}; submit its task and export again"
        )
    return labels


def _data(task: dict[str, Any]) -> dict[str, Any]:
    """Return what was imported as the task. A webhook's message nests it, and JSON-MIN flattens it."""
    nested = task.get("task")
    return (nested if isinstance(nested, dict) else task).get("data") or task


def _video(task: dict[str, Any]) -> str:
    data = _data(task)
    names = (value for value in data.values() if isinstance(value, str) and _VIDEO_NAME.search(value))
    return str(data.get("video") or next(names, f"task {task.get('id')}"))


def _check_case(task: dict[str, Any], path: Path, hints: Hints) -> None:
    """Refuse another case's task. An export leaves out unlabelled tasks, so its only one may well be that."""
    name = _data(task).get(CASE_FIELD)
    if name and hints.recording and not is_case(str(name), hints) and not is_case(_video(task), hints):
        raise InputError(
            f"{path} has the labels of {name!r}, and none of {hints.recording!r}; "
            f"submit that task and export again or, if they are one case, give it the id {name!r}"
        )


def _submitted(task: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a task's annotations. What Label Studio calls drafts is work that nobody has submitted."""
    annotations = task.get("annotations", [task.get("annotation", task)])
    return [annotation for annotation in annotations if not annotation.get("was_cancelled")]


def _was_copied(annotation: dict[str, Any]) -> bool:
    """Recognise "Create Annotations From Predictions", which records no time spent, as an editor would."""
    # The flat exports do not say where an annotation came from, but they do say whose task it is.
    is_from_model = annotation.get("parent_prediction") or annotation.get(CASE_FIELD)
    return bool(is_from_model) and annotation.get(_LEAD_TIME, "not stated") in (None, "")


def _choose_regions(tasks: list[dict[str, Any]]) -> tuple[list[TaskRegions], bool]:
    """Return what people submitted or, failing that, what a model predicted; and whether it is the latter."""
    submitted = [(task, annotation) for task in tasks for annotation in _submitted(task)]
    reviewed = [(task, annotation) for task, annotation in submitted if not _was_copied(annotation)]
    if found := _with_regions(reviewed):
        return found, False
    # An export may give predictions by their ids alone.
    predicted = [
        (task, one) for task in tasks for one in task.get("predictions") or () if isinstance(one, dict)
    ]
    return _with_regions(submitted) or _with_regions(predicted)[-1:], True


def _with_regions(annotations: list[tuple[dict[str, Any], dict[str, Any]]]) -> list[TaskRegions]:
    found = [(task, list(_regions(annotation))) for task, annotation in annotations]
    return [(task, regions) for task, regions in found if any(_LABELS in region.value for region in regions)]


def _regions(annotation: dict[str, Any]) -> Iterator[Region]:
    if "result" in annotation:
        for result in annotation["result"]:
            yield Region(result.get("from_name", ""), result.get("value", {}))
        return
    for control, values in annotation.items():
        if isinstance(values, list) and control not in ("drafts", "predictions"):
            yield from (Region(control, value) for value in values if isinstance(value, dict))


def _exact_times(task: dict[str, Any]) -> dict[float, float]:
    """Return the times of the edges that were rounded to a frame, by the number of frames before each."""
    pairs = (pair.split("=") for pair in (_data(task).get(EXACT_TIMES_FIELD) or "").split())
    return {float(frames): float(time_s) for frames, time_s in pairs}


def _rate(labels: RawLabels, task: dict[str, Any], regions: list[Region], hints: Hints) -> float:
    """Find the rate at which Label Studio counted, and note in `labels` how sure it is."""
    fps = _stated_rate(task)
    # A box stores the video's length both in Label Studio's frames and in seconds.
    box = next((r.value for r in regions if r.value.get("framesCount") and r.value.get("duration")), None)
    if box:
        duration_s = float(box["duration"])
        counted = float(box["framesCount"]) / duration_s
        rates = (rate for rate in (fps, hints.fps, round(counted)) if rate)
        fps = next((rate for rate in rates if abs(rate - counted) * duration_s <= 1), counted)
    if fps is None:
        fps = hints.frame_rate(labels.path)
        labels.in_frames = not hints.fps
        fix = (
            f"Label Studio seems to have counted at its default of {DEFAULT_FPS:g} fps, not at {fps:g}; "
            f"give fps as {DEFAULT_FPS:g}"
        )
        labels.rival_unit = (fps / DEFAULT_FPS, fix)
    if not 0 < fps < math.inf:
        raise InputError(f"{labels.path} states the frame rate {fps:g}")
    unit = "frames" if labels.in_frames else f"frames at {fps:g} fps"
    labels.reading = Reading("Label Studio", "segments", f"{unit}, from 1")
    return fps


def _stated_rate(task: dict[str, Any]) -> float | None:
    """Return the rate in the labelling config, which may name a field of the task, or else the task's own."""
    data = {key.lower(): value for key, value in _data(task).items()}
    stated = next((data[key] for key in _RATE_KEYS if data.get(key)), None)
    for holder in _objects_with(task, "label_config"):
        if match := _CONFIG_RATE.search(holder["label_config"]):
            stated = data.get(match[1][1:].lower()) if match[1].startswith("$") else match[1]
        else:
            stated = DEFAULT_FPS
    return None if stated is None else float(str(stated).replace(",", "."))


def _add_region(labels: RawLabels, region: Region, fps: float, exact: dict[float, float], where: str) -> None:
    """Label Studio counts frames from 1, and includes a range's last frame. A box has no ranges."""
    names = region.value.get(_LABELS) or ()
    ranges = region.value.get("ranges", ())
    labels.check_room(len(ranges) * len(names))
    for frames in ranges:
        first, last = sorted((float(frames["start"]), float(frames["end"])))
        start_s, end_s = (exact.get(edge, edge / fps) for edge in (max(first - 1, 0), last))
        for name in names:
            segment = Segment(start_s, end_s, str(name), where)
            labels.columns[level_of(region.control) or "label"].append(segment)


def _objects_with(node: Any, key: str) -> Iterator[dict[str, Any]]:
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict) and key in node:
            yield node
        elif isinstance(node, dict | list):
            children = node.values() if isinstance(node, dict) else node
            waiting += [child for child in children if isinstance(child, dict | list)]
