"""Label files as tools and people really write them."""

import datetime
import json
import re

import cv2
import numpy as np
import openpyxl
import pytest
from support import surgwf

from surgwf_ros.data.labels.formats import read_file
from surgwf_ros.data.labels.resolve import read_labels, resolve
from surgwf_ros.data.labels.tracks import Hints
from surgwf_ros.data.loading import load_dataset
from surgwf_ros.errors import InputError
from surgwf_ros.ontology import load_ontology

ONTOLOGY = load_ontology("pringle", "rlls")
RIGHT = [(0, 60, "Preparing"), (60, 90, "Knotting"), (90, 600, "Resecting")]


@pytest.fixture
def field(shared):
    return shared / "field-inputs"


def spans(track):
    return [(round(s.start_s, 3), round(min(s.end_s, 600), 3), s.label) for s in track]


def read(tmp_path, text, name="a.csv", fps=25, recording="case01.mp4", **options):
    """Read a text in which a slash ends a row, and P, K and R stand for the phases."""
    for letter, phase in zip("PKR", ("Preparing", "Knotting", "Resecting"), strict=True):
        text = re.sub(rf"\b{letter}\b", phase, text)
    (tmp_path / name).write_text(text.replace(" / ", "\n"))
    return resolve([read_labels(tmp_path / name, fps, recording)], ONTOLOGY, **options)


@pytest.mark.parametrize(
    "words",
    [
        "right.csv change-point-labels/times.csv",
        "excel-mmss-past-24/right.csv excel-mmss-past-24/saved_as.csv",
        "excel-mmss-past-24/right.csv excel-mmss-past-24/typed.xlsx",
        "right.csv headerless-frame-segments/action_continuous.txt --fps 60 --ontology pringle",
        "right.csv boris-export/aggregated.tsv",
        "right.csv boris-export/events.tsv",
        "right.csv elan-export/headerless.txt",
        "right.csv elan-export/tier_columns.txt",
        "right.csv via-csv/via.csv",
        "right.csv label-studio/box_and_timeline.json --fps 25",
        "right.csv label-studio/task_fps_24.json --fps 30",
        "right.csv label-studio/export.csv --fps 25",
    ],
)
def test_each_field_input_scores_100_on_either_side(field, capsys, words):
    right, other, *options = words.split()
    for truth, predicted in ((right, other), (other, right)):
        surgwf("score", field / truth, field / predicted, "--json", *options)
        assert json.loads(capsys.readouterr().out)["accuracy"] == 100


def test_a_sheet_of_many_cases_gives_each_recording_its_own(field):
    folder = field / "many-cases-one-sheet"

    def phases(name, recording=""):
        return spans(resolve([read_labels(folder / name, None, recording)], ONTOLOGY)["phase"])

    assert phases("all_cases.csv", "case01.mp4") == phases("right_case01.csv")
    assert phases("dashes.csv") == [(0, 60, "Preparing"), (60, 180, "Resecting")]
    with pytest.raises(InputError, match="`videoName`"):
        surgwf("score", folder / "right_case01.csv", folder / "all_cases.csv")
    with pytest.raises(InputError, match=r"none is named 'case03\.mp4'"):
        phases("all_cases.csv", "case03.mp4")


