import datetime
import json

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surgwf_ros.data.labels.resolve import read_labels, resolve, resolve_annotations
from surgwf_ros.data.labels.times import TimeReader
from surgwf_ros.data.labels.tracks import Segment, flatten
from surgwf_ros.data.labels.values import Box
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import load_ontology

ONTOLOGY = load_ontology("pringle", "rlls")
EXPECTED = [(0, 62, "Preparing"), (62, 80, "Knotting")]


def load(path, text=None, fps=None, ontology=ONTOLOGY, encoding="utf-8", **options):
    if text is not None:
        path.write_text(text, encoding=encoding)
    return resolve([read_labels(path, fps)], ontology, **options)


def spans(track):
    return [(round(s.start_s, 3), round(s.end_s, 3), s.label) for s in track]


@pytest.mark.parametrize(
    "text",
    [
        "start,end,phase\n0,62,Preparing\n62,80,Knotting\n",
        "Case 7, liver\n\nStart Time;End Time;PHASE;Notes\r\n"
        "0:00;1:02;preparing;é\r\n;;;\r\n01:02;01:20,0;KNOTTING ;\r\nTotal;80\r\n",
        "phase\tbegin (s)\tstop (s)\n1\t62\t80\n0\t0\t62\n",
        "start,end,phase\n00:00:00,00:01:02,Preparing\n1m2s,1 min 20 s,Knotting\n",
        'start_ms,end_ms,phase\n0,62000,Preparing\n62000,"80,000",Knotting\n',
        "start_frame,end_frame,phase\n0,619,Preparing\n620,799,Knotting\n",
        "# a comment\nstart,end,phase\n[ms],[ms],\n0,62000,Preparing\n62000,80000,Knotting\n",
        "start,phase\n0,Preparing\n62,Knotting\n",
        "0 62 Preparing\n62 80 Knotting\n",
        "Frame\tPhase\n" + "".join(f"{n}\t{int(n >= 620)}\n" for n in range(800)),
        "Frame,Phase\n" + "".join(f"{n}.jpg,{int(n >= 620)}\n" for n in range(0, 800, 20)),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_one_table_however_it_is_typed(tmp_path, text, encoding):
    assert spans(load(tmp_path / "a.csv", text, 10, encoding=encoding, duration_s=79)["phase"]) == EXPECTED


def test_xlsx_with_times_that_the_spreadsheet_reinterpreted_and_merged_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["notes on another sheet"])
    sheet = book.create_sheet()
    for row in (
        ["Start", "End", "Phase"],
        [0, 30, "Preparing"],
        [30, datetime.time(1, 2)],
        [datetime.time(0, 1, 2), 80.0, "Knotting"],
    ):
        sheet.append(row)
    sheet["B3"].number_format = "h:mm"
    sheet.merge_cells("C2:C3")
    book.save(tmp_path / "a.xlsx")
    assert spans(load(tmp_path / "a.xlsx")["phase"]) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start,end,phase\n0,5,Preparing\n5,9,Knoting\n", r"a.csv, row 3: .*'Knoting'.*'Knotting'"),
        ("start,end,phase\n0,5,5\n", "0 to 4"),
        ("start,end,phase\n9,5,Preparing\n", "row 2: it ends at 5"),
        ("start,end,phase\n0,soon,Preparing\n", "row 2: 'soon' is not a time"),
        ("start;end;phase\n0;1,234;Preparing\n", "decimal comma or a thousands"),
        ("start,end,phase\n0,2500,Preparing\n", "start_frame"),
        ("start,end,phase\n00:00:00,01:30:00,Preparing\n", "MM:SS"),
        ("frame,phase\n0,0\n", "give fps"),
        ("start,end,phase,blocking\n0,5,Knotting,inefective\n", "'ineffective'"),
        ("start,end,phase\n#REF!,5,Preparing\n", "'#ref!' is not a time"),
        ("hello\n", "no header"),
    ],
)
def test_a_bad_or_ambiguous_table_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        load(tmp_path / "a.csv", text, duration_s=100)


def test_overlaps_and_labels_past_the_end_are_reported(tmp_path, caplog):
    labels = load(tmp_path / "a.csv", "start,end,phase\n0,10,Preparing\n8,30,Knotting\n", duration_s=20)
    assert spans(labels["phase"]) == [(0, 8, "Preparing"), (10, 21, "Knotting")]
    assert "row 3: 'Knotting' overlaps 'Preparing'" in caplog.text
    assert "past the recording's end" in caplog.text


