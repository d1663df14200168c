"""labels.csv as a draft: it is not taken for the truth unasked, and corrections to it are not lost."""

import csv
import json
import shutil

import numpy as np
import openpyxl
import pytest
import yaml
from support import read_csv, surgwf, write_excerpt

from surgwf_ros.data.labels.resolve import read_labels
from surgwf_ros.data.labels.tracks import Segment, Track
from surgwf_ros.data.loading import load_dataset
from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.label_next import rank_recordings
from surgwf_ros.inference.hindsight import Estimate
from surgwf_ros.outputs.cases_table import CaseSummary
from surgwf_ros.outputs.doubts import TimedEstimate, stretches_to_check
from surgwf_ros.outputs.hindsight import Draft, write_draft


@pytest.fixture(scope="module")
def videos(loaded, camera, tmp_path_factory):
    """One recording well within a phase, and one of a change."""
    folder = tmp_path_factory.mktemp("videos")
    starts = {"steady": 5, "change": camera.script.cycles[0].start_s - 6}
    return [write_excerpt(folder, name, camera, start_s, 12, fps=2) for name, start_s in starts.items()]


@pytest.fixture(scope="module")
def analysed(videos, tmp_path_factory):
    out = tmp_path_factory.mktemp("analysed")
    surgwf("analyze", *videos, "--out", out)
    return out


@pytest.fixture
def out(analysed, tmp_path):
    return shutil.copytree(analysed, tmp_path / "out")


def write_dataset(folder, *cases):
    cases = [
        {"id": f"c{n}"} | {key: str(value) for key, value in case.items()} for n, case in enumerate(cases)
    ]
    (folder / "dataset.yaml").write_text(yaml.safe_dump({"ontology": ["pringle", "rlls"], "cases": cases}))
    return folder / "dataset.yaml"


def save(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        table = csv.DictWriter(file, rows[0], **dialect)
        table.writeheader()
        table.writerows(rows)
    return path


def doubtful_draft(doubts):
    """Preparing and then Knotting, with a frame a second."""
    starts = np.arange(len(doubts), dtype=float)
    half = len(doubts) // 2
    labels = np.where(starts < half, "Preparing", "Knotting")
    estimate = Estimate(labels, np.array(doubts), np.full(len(doubts), "Resecting"))
    estimates = {"phase": TimedEstimate(starts, starts + 1, estimate)}
    tracks = {"phase": Track([Segment(0, half, "Preparing"), Segment(half, len(doubts), "Knotting")])}
    return Draft(tracks, estimates, stretches_to_check(estimates, tracks, len(doubts)))


def test_the_stretches_are_ranked_and_stand_in_their_rows(loaded, tmp_path):
    doubts = np.zeros(200)
    doubts[10:14] = doubts[20:22] = doubts[65:95] = doubts[45:46] = doubts[150:160] = 0.4
    write_draft(tmp_path / "labels.csv", doubtful_draft(doubts), loaded.models.ontology)
    first, second = read_csv(tmp_path / "labels.csv")
    assert (first["doubt"], second["doubt"]) == ("0.148", "0.040")
    assert second["check"] == "(2) 2:30 to 3:00: the phase Knotting could be Resecting"
    notes = read_labels(tmp_path / "labels.csv", None).to_check
    assert [note[:16] for note in notes] == ["(1) 1:00 to 2:00", "(2) 2:30 to 3:00", "(3) 0:00 to 0:30"]


def test_the_report_lists_the_same_stretches(analysed):
    notes = read_labels(analysed / "change" / "labels.csv", None).to_check
    page = (analysed / "change" / "report.html").read_text()
    assert notes
    assert all(note.split(": ")[1] in page for note in notes)


def test_the_mark_survives_a_spreadsheet_and_goes_only_with_its_last_row(analysed, tmp_path):
    rows = read_csv(analysed / "change" / "labels.csv")
    book = openpyxl.Workbook()
    for cells in (list(rows[0]), *(list(row.values()) for row in rows)):
        book.active.append(cells)
    book.save(tmp_path / "a.xlsx")
    renamed = [{key.replace("source", "Quelle"): cell.upper() for key, cell in row.items()} for row in rows]
    checked = [row | {"source": "checked"} for row in rows]
    without = [{key: cell for key, cell in row.items() if key != "source"} for row in rows]
    assert read_labels(tmp_path / "a.xlsx", None).draft
    assert "`Quelle`" in read_labels(save(tmp_path / "a.csv", renamed, delimiter=";"), None).draft
    assert "in 1 of its" in read_labels(save(tmp_path / "a.csv", [*checked[:-1], rows[-1]]), None).draft
    for reviewed in (checked, without):
        assert not read_labels(save(tmp_path / "a.csv", reviewed), None).draft


def test_a_timeline_is_a_draft_too(analysed, tmp_path):
    rows = read_csv(analysed / "change" / "timeline.csv")
    assert (
        "delete the column `cumulative_s`"
        in read_labels(save(tmp_path / "a.csv", rows, delimiter=";"), None).draft
    )
    reviewed = [{key: cell for key, cell in row.items() if key != "cumulative_s"} for row in rows]
    assert not read_labels(save(tmp_path / "a.csv", reviewed), None).draft


@pytest.mark.parametrize("command", ["train", "evaluate", "calibrate", "fit-forecast"])
def test_no_command_takes_a_draft_for_the_truth_unasked(command, analysed, videos, loaded, tmp_path):
    split = "test" if command == "evaluate" else "val"
    cases = [{"recording": v, "labels": analysed / v.stem / "labels.csv", "split": split} for v in videos]
    model = [] if command == "train" else ["--model", loaded.models.bundles[0].folder]
    with pytest.raises(InputError, match=r"case c0: .* delete the column `source`, or pass --allow-drafts"):
        surgwf(command, write_dataset(tmp_path, *cases), "--out", tmp_path / "new", *model)


def test_a_draft_with_no_recording_is_refused_too(analysed, tmp_path):
    dataset = write_dataset(tmp_path, {"labels": analysed / "change" / "labels.csv"})
    with pytest.raises(InputError, match="--allow-drafts"):
        surgwf("train", dataset, "--out", tmp_path / "new")
    assert load_dataset(dataset, allow_drafts=True).unrecorded[0].labels["phase"]


def test_whatever_takes_a_draft_for_the_truth_says_so(analysed, videos, loaded, tmp_path, capsys):
    draft = analysed / "change" / "labels.csv"
    dataset = write_dataset(tmp_path, {"recording": videos[1], "labels": draft, "split": "test"})
    surgwf(
        "evaluate",
        dataset,
        "--model",
        loaded.models.bundles[0].folder,
        "--out",
        tmp_path / "a",
        "--allow-drafts",
    )
    metrics = json.loads((tmp_path / "a" / "metrics.json").read_text())
    assert (metrics["model_labelled_truth"], metrics["hindsight"]["phase"]["mean"]["accuracy"]) == (
        ["c0"],
        100,
    )
    surgwf("analyze", videos[1], "--labels", draft, "--out", tmp_path / "b")
    for folder in "ab":
        assert "The truth here is an unreviewed" in (tmp_path / folder / "report.html").read_text()
    surgwf("check", dataset, "--labels-only")
    assert "(model-labelled draft)" in capsys.readouterr().out
    truth = videos[1].with_suffix(".csv")
    for pair, named in (((draft, truth), ["labels"]), ((truth, draft), [])):
        surgwf("score", *pair, "--json")
        assert json.loads(capsys.readouterr().out)["model_labelled_truth"] == named


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace(b"Knotting", b"Releasing"),
        lambda text: text[: text.rindex(b"\n", 0, -1) + 1],
        lambda text: b"start,end,phase\n0,12,Knotting\n",
    ],
)
def test_corrections_outlive_overwriting(edit, out, videos):
    draft = out / "change" / "labels.csv"
    draft.write_bytes(edit(draft.read_bytes()))
    before = {path: path.read_bytes() for path in draft.parent.iterdir()}
    with pytest.raises(InputError, match="has been edited"):
        surgwf("analyze", videos[0], "--out", draft.parent, "--overwrite")
    assert {path: path.read_bytes() for path in draft.parent.iterdir()} == before