@pytest.mark.parametrize(
    "text",
    [
        "VideoID;FrameNo;Phase / 1;0;0 / 1;1500;1 / 1;2250;2 / 11;0;3",  # Cataract-101
        "seconds,phase / 0,P / 60,K / 90,R",
        "time,phase,note / 0:00,P / 1:00,K / 1:07,K,slipped / 1:30,R / 10:00,End",
        "time,duration,phase / 0,60,P / 60,30,K / 90,510,R",
        "start_frame,end,fps,phase / 0,599,10,P / 600,899,10,K / 900,5999,10,R",
        "start,end,unit,phase / 0,1,min,P / 1,1.5,min,K / 1.5,10,min,R",
        "Phase start,Phase end,Phase / 0,60,P / 60,90,K / 90,600,R",
        "#,start,end,phase / 1,0,60,P / 2,60,90,K / 3,90,600,R",
        "# start_ms end_ms phase / 0 60000 P / 60000 90000 K / 90000 600000 R",
        "time,event / 0,P start / 60,P end / 60,K start / 90,K end / 90,R start / 600,R end",
        "Pat,start,end,phase / case02,0,5,K / ,5,9,P / case01,0,60,P / ,60,90,K / ,90,600,R",
        "start,level,label / 0,phase,P / 5,activity,AA1 / 60,phase,K / 90,phase,R",
        "start,end,phase,file / 0,60,P,part1.mp4 / 60,90,K,part2.mp4 / 90,600,R,part2.mp4",
        "start,end,phase,hand / 60,90,K,left / 0,60,P,right / 90,600,R,right",
        "no,time,phase,length / 1,0,P,600 / 2,60,K,600 / 3,90,R,600",
        "time,phase,state / 0,P,on / 60,P,off / 60,K,on / 90,K,off / 90,R,on / 600,R,off",
        "Subject,Behavior,Behavior type,Start (s),Stop (s) / ,P,STATE,0,60 / ,Smoke,POINT,9,9 / "
        ",K,STATE,60,90 / ,R,STATE,90,600",
        "1 1500 P / 1501 2250 K / 2251 15000 R",
        "Time offset (s),100 / Time,Subject,Behavior,Status / 100,,P,START / 130,,Bleeding,POINT / "
        "159.999,,P,STOP / 160,,K,START / 189.999,,K,STOP / 190,,R,START / 700,,R,STOP",
        "Observation id,Time offset (s),Subject,Behavior,Start (s),Stop (s),Media file name / "
        "a,5,,P,5,65,D:\\v\\case01.mp4 / a,5,,K,65,95,D:\\v\\case01.mp4 / a,5,,R,95,605,D:\\v\\case01.mp4 / "
        "b,0,,K,0,9,D:\\v\\case02.mp4",
        '"#file:///v/case01.mp4 -- offset: 0" / Notes\tAnn\t5000\t9000\tsmoke / Phase\tAnn\t0\t60000\tP / '
        "Phase\tAnn\t60000\t90000\tK / Phase\tAnn\t90000\t600000\tR",
        '# ATTRIBUTE = {"1":{"aname":"Phase","options":{"0":"P","1":"K","2":"R"}}} / '
        "# CSV_HEADER = metadata_id,file_list,flags,temporal_coordinates,spatial_coordinates,metadata / "
        'a,v,0,"[0,60]",[],"{""1"":""0""}" / b,v,0,"[60,90]",[],"{""1"":""1""}" / '
        'c,v,0,"[90,600]",[],"{""1"":""2""}" / d,v,0,[7],"[2,1,1,5,5]","{""1"":""2""}"',
    ],
)
def test_other_files_of_the_same_kinds(tmp_path, text):
    assert spans(read(tmp_path, text)["phase"]) == RIGHT


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,phase / 0,P / 60,K / 70,K / 85,K / 600,R", "samples with gaps, or changes"),
        ("0 P / 60 K / 90 R", "seconds or frames"),
        ("10 50 P / 70 90 K", "seconds or frames"),
        ("Sekunde;Phase / 0;P / 1;P", "no header"),
        ("start,Ende,phase / 0,50,P / 60,90,K", "`Ende` seems to say when each row ends"),
        ("frame,time,phase / 0,0,P / 1,40,P / 2,80,K", "`time` is 40 but `frame` is 1"),
        ("start,end,duration_s,phase / 0,1500,60,P / 1500,2250,30,K", "do not fit `duration_s`"),
        ("time,phase,status / 0,P,START / 60,K,START / 90,K,STOP", "row 2: it starts and never stops"),
        ("start,end,phase / 00:00:00,12:30:00,P / 12:30:00,25:10:00,K", "MM:SS"),
        ("start,duration,phase / 0,1,P / 60,0.5,K / 90,8,R", "`duration` seems to have another unit"),
        ("time,phase,activity / 0,P,AA1 / 20,,AB1 / 60,K,AA1", "row 3: `phase` is empty"),
        ("frame,phase / 0,P / 1499,P / 1500,K / 2249,K", "come in pairs"),
        ("start (mm.ss),phase / 0.00,P / 1.30,K", "write it as MM:SS"),
        ("Zeit (hh:mm),Phase / 0:00,P / 1:30,K", "no header"),
        ("start,phase / 0,P / 900,K / 1.200,R", "thousands separator"),
        ("start,end,phase / 0,60,P / 60,90,3,K", "more cells than the header"),
        ('start,end,phase,note / 0,60,P,"odd / 60,90,K,', "row 2: a quote"),
        ("start,end,phase,blocking / 0,60,K,1", "blocking_effective or blocking_ineffective"),
        ("frame,Grasper,Hook / 0,0,1 / 1,2,0", "row 3: `Grasper` is '2'"),
    ],
)
def test_what_is_left_ambiguous_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("title", "one", "zero"),
    [
        ("blocking_effective", "effective", "ineffective"),
        ("Blocking (1 = ineffective)", "ineffective", "effective"),
    ],
)
def test_a_header_settles_what_blocking_numbers_mean(tmp_path, title, one, zero):
    labels = read(tmp_path, f"start,end,{title} / 0,1,1 / 1,2,0 / 2,3,yes")
    assert [segment.label for segment in labels["blocking"]] == [one, zero, one]


