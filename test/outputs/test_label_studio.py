"""Tasks for Label Studio, and their way back. The exports here have the fields that version 1.23 writes."""

import csv
import json
from itertools import pairwise
from xml.etree import ElementTree

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import surgwf, write_bag

from surgwf_ros.data.labels.resolve import read_labels, resolve
from surgwf_ros.data.labels.tracks import Segment, Track
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import Ontology, load_ontology
from surgwf_ros.outputs.label_studio import labelling_config, make_task

ONTOLOGY = load_ontology("pringle", "rlls")
PHASES = {"phase": Track([Segment(0, 16.617, "Preparing"), Segment(16.617, 31.999, "Knotting")])}
LAYOUTS = ("JSON", "JSON-MIN", "CSV")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("exports")


def task_of(labels, ontology=ONTOLOGY, rate_hz=5.0):
    return make_task("case 7", labels, ontology, rate_hz, is_draft=True, to_check=[])


def export(folder, task, layout="JSON", lead_time=27.4):
    """Accept the prediction. The editor records a lead time, and the action that copies them all does not."""
    result = task["predictions"][0]["result"]
    annotation = {"result": result, "lead_time": lead_time, "parent_prediction": 1, "was_cancelled": False}
    exported = {"id": 1, "annotations": [annotation], "predictions": [1], "data": task["data"]}
    if layout != "JSON":
        exported = {**task["data"], "id": 1, "annotation_id": 1, "lead_time": lead_time}
        for region in result:
            exported.setdefault(region["from_name"], []).append(region["value"])
    if layout != "CSV":
        (folder / "export.json").write_text(json.dumps([exported]))
        return folder / "export.json"
    with (folder / "export.csv").open("w", newline="") as file:
        cells = [json.dumps(cell) if isinstance(cell, list) else cell for cell in exported.values()]
        csv.writer(file).writerows([map(str.title, exported), cells])  # As if retyped in a spreadsheet.
    return folder / "export.csv"


def read_back(path, ontology=ONTOLOGY):
    return spans(resolve([read_labels(path, 25.0, "case 7.mp4")], ontology))


def spans(labels):
    return {name: [(round(s[0], 6), round(s[1], 6), s[2]) for s in track] for name, track in labels.items()}


@given(
    fps=st.sampled_from([0.25, 7, 24000 / 1001, 25, 30000 / 1001, 50, 60]),
    rate_hz=st.sampled_from([1.0, 5.0, 12.5]),
    steps=st.lists(st.integers(1, 500), min_size=2, max_size=12),
    layout=st.sampled_from(LAYOUTS),
)
def test_the_same_times_come_back_at_any_frame_rate(folder, fps, rate_hz, steps, layout):
    edges = [round(np.ceil(step / rate_hz * fps) / fps, 3) for step in np.cumsum(steps)]
    phases = Track[str]()
    for number, (start_s, end_s) in enumerate(pairwise([0.0, *edges])):
        phases.add(start_s, end_s, ONTOLOGY.names("phase")[number % 5])
    task = task_of({"phase": phases}, rate_hz=rate_hz)
    assert read_back(export(folder, task, layout)) == spans({"phase": phases})
    regions = task["predictions"][0]["result"]
    shown_s = sorted((region["value"]["ranges"][0]["start"] - 1) / rate_hz for region in regions)
    assert shown_s == pytest.approx([segment.start_s for segment in phases], abs=1.5 / rate_hz)


def test_a_moved_edge_takes_its_new_frames_time(folder):
    task = task_of(PHASES)
    knotting, preparing = (region["value"]["ranges"][0] for region in task["predictions"][0]["result"])
    preparing["end"] = 90
    knotting["start"] = 91
    assert read_back(export(folder, task)) == {"phase": [(0, 18, "Preparing"), (18, 31.999, "Knotting")]}