def test_corrections_outlive_an_archives_runs(out, videos):
    draft = out / "change" / "labels.csv"
    corrected = save(draft, read_csv(draft), delimiter=";").read_bytes()
    with pytest.raises(InputError, match="1 of 2 recordings failed"):
        surgwf("analyze", *videos, "--out", out, "--overwrite")
    surgwf("analyze", *videos, "--out", out)
    ranks = [(row["rank"], row["case"]) for row in read_csv(out / "label_next.csv")]
    assert ranks == [("1", "steady"), ("", "change")]
    (draft.parent / "report.html").unlink()  # As if the run had been killed there.
    with pytest.raises(InputError, match="1 of 2 recordings failed"):
        surgwf("analyze", *videos, "--out", out)
    assert draft.read_bytes() == corrected


def test_the_most_doubted_or_unfamiliar_share_is_labelled_next(loaded, tmp_path):
    cases = {  # Each one's doubts, and its seconds that are unfamiliar and unusable.
        "sure": ([0.0] * 100, 0, 0),
        "long": ([0.1] * 1000, 0, 0),
        "short": ([0.1] * 50 + [0.5] * 50, 0, 0),
        "new camera": ([0.0] * 20, 80, 0),
        "dark": ([0.9] * 20, 0, 80),
    }
    summaries = []
    for name, (doubts, unfamiliar_s, unusable_s) in cases.items():
        (tmp_path / name).mkdir()
        write_draft(tmp_path / name / "labels.csv", doubtful_draft(doubts), loaded.models.ontology)
        duration_s = len(doubts) + unfamiliar_s + unusable_s
        summaries.append(
            CaseSummary(
                name,
                str(tmp_path / name),
                duration_s=duration_s,
                answered_s=len(doubts),
                unfamiliar_s=unfamiliar_s,
            )
        )
    ranking = rank_recordings(summaries, tmp_path, loaded.models)
    assert [one.summary.case for one in ranking] == ["new camera", "short", "long", "sure", "dark"]
    assert [one.doubt for one in ranking] == pytest.approx([0.8, 0.3, 0.1, 0, None])
    assert "80% of it is unlike the training cases" in ranking[0].why
    assert ranking[1].why == "the draft's doubt is 0.30, and highest in the phase Knotting"
