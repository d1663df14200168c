import json
import signal
import subprocess
import time
from dataclasses import replace

import av
import pytest
from support import SURGWF, read_csv, surgwf, write_bag

from surgwf_ros.data.labels.tracks import Segment, Track
from surgwf_ros.data.recordings.open import open_recording
from surgwf_ros.errors import InputError
from surgwf_ros.outputs.csv_tables import read_timeline_rows
from surgwf_ros.outputs.cut import bridged_activities
from surgwf_ros.outputs.timeline import Timeline
from surgwf_ros.pringle.blocking import Blocking


@pytest.fixture(scope="module")
def analysed(loaded, clip, tmp_path_factory):
    out = tmp_path_factory.mktemp("analysed")
    surgwf(
        "analyze", clip, "--out", out, "--device", "cpu", "--bag", "--overlay", "--cut", "--clamp-limit-s", 10
    )
    return out


def test_the_timeline_has_the_contracts_columns(analysed):
    rows = read_csv(analysed / "timeline.csv")
    assert ",".join(rows[0]).startswith("time_s,status,phase,step,task,activity,effective,clamp,blocking,")
    assert (len(rows), rows[0]["time_s"], rows[0]["status"], rows[-1]["clamp"]) == (
        200,
        "0.000",
        "ok",
        "closed",
    )
    assert "clamp_time_exceeded" in [row["kind"] for row in read_csv(analysed / "alerts.csv")]
    assert "data:image" not in (analysed / "report.html").read_text()


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_bag_gives_the_videos_timeline(analysed, clip, tmp_path, storage):
    bag = write_bag(tmp_path / "bag", open_recording(clip).pictures(30), storage=storage)
    surgwf("analyze", bag, "--out", tmp_path, "--device", "cpu", "--rate", 5)
    assert read_csv(tmp_path / "timeline.csv") == read_csv(analysed / "timeline.csv")


def test_the_written_bag_scores_as_the_timeline_does(analysed, clip, capsys):
    found = []
    for predicted in (analysed, analysed / "workflow_bag"):
        capsys.readouterr()
        surgwf("score", clip.with_suffix(".csv"), predicted, "--json", "--clamp-limit-s", 10)
        found.append(json.loads(capsys.readouterr().out))
    assert found[0] == found[1]
    assert found[0]["alerts"]["kinds"]["clamp_time_exceeded"]["detection_rate"] == 100


def test_the_overlay_and_the_cut_are_videos(analysed):
    with av.open(analysed / "overlay.mp4") as overlay, av.open(analysed / "effective.mp4") as cut:
        assert overlay.streams.video[0].frames == 200
        effective = [row for row in read_csv(analysed / "timeline.csv") if row["activity"]]
        assert cut.streams.video[0].frames == pytest.approx(len(effective), abs=10)
        first = next(row for row in read_csv(analysed / "labels.csv") if row["activity"])
        assert cut.chapters()[0]["metadata"]["title"] == first["task"]
        assert "hindsight" in cut.metadata["title"]


def test_hindsight_is_a_label_file_that_dates_a_change_better_than_live(analysed, clip, capsys):
    assert ",".join(read_csv(analysed / "labels.csv")[0]).startswith(
        "start,end,phase,step,task,activity,effective,"
    )
    assert "<span>hindsight</span>" in (analysed / "report.html").read_text()
    accuracies = []
    for predicted in ("timeline.csv", "labels.csv"):
        capsys.readouterr()
        surgwf("score", clip.with_suffix(".csv"), analysed / predicted, "--json")
        accuracies.append(json.loads(capsys.readouterr().out)["accuracy"])
    assert accuracies[1] > accuracies[0]


def test_the_truth_is_never_replaced_by_the_models_labels(analysed, clip):
    with pytest.raises(InputError, match="would replace"):
        surgwf("analyze", clip, "--out", analysed, "--overwrite", "--labels", analysed / "labels.csv")


@pytest.mark.parametrize(("first", "kept"), [("effective", "unknown"), ("ineffective", "ineffective")])
def test_a_cycle_keeps_no_withdrawn_reassurance(analysed, first, kept):
    *_, last = read_timeline_rows(analysed / "timeline.csv")
    timeline = Timeline()
    for time_s, blocking in ((40, Blocking[first.upper()]), (41, Blocking.UNKNOWN)):
        timeline.add(replace(last, time_s=time_s, blocking=blocking))
    assert [span.blocking for span in timeline.cycles.values()] == [kept]


def test_only_short_pauses_in_one_activity_are_bridged():
    track = Track([Segment(0, 5, "a"), Segment(14, 20, "a"), Segment(31, 40, "a"), Segment(42, 50, "b")])
    assert [s[:2] for s in bridged_activities({"activity": track})] == [
        (0, 20),
        (31, 40),
        (42, 50),
    ]


def test_earlier_results_are_not_overwritten_unasked(analysed, clip):
    with pytest.raises(InputError, match="--overwrite"):
        surgwf("analyze", clip, "--out", analysed)


def test_an_interrupted_run_keeps_its_rows_marked_partial(clip, tmp_path):
    process = subprocess.Popen(
        [*SURGWF, "analyze", clip, "--out", tmp_path, "--device", "torch"], stderr=subprocess.PIPE, text=True
    )
    partial = tmp_path / "timeline.partial.csv"
    while process.poll() is None and not (partial.exists() and partial.stat().st_size > 1500):
        time.sleep(0.02)
    process.send_signal(signal.SIGTERM)
    assert "Traceback" not in process.communicate(timeout=30)[1]
    assert (process.returncode, (tmp_path / "timeline.csv").exists()) == (130, False)
    assert read_csv(partial)[-1]["status"] == "ok"
