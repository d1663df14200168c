"""A forecast from label files with no recording, through to its scores and its chart."""

import json

import numpy as np
import pytest
import yaml
from support import surgwf

from benchmarks.forecast import TRAINING_VIDEOS, from_true_phases, read_timelines
from surgwf_ros.bundles.bundle import load_bundle
from surgwf_ros.case.forecast import Forecast, Future, TimeLeft
from surgwf_ros.data.labels.tracks import Segment, Track
from surgwf_ros.data.loading import load_dataset
from surgwf_ros.data.timelines import training_timelines
from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.forecast_scores import has_timeline, mean_scores, score_forecasts
from surgwf_ros.inference.forecast import VISITS
from surgwf_ros.outputs.forecast_trace import ForecastPoint, ForecastTrace

HEADER = "video,start,end,phase\n"


def write_dataset(folder, count, *more):
    rows = "".join(
        f"op{n},0,{20 + n},Preparing\nop{n},{20 + n},{40 + n},Knotting\nop{n},{40 + n},{200 + n},Resecting\n"
        for n in range(count)
    )
    (folder / "all.csv").write_text(HEADER + rows)
    cases = [{"id": f"op{n}", "labels": "all.csv"} for n in range(count)]
    (folder / "dataset.yaml").write_text(
        yaml.safe_dump({"ontology": ["pringle", "rlls"], "cases": [*cases, *more]})
    )
    return folder / "dataset.yaml"


def test_label_files_alone_give_a_forecast_that_evaluate_scores_and_draws(tmp_path, clip, loaded):
    scored = {"id": "clip", "recording": str(clip), "labels": str(clip.with_suffix(".csv")), "split": "test"}
    dataset = write_dataset(tmp_path, 10, scored)
    surgwf("fit-forecast", dataset, "--model", "demo", "--out", tmp_path / "bundle")
    bundle = load_bundle(tmp_path / "bundle")
    assert bundle.statistics[VISITS][-3:].tolist() == [[9, 0, 29], [9, 1, 20], [9, 2, 160]]
    assert bundle.manifest.sha256["heads"] == load_bundle().manifest.sha256["heads"]

    surgwf(
        "evaluate",
        dataset,
        "--model",
        bundle.folder,
        "--out",
        tmp_path / "out",
        "--rate",
        0.5,
        "--device",
        "cpu",
    )
    scores = json.loads((tmp_path / "out" / "metrics.json").read_text())["forecast"]
    assert (scores["level"], scores["mean"]["known"]) == ("phase", 100)
    assert scores["mean"]["case_left_error_min"] == pytest.approx(2.7, abs=0.4)  # The clip ends early.
    report = (tmp_path / "out" / "report.html").read_text()
    assert "Forecast: time left in this phase" in report
    assert "End of the operation" in report

    learned = load_dataset(dataset).unrecorded[3].labels
    assert has_timeline(bundle, learned)
    learned["phase"].add(203, 260, "Resecting")
    assert not has_timeline(bundle, learned)


@pytest.mark.parametrize(
    ("text", "entry", "message"),
    [
        (
            "start,end,phase\n0,9,Preparing\n",
            {"split": "test"},
            "needs a `recording` to be in the test split",
        ),
        ("start,end,phase\n0,9,Preparing\n", {"id": "op1"}, "share the id"),
        ("start,end,phase\n0,9,Preparing\n", {"labels": "gone.csv"}, "does not exist"),
        ("start,end,phase\n0,9,Preparing\n", {"labels": "all.csv"}, "none is named 'extra'"),
        ("start,phase\n0,Preparing\n500,Knotting\n", {}, "its last label needs an end"),
        ("start_s,end_s,phase\n0,3600000,Preparing\n", {}, "check the unit of time"),
        (
            "start,end,phase\n0,9,Preparing\n",
            {},
            "gives the phase of 4 train or val cases, and a forecast needs 10",
        ),
    ],
)
def test_a_bad_timeline_is_refused(tmp_path, text, entry, message):
    (tmp_path / "extra.csv").write_text(text)
    dataset = write_dataset(tmp_path, 3, {"id": "extra", "labels": "extra.csv"} | entry)
    with pytest.raises(InputError, match=message):
        surgwf("fit-forecast", dataset, "--model", "demo", "--out", tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()


def test_a_case_that_is_mostly_unlabelled_is_left_out(tmp_path, caplog):
    (tmp_path / "extra.csv").write_text("start,end,phase\n0,100,Preparing\n900,1000,Resecting\n")
    dataset = load_dataset(write_dataset(tmp_path, 2, {"id": "extra", "labels": "extra.csv"}))
    assert len(training_timelines(dataset, "phase")) == 2
    assert "case extra is left out" in caplog.text


def test_scores_of_a_worked_example():
    truth = Track([Segment(0, 100, "a"), Segment(120, 600, "b")])  # The pause counts as part of `a`.
    points = [
        ForecastPoint(0, TimeLeft(60, 120, 180), TimeLeft(400, 480, 520), "b"),
        ForecastPoint(110),
        ForecastPoint(300, TimeLeft(120, 240, 360), TimeLeft(120, 240, 360), "a"),
        ForecastPoint(700, TimeLeft(1, 2, 3), TimeLeft(1, 2, 3)),
    ]
    assert score_forecasts(points, truth) == pytest.approx(
        {
            "known": 200 / 3,
            "case_left_error_min": 1.5,
            "case_left_coverage": 50,
            "case_left_width_min": 3,
            "current_left_error_min": 0.5,
            "current_left_coverage": 100,
            "current_left_width_min": 3,
            "next_accuracy": 50,
        }
    )


def test_a_long_trace_stays_small_and_even():
    left = TimeLeft(1, 2, 3)
    forecast = Forecast("phase", ("a",), (1.0,), 0.0, True, Future((0.0,), 1.0, left, left))
    trace = ForecastTrace()
    for time_s in np.arange(0, 10_000, 0.5):
        trace.add(time_s, forecast)
    assert [point.time_s for point in trace.points] == list(range(0, 10_000, 4))


def test_the_intervals_hold_on_real_operations(shared):
    timelines = read_timelines(shared / "data" / "cholec80")[:TRAINING_VIDEOS]
    scores = mean_scores(
        [
            from_true_phases(timelines[:index] + timelines[index + 1 :], truth, step_s=30)
            for index, truth in enumerate(timelines)
        ]
    )
    assert scores["case_left_error_min"] < 6.85  # The median for the phase gives 6.9.
    assert 75 < scores["case_left_coverage"] < 85
    assert 75 < scores["current_left_coverage"] < 85