def test_pauses_and_unanswered_gaps_stay_apart(folder):
    name = ONTOLOGY.names("activity")[0]
    labels = {
        "activity": Track([Segment(0, 10, name), Segment(400, 410, name)]),
        "effective": Track([Segment(0, 10, "yes"), Segment(10, 390, "no"), Segment(400, 410, "yes")]),
    }
    assert read_back(export(folder, task_of(labels))) == spans(labels)


def test_segments_too_short_to_show_are_counted(caplog):
    phases = Track([Segment(n / 25, (n + 1) / 25, ONTOLOGY.names("phase")[n % 2]) for n in range(25)])
    shown = task_of({"phase": phases})["predictions"][0]["result"]
    assert f"{25 - len(shown)} segments are too short" in caplog.text


@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_a_task_that_somebody_submitted_is_reviewed(folder, layout):
    task = task_of(PHASES)
    assert not read_labels(export(folder, task, layout), None).draft
    assert "submit its task" in read_labels(export(folder, task, layout, lead_time=None), None).draft


def test_a_prediction_alone_is_a_draft_and_its_id_alone_is_nothing(folder):
    path = folder / "task.json"
    path.write_text(json.dumps(task_of(PHASES)))
    assert (bool(read_labels(path, None).draft), read_back(path)) == (True, spans(PHASES))
    for document in ([task_of(PHASES) | {"annotations": [], "predictions": [1]}], []):
        path.write_text(json.dumps(document))
        with pytest.raises(InputError, match="submitted"):
            read_labels(path, None)


def test_an_exports_only_task_is_not_given_to_another_case(folder):
    with pytest.raises(InputError, match="has the labels of 'case 7', and none of 'case 8"):
        read_labels(export(folder, task_of(PHASES)), None, "case 8.mp4")


def test_names_with_markup_stay_text(folder):
    names = ['"/><Script>a</Script>', "b & c", "$video", "Präparation, 2"]
    ontology = Ontology(phases=names)
    config = ElementTree.fromstring(labelling_config(ontology))
    values = [label.get("value") for label in config.iter("Label")]
    assert values == [*names[:2], "\N{FULLWIDTH DOLLAR SIGN}video", names[3]]
    labels = {"phase": Track([Segment(n, n + 1, name) for n, name in enumerate(names)])}
    assert read_back(export(folder, task_of(labels, ontology)), ontology) == spans(labels)


def test_a_bag_with_a_gap_becomes_a_steady_video_on_the_same_clock(tmp_path):
    greys = {0: 40, 0.5: 80, 3.0: 160, 3.5: 200}
    bag = write_bag(
        tmp_path / "a&b", ((t, np.full((64, 64, 3), grey, np.uint8)) for t, grey in greys.items())
    )
    command = ("label-studio", bag, "--out", tmp_path / "out", "--rate", 2, "--ontology")
    surgwf(*command, "pringle")
    task = json.loads((tmp_path / "out" / "tasks" / "a&b.json").read_text())
    assert (task["data"]["video"], task["predictions"]) == ("/data/local-files/?d=tasks/a%26b.mp4", [])
    with av.open(str(tmp_path / "out" / "tasks" / "a&b.mp4")) as video:
        frames = [(frame.time, frame.to_ndarray(format="rgb24").mean()) for frame in video.decode()]
    expected = list(zip(np.arange(8) / 2, [40, 80, 80, 80, 80, 80, 160, 200], strict=True))
    assert [time_s for time_s, _ in frames[:8]] == [time_s for time_s, _ in expected]
    assert [grey for _, grey in frames[:8]] == pytest.approx([grey for _, grey in expected], abs=4)
    with pytest.raises(InputError, match="--overwrite"):
        surgwf(*command, "pringle")
    with pytest.raises(InputError, match="another ontology"):
        surgwf(*command, "rlls", "--id", "other")
    with pytest.raises(InputError, match="cannot name a case"):
        surgwf(*command, "pringle", "--id", "../other")