def test_gaps_between_activities_are_pauses_but_unlabelled_stretches_are_not(tmp_path):
    labels = load(
        tmp_path / "a.csv", "start,end,activity\n10,20,AA1\n25,30,AB1\n30,40,?\n40,50,AA1\n500,510,AA1\n"
    )
    assert labels["effective"].at(np.array([5, 15, 22, 35, 200, 600])).tolist() == [
        "",
        "yes",
        "no",
        "",
        "",
        "",
    ]
    assert "effective" not in load(tmp_path / "a.csv", "start,end,phase,activity\n0,9,Preparing,\n")


def test_boxes_blocking_and_one_based_classes(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("start,end,phase,blocking_ineffective,x1,y1,x2,y2\n0,5,2,1,30,40,10,20\n")
    found = resolve_annotations([read_labels(path, None)], ONTOLOGY, first_label=1)
    assert spans(found.labels["phase"]) == [(0, 5, "Knotting")]
    assert spans(found.labels["blocking"]) == [(0, 5, "ineffective")]
    assert spans(found.boxes) == [(0, 5, Box(10, 20, 30, 40))]


def test_confidences_are_numbers_and_zero_is_one_of_them(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("start;end;phase;phase_confidence\n0;1;a;0\n1;2;a;0,5\n2;3;a;high\n3;4;a;?\n")
    found = resolve_annotations([read_labels(path, None)], None)
    assert spans(found.confidences["phase"]) == [(0, 1, 0.0), (1, 2, 0.5)]


def test_cholect50_takes_the_main_instrument_and_leaves_missing_frames_unlabelled(tmp_path):
    names = {
        "0": "grasper,retract,liver",
        "1": "hook,dissect,gallbladder",
        "2": "clipper,null_verb,null_target",
    }
    frames = {"1": [[0, 0], [1, 0], [2, 0]], "2": [[2, 0]], "9": [[0, 1]]}
    labels = load(
        tmp_path / "a.json",
        json.dumps({"fps": 1, "categories": {"triplet": names}, "annotations": frames}),
        ontology=None,
    )
    assert spans(labels["activity"]) == [(1, 2, names["1"]), (9, 10, names["0"])]
    assert spans(labels["effective"]) == [(1, 2, "yes"), (2, 3, "no"), (9, 10, "yes")]


def test_real_label_files_load(shared):
    folder = shared / "data" / "labels"
    studio = load(folder / "label_studio" / "test_timeline_labels_1.json", ontology=None)
    assert spans(studio["label"]) == [(0, 0.16, "Car"), (0.4, 0.6, "croquet_ball")]
    assert (
        load(folder / "m2cai16_frame_phase.txt", fps=25, ontology=None)["phase"].segments[0].label
        == "TrocarPlacement"
    )
    bypass = [load(path, ontology=None) for path in sorted((folder / "multibypass140").glob("*.json"))]
    assert all(labels["phase"] and labels["step"] for labels in bypass)
    assert bypass[0]["phase"].at(np.array([20, 60, 1424.0])).tolist() == [
        "preparation",
        "",
        "gastric_pouch_creation",
    ]


@given(
    st.integers(0, 86399),
    st.sampled_from(["{s}", "{s}.0", "{s} s", "{m}:{r:02}", "{h}:{n:02}:{r:02},00", "{m}m{r}s"]),
)
def test_every_spelling_of_a_time_reads_the_same(s, form):
    text = form.format(s=s, m=s // 60, r=s % 60, h=s // 3600, n=s // 60 % 60)
    assert TimeReader([[text]], 1).seconds(text, "s") == s


@given(st.text('startendphaseKnotting0123456789,;:. \t\n"-', max_size=60))
def test_any_text_loads_or_gets_a_message(tmp_path_factory, text):
    try:
        labels = load(tmp_path_factory.getbasetemp() / "fuzz.csv", "start,end,phase\n" + text)
        assert all(0 <= s.start_s < s.end_s for track in labels.values() for s in track)
    except InputError as error:
        assert "fuzz.csv" in str(error)


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 8), st.sampled_from("ab")), max_size=8))
def test_flattening_keeps_exactly_the_undisputed_time(rows):
    track, _ = flatten([Segment(start, start + length, label) for start, length, label in rows])
    for moment in np.arange(30) + 0.5:
        labels = {label for start, length, label in rows if start < moment < start + length}
        assert track.at(np.array([moment]))[0] == (labels.pop() if len(labels) == 1 else "")
