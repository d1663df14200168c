"""One random timeline, written in every shape, unit and tool's layout, reads back the same or is refused."""

import csv
import io
import json
from itertools import accumulate, pairwise

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surgwf_ros.data.labels.resolve import read_labels, resolve
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import load_ontology

ONTOLOGY = load_ontology("pringle")
FPS = 5


def clock(time_s):
    return f"{time_s // 3600:02}:{time_s // 60 % 60:02}:{time_s % 60:02}"


def excel(time_s):
    """As Excel saves a typed MM:SS."""
    return f"{time_s // 60}:{time_s % 60:02}" + (":00" if time_s >= 24 * 60 else "")


# By name: what a title ends in, and how a start and an end are written.
UNITS = {
    "seconds": ("", str, str),
    "decimals": (" (s)", "{:.3f}".format, "{:.3f}".format),
    "decimal comma": ("_s", "{},0".format, "{},0".format),
    "ms": ("_ms", lambda s: 1000 * s, lambda s: 1000 * s),
    "minutes": (" [min]", lambda s: f"{s / 60:.8f}", lambda s: f"{s / 60:.8f}"),
    "clock": ("", clock, clock),
    "excel": ("", excel, excel),
    "frames": ("_frame", lambda s: FPS * s, lambda s: FPS * s - 1),
    "frames from 1": ("_frame", lambda s: FPS * s + 1, lambda s: FPS * s),
}


def point_title(suffix):
    return "frame" if suffix == "_frame" else f"time{suffix}"


def segments(timeline, suffix, start, end):
    return [
        [f"start{suffix}", f"end{suffix}", "phase"],
        *([start(a), end(b), name] for a, b, name in timeline),
    ]


def durations(timeline, suffix, start, _):
    return [["phase", f"start{suffix}", "duration_s"], *([name, start(a), b - a] for a, b, name in timeline)]


def changes(timeline, suffix, start, _):
    return [[point_title(suffix), "phase"], *([start(a), name] for a, _, name in timeline)]


def samples(timeline, suffix, start, _):
    rows = ([start(time_s), name] for a, b, name in timeline for time_s in range(a, b))
    return [[point_title(suffix), "phase"], *rows]


def events(timeline, suffix, start, end):
    rows = (row for a, b, name in timeline for row in ([start(a), name, "START"], [end(b), name, "STOP"]))
    return [[point_title(suffix), "phase", "type"], *rows]


def many_cases(timeline, *unit):
    header, *rows = segments(timeline, *unit)
    others = segments([(0, 7, "Releasing")], *unit)[1]
    return [["video", *header], ["case11", *others], *(["case01", *row] for row in rows)]


def boris_aggregated(timeline):
    header = ["Observation id", "Subject", "Behavior", "Behavior type", "Start (s)", "Stop (s)"]
    return [header, *(["x", "", name, "STATE", f"{a:.3f}", f"{b - 0.001:.3f}"] for a, b, name in timeline)]


def boris_events(timeline):
    rows = [["Time offset (s)", "2.0"], [], ["Time", "Subject", "Behavior", "Status"]]
    for a, b, name in timeline:
        rows += [[f"{a + 2:.3f}", "", name, "START"], [f"{b + 1.999:.3f}", "", name, "STOP"]]
    return rows


def elan_annotations(timeline):
    rows = []
    for a, b, name in timeline:
        times = [cell for time_s in (a, b, b - a) for cell in (f"{clock(time_s)}.000", 1000 * time_s)]
        rows.append(["default", "", *times, name])
    return rows


def elan_milliseconds(timeline):
    return [["Phase", 1000 * a, 1000 * b, name] for a, b, name in timeline]


def elan_tier_columns(timeline):
    header = ["Begin Time - msec", "End Time - msec", "default"]
    return [header, *([1000 * a, 1000 * b, name] for a, b, name in timeline)]


def via(timeline):
    header = [
        "# CSV_HEADER = metadata_id",
        "file_list",
        "temporal_segment_start",
        "temporal_segment_end",
        "metadata",
    ]
    return [header, *(["1", '["case01.mp4"]', a, b, json.dumps({"T": name})] for a, b, name in timeline)]


def regions(timeline, fps):
    return [
        {"ranges": [{"start": fps * a + 1, "end": fps * b}], "timelinelabels": [n]} for a, b, n in timeline
    ]


def label_studio_csv(timeline):
    return [
        ["annotation_id", "video", "labels"],
        [1, "/data/0a1b2c3d-case01.mp4", json.dumps(regions(timeline, FPS))],
    ]


def label_studio_json(timeline):
    result = [{"from_name": "phase", "value": value} for value in regions(timeline, 24)]
    return [{"data": {"video": "case01.mp4", "fps": 24}, "annotations": [{"result": result}]}]


def multibypass140(timeline):
    return {"phases": [{"start": 1000 * a, "end": 1000 * b, "label_name": name} for a, b, name in timeline]}