@pytest.mark.parametrize("label", ["1 2 3 4", "0", "6", "²"])
def test_a_bad_label_that_counts_from_one_is_named(tmp_path, label):
    with pytest.raises(InputError, match=r"row 2: unknown phase"):
        read(tmp_path, f"start,end,phase / 0,5,{label}", first_label=1)


def test_a_file_that_names_another_case_is_reported(tmp_path, caplog):
    read(tmp_path, "video,start,end,phase / Case 1,0,60,P")
    assert not caplog.text
    read(tmp_path, "video,start,end,phase / case02,0,60,P")
    assert "names the case 'case02'" in caplog.text


def test_label_studios_own_rate_is_told_from_the_videos(tmp_path):
    regions = [{"ranges": [{"start": 1, "end": 14400}], "timelinelabels": ["P"]}]
    with pytest.raises(InputError, match="default of 24 fps"):
        read(tmp_path, json.dumps([{"video": "a.mp4", "phase": regions}]), "a.json", duration_s=600)
    box = {"framesCount": 14400, "duration": 600, "sequence": []}
    labels = read(tmp_path, json.dumps([{"video": "a.mp4", "phase": regions, "box": [box]}]), "a.json")
    assert spans(labels["phase"]) == [(0, 600, "Preparing")]


def test_a_workbooks_sheets_are_cases_or_levels(tmp_path):
    book = openpyxl.Workbook()
    for name, end in (("case02", datetime.time(0, 0, 5)), ("case01", 60)):
        sheet = book.create_sheet(name)
        sheet.append(["start", "end", "phase"])
        sheet.append([0, end, "Preparing"])
    book.save(tmp_path / "a.xlsx")
    assert spans(read_labels(tmp_path / "a.xlsx", None, "case01.mp4").columns["phase"]) == RIGHT[:1]
    with pytest.raises(InputError, match="several cases in its sheets"):
        read_file(tmp_path / "a.xlsx", Hints())
    book["case02"]["C1"] = "step"
    book.save(tmp_path / "a.xlsx")
    assert read_file(tmp_path / "a.xlsx", Hints()).columns.keys() == {"phase", "step"}


def test_autolaparos_frames_count_from_one(tmp_path):
    labels = read(tmp_path, "Frame\tPhase / 0001\t1 / 0002\t1 / 0003\t2", fps=1, first_label=1)
    assert spans(labels["phase"]) == [(0, 2, "Preparing"), (2, 3, "Knotting")]


@pytest.mark.parametrize("first_picture", [0, 1])
@pytest.mark.parametrize("first_row", [0, 1])
def test_each_picture_of_a_folder_gets_its_own_row(tmp_path, first_picture, first_row):
    (tmp_path / "frames").mkdir()
    phases = ["Preparing", "Preparing", "Knotting", "Resecting"]
    for number in range(4):
        cv2.imwrite(str(tmp_path / f"frames/{number + first_picture}.png"), np.zeros((8, 8, 3), np.uint8))
    (tmp_path / "a.txt").write_text("".join(f"{n} {phase}\n" for n, phase in enumerate(phases, first_row)))
    (tmp_path / "dataset.yaml").write_text(
        "ontology: pringle\ncases: [{id: a, recording: frames, labels: a.txt, fps: 1}]"
    )
    (case,) = load_dataset(tmp_path).cases
    times = np.array([frame.time_s for frame in case.open().frames()])
    assert case.labels["phase"].at(times).tolist() == phases
