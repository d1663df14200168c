import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics
from support import ROOT, surgwf

from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.alignment import Aligned
from surgwf_ros.evaluation.predictions import read_results
from surgwf_ros.evaluation.scores import edit_score, per_class
from surgwf_ros.ontology import LEVELS
from surgwf_ros.outputs.csv_tables import read_timeline_rows, timeline_writer
from surgwf_ros.outputs.rows import RowLabel

HEADLINE = ("accuracy", "jaccard", "edit", "f1_10", "f1_25", "f1_50")


@pytest.fixture
def score(capsys, tmp_path):
    def score(truth, predicted, *options):
        for name, side in (("truth.csv", truth), ("predicted.csv", predicted)):
            if isinstance(side, str):
                (tmp_path / name).write_text(side)
        paths = [
            tmp_path / name if isinstance(side, str) else side
            for name, side in (("truth.csv", truth), ("predicted.csv", predicted))
        ]
        surgwf("score", *paths, "--json", *options)
        return json.loads(capsys.readouterr().out)

    return score


def test_published_predictions_get_their_published_scores(score, shared):
    folder = shared / "data" / "scores"
    salads = score(folder / "salads" / "truth", folder / "salads" / "predicted", "--background", 0)
    found = [salads[name] for name in ("accuracy", "edit", "f1_10", "f1_25", "f1_50")]
    assert found == pytest.approx([59.29, 43.14, 52.24, 47.63, 37.43], abs=0.05)
    assert score(folder / "cholec80" / "truth", folder / "cholec80" / "predicted")[
        "accuracy"
    ] == pytest.approx(86.94, abs=0.05)


@pytest.mark.parametrize("fps", [1, 5, 25])
def test_a_worked_case_scores_the_same_at_any_frame_rate(score, fps):
    predicted = "frame,phase\n" + "".join(f"{n},{'aaaaaabb?c'[n // fps]}\n" for n in range(10 * fps))
    found = score("start,end,phase\n0,4,A\n4,10,B\n", predicted, "--fps", fps)
    # C is only predicted and scores 0. No class that is absent from both sides counts.
    assert [found[name] for name in HEADLINE] == pytest.approx(
        [60, 100 * (4 / 6 + 2 / 6 + 0) / 3, 200 / 3, 80, 80, 40]
    )
    assert (found["no_answer"], found["transition_delay_s"]) == pytest.approx((10, 2))


def test_calibration_error_is_the_gap_between_confidence_and_accuracy(score):
    found = score("start,end,phase\n0,4,a\n", "start,end,phase,phase_confidence\n0,3,a,0.95\n3,4,b,0.95\n")
    assert found["calibration_error"] == pytest.approx(0.2)


def test_the_papers_tables_follow_their_definitions(score):
    truth = "start,end,phase,activity,blocking\n0,6,Preparing,AA1,\n6,10,Knotting,idle,ineffective\n"
    found = score(
        truth,
        "start,end,phase,activity,blocking\n0,3,Preparing,AB1,\n3,8,Preparing,AA1,\n8,10,Knotting,idle,ineffective\n",
    )
    papers = {
        name: {tuple(row[:-1]) if name == "pmnet_table_2" else row[0]: row for row in table["rows"]}
        for name, table in found["papers"].items()
    }
    assert papers["pmnet_table_3"]["Jaccard"] == ["Jaccard", 75, 50]
    assert papers["pmnet_table_2"]["Blocking Effectiveness Detection", "Recall"][-1] == 50
    assert [
        papers[name]["Activity"][1]
        for name in ("rlls_table_3", "rlls_table_4", "rlls_table_4_predicted_gate")
    ] == [0.5, 0.5, 0.38]
    assert papers["rlls_table_5"]["AA1"] == ["AA1", 1.0, 0.5, 0.67, 6]
    assert [found["levels"][part]["mean"]["accuracy"] for part in ("instrument", "verb", "target")] == [
        50,
        100,
        100,
    ]


def test_class_scores_are_scikit_learns():
    random = np.random.default_rng(0)
    truth = random.choice(np.array(["a", "b", "c"], object), 50)
    predicted = random.choice(np.array(["", "a", "b", "d"], object), 50)
    weights = random.random(50)
    found = per_class(Aligned(weights.cumsum(), weights, truth, predicted, weights))
    options = {"labels": list("abcd"), "average": None, "sample_weight": weights, "zero_division": 0}
    for name in ("precision", "recall", "f1", "jaccard"):
        expected = 100 * getattr(metrics, f"{name}_score")(truth, predicted, **options)
        assert [found[label][name] for label in "abcd"] == pytest.approx(expected)


def test_edit_score_is_levenshtein():
    assert edit_score("kitten", list("sitting")) == pytest.approx(100 * (1 - 3 / 7))


@pytest.mark.parametrize(
    ("predicted", "cause"), [("frame,phase\n0,a\n", "--fps"), ("start,end,phase\n0,4,1\n", "--ontology")]
)
def test_sides_that_cannot_be_compared_are_refused(score, predicted, cause):
    with pytest.raises(InputError, match=cause):
        score("start,end,phase\n0,4,a\n", predicted)


def test_a_folder_that_mixes_frames_and_seconds_is_refused(score, tmp_path):
    (tmp_path / "cases").mkdir()
    (tmp_path / "cases" / "1.csv").write_text("frame,phase\n0,a\n1,a\n2,b\n")
    assert score(tmp_path / "cases", tmp_path / "cases")["delay_unit"] == "frames"
    (tmp_path / "cases" / "2.csv").write_text("start,end,phase\n0,4,a\n")
    with pytest.raises(InputError, match="1 counts frames but 2 seconds"):
        score(tmp_path / "cases", tmp_path / "cases")


def test_a_name_that_was_guarded_as_a_formula_reads_back_as_it_was(tmp_path):
    row = next(read_timeline_rows(ROOT / "test" / "outputs" / "timeline-v1.csv"))
    names = dict(zip(LEVELS, ("-/+ clip", "=cut", "'tis", "@liver"), strict=True))
    with timeline_writer(tmp_path / "timeline.csv") as write:
        write(replace(row, labels={level: RowLabel(name, 0, 1.0) for level, name in names.items()}))
    assert "'=cut" in (tmp_path / "timeline.csv").read_text()
    tracks = read_results(tmp_path / "timeline.csv").tracks
    assert {level: tracks[level].segments[0].label for level in LEVELS} == names


def test_frames_are_not_scored_as_seconds_but_a_short_prediction_is_scored(score):
    truth = "start,end,phase\n0,60,a\n60,100,b\n"
    with pytest.raises(InputError, match="start_frame"):
        score(truth, "start,end,phase\n0,1500,a\n1500,2500,b\n", "--fps", 25)
    assert score(truth, "start,end,phase\n0,10,a\n")["accuracy"] == 10


@pytest.mark.parametrize("rows", ["1,a\n2,a\n3,b\n4,b\n", "1,a\n2,b\n3,b\n"], ids=["from 1", "no frame 0"])
def test_frames_from_one_are_told_from_a_missing_first_frame(score, rows):
    found = score("frame,phase\n0,a\n1,a\n2,b\n3,b\n", "frame,phase\n" + rows)
    assert found["accuracy"] + found["no_answer"] == 100