@st.composite
def timelines(draw, longest_s=900):
    lengths = draw(st.lists(st.integers(1, 6) | st.integers(1, longest_s), min_size=2, max_size=6))
    names = ONTOLOGY.names("phase")
    steps = draw(st.lists(st.integers(1, len(names) - 1), min_size=len(lengths), max_size=len(lengths)))
    edges = pairwise(accumulate(lengths, initial=0))
    return [(a, b, names[n % len(names)]) for (a, b), n in zip(edges, accumulate(steps), strict=True)]


def save(folder, rows, container):
    if container == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(folder / "labels.xlsx")
        return folder / "labels.xlsx"
    text = io.StringIO()
    csv.writer(text, delimiter=container).writerows(rows)
    (folder / "labels.csv").write_text(
        text.getvalue(), encoding="utf-16" if container == "\t" else "utf-8-sig"
    )
    return folder / "labels.csv"


def assert_reads_as(path, timeline, *, last_row_s=None):
    """With `last_row_s`, the last row need only hold for that long."""
    duration_s = timeline[-1][1]
    track = resolve([read_labels(path, FPS, "case01.mp4")], ONTOLOGY, duration_s=duration_s)["phase"]
    end_s = timeline[-1][0] + last_row_s if last_row_s else duration_s
    moments = [(t, name) for a, b, name in timeline for t in (a + 0.01, min(b, end_s) - 0.01)]
    assert track.at(np.array([t for t, _ in moments])).tolist() == [name for _, name in moments]
    assert len(track) == len(timeline)


CONTAINERS = st.sampled_from([",", ";", "\t", ",", ";", "\t", "xlsx"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trips")


@pytest.mark.parametrize("shape", [segments, durations, changes, samples, events, many_cases])
@settings(max_examples=20)
@given(data=st.data(), container=CONTAINERS)
def test_every_shape_in_every_unit(folder, shape, data, container):
    timeline = data.draw(timelines(20 if shape is samples else 900))
    steps = {b - a for a, b, _ in timeline[:-1]}
    # Changes at one short step are also what samples would be, and the last sample lasts for one step.
    could_be_samples = shape is changes and len(steps) == 1 and max(steps) <= 5
    for unit in UNITS.values():
        path = save(folder, shape(timeline, *unit), container if unit[0] == "" else ";")
        assert_reads_as(path, timeline, last_row_s=1 if could_be_samples else None)


@pytest.mark.parametrize("shape", [segments, changes, samples])
@settings(max_examples=20)
@given(data=st.data())
def test_with_no_header_a_table_reads_the_same_or_is_refused(folder, shape, data):
    timeline = data.draw(timelines(20 if shape is samples else 900))
    for name in ("seconds", "decimals", "clock", "frames", "frames from 1"):
        path = save(folder, shape(timeline, *UNITS[name])[1:], "\t")
        try:
            assert_reads_as(path, timeline, last_row_s=1 if shape is changes else None)
        except InputError as error:
            assert name not in ("decimals", "clock")
            assert "header" in str(error)


@pytest.mark.parametrize(
    "tool", [boris_aggregated, boris_events, elan_annotations, elan_tier_columns, via, label_studio_csv]
)
@settings(max_examples=15)
@given(timeline=timelines(), container=CONTAINERS)
def test_every_tools_table(folder, tool, timeline, container):
    assert_reads_as(save(folder, tool(timeline), container), timeline)


@settings(max_examples=15)
@given(timeline=timelines())
def test_elans_bare_milliseconds_read_the_same_or_are_refused(folder, timeline):
    try:
        assert_reads_as(save(folder, elan_milliseconds(timeline), "\t"), timeline)
    except InputError as error:
        assert "unit of its times is unclear" in str(error)


@pytest.mark.parametrize("tool", [label_studio_json, multibypass140])
@settings(max_examples=15)
@given(timeline=timelines())
def test_every_tools_json(folder, tool, timeline):
    (folder / "labels.json").write_text(json.dumps(tool(timeline)))
    assert_reads_as(folder / "labels.json", timeline)


TITLES = ["start", "end", "time", "frame", "duration", "phase", "label", "video", "fps", "tier", "status"]
TITLES += ["Grasper", "Behavior", "Subject", "x"]
CELLS = [
    "",
    "0",
    "1",
    "2.5",
    "1,5",
    "0:30",
    "25:00:00",
    "3.jpg",
    "---",
    "START",
    "STOP",
    "Knotting",
    "#",
    '"',
    "s",
]


@given(
    st.lists(st.sampled_from(TITLES), max_size=5),
    st.lists(st.lists(st.sampled_from(CELLS), max_size=5), max_size=4),
)
def test_any_table_loads_or_gets_a_message_that_names_it(folder, titles, rows):
    path = folder / "any.csv"
    path.write_text("\n".join(";".join(row) for row in (titles, *rows)))
    try:
        labels = resolve([read_labels(path, FPS)], ONTOLOGY)
        assert all(0 <= s.start_s < s.end_s for track in labels.values() for s in track)
    except InputError as error:
        assert "any.csv" in str(error)
