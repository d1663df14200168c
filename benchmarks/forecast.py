"""Score the forecast on Cholec80. FOLDER has timelines.csv (video,start,end,phase) for all 80 videos.

python -m benchmarks.forecast tune FOLDER    # true phases; each of videos 1-40 left out in turn
python -m benchmarks.forecast labels FOLDER  # true phases; trained on 1-40, scored on 41-80
python -m benchmarks.forecast video FOLDER   # also 1/ … 5/ and annotation/video_N.csv; each left out in turn
"""

import argparse
import csv
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.accuracy import PHASES, find_videos, folds
from benchmarks.common import EncoderMemory, print_table
from surgwf_ros.case.workflow import Label
from surgwf_ros.data.dataset import CaseEntry, UnrecordedCase
from surgwf_ros.data.labels.tracks import Track
from surgwf_ros.evaluation.evaluate import evaluate
from surgwf_ros.evaluation.forecast_scores import Scores, mean_scores, score_forecasts
from surgwf_ros.inference.forecast import Forecaster
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.ontology import Ontology
from surgwf_ros.outputs.forecast_trace import ForecastTrace
from surgwf_ros.runtimes.backends import Backend
from surgwf_ros.training.forecast import fit_forecast
from surgwf_ros.training.plan import Job
from surgwf_ros.training.presets import load_preset
from surgwf_ros.training.train import Training

ONTOLOGY = Ontology.model_validate({"phases": PHASES.split()})
TRAINING_VIDEOS = 40
STEP_S = 5.0
RESTART_EVERY_S = 300.0
Split = tuple[Sequence[Track[str]], Track[str]]  # The timelines to learn from, and the one to score.


def read_timelines(folder: Path) -> list[Track[str]]:
    tracks: dict[str, Track[str]] = defaultdict(Track)
    with (folder / "timelines.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            tracks[row["video"]].add(float(row["start"]), float(row["end"]), row["phase"])
    return [tracks[name] for name in sorted(tracks)]


def sample_times(truth: Track[str], step_s: float = STEP_S) -> np.ndarray:
    return np.arange(truth.segments[0].start_s, truth.segments[-1].end_s, step_s)


def from_true_phases(
    training: Sequence[Track[str]],
    truth: Track[str],
    *,
    restart_every_s: float = np.inf,
    step_s: float = STEP_S,
) -> Scores:
    statistics = fit_forecast(training, ONTOLOGY)
    names = ONTOLOGY.names("phase")
    certain = np.eye(len(names))
    trace = ForecastTrace()
    times_s = sample_times(truth, step_s)
    started_s = -np.inf  # So the first frame starts a forecaster.
    for time_s, name in zip(times_s.tolist(), truth.at(times_s), strict=True):
        if time_s - started_s >= restart_every_s:
            forecaster = Forecaster(ONTOLOGY, statistics)
            started_s = time_s
        index = names.index(name)
        trace.add(time_s, forecaster.update(time_s, Label(index, name, 1.0), certain[index]))
    return score_forecasts(trace.points, truth)


def baselines(training: Sequence[Track[str]], truth: Track[str]) -> tuple[Scores, Scores]:
    """Score the median length less the time elapsed, and the median time left in each phase."""
    left_by_phase = defaultdict(list)
    for track in training:
        for start_s, end_s, name, _ in track:
            left_by_phase[name].append(track.segments[-1].end_s - np.arange(start_s, end_s, STEP_S))
    medians_s = {name: np.median(np.concatenate(parts)) for name, parts in left_by_phase.items()}
    times_s = sample_times(truth)
    left_s = truth.segments[-1].end_s - times_s
    by_length_s = np.maximum(np.median([track.segments[-1].end_s for track in training]) - times_s, 0)
    by_phase_s = np.array([medians_s[name] for name in truth.at(times_s)])
    return (
        {"case_left_error_min": np.abs(by_length_s - left_s).mean() / 60},
        {"case_left_error_min": np.abs(by_phase_s - left_s).mean() / 60},
    )


def label_rows(splits: Iterable[Split]) -> dict[str, list[Scores]]:
    rows: dict[str, list[Scores]] = defaultdict(list)
    for training, truth in splits:
        rows["true phases"].append(from_true_phases(training, truth))
        rows["… restarted every 5 min"].append(
            from_true_phases(training, truth, restart_every_s=RESTART_EVERY_S)
        )
        rows["… from 10 timelines"].append(from_true_phases(training[:10], truth))
        by_length, by_phase = baselines(training, truth)
        rows["median length less time elapsed"].append(by_length)
        rows["median for the true phase"].append(by_phase)
    return rows


def video_rows(folder: Path, training: Sequence[Track[str]]) -> dict[str, list[Scores]]:
    """Train on four videos and on the timelines of videos 6-40, and run the live pipeline on the fifth."""
    rows: dict[str, list[Scores]] = defaultdict(list)
    memory = EncoderMemory()
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "bundle")
        datasets = list(folds("cholec80", find_videos("cholec80", folder), None, Path(scratch)))
        entries = [
            CaseEntry(id=f"video{number:02}", labels=(Path("timelines.csv"),))
            for number in range(len(datasets) + 1, TRAINING_VIDEOS + 1)
        ]
        unrecorded = [UnrecordedCase(entry, folder, ONTOLOGY) for entry in entries]
        for index, recorded in enumerate(datasets):
            dataset = replace(recorded, unrecorded=unrecorded)
            Training(Job(dataset, load_preset("default"), out, Backend.choose(offline=True))).run()
            pipeline = memory.attach(Pipeline(Options(model=str(out))).load())
            metrics = evaluate(pipeline, dataset, Path(scratch, f"scores-{index}"))
            print(f"<!-- {metrics['forecast']['cases']} accuracy {metrics['accuracy']:.1f} -->", flush=True)
            rows["video"].append(metrics["forecast"]["mean"])
    for title, cases in label_rows(islice(left_out_in_turn(training), len(datasets))).items():
        rows[title] = cases
    return rows


def left_out_in_turn(timelines: Sequence[Track[str]]) -> Iterator[Split]:
    for index, truth in enumerate(timelines):
        yield [*timelines[:index], *timelines[index + 1 :]], truth


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("name", choices=("tune", "labels", "video"))
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    timelines = read_timelines(arguments.folder)
    training = timelines[:TRAINING_VIDEOS]
    if arguments.name == "tune":
        rows = label_rows(left_out_in_turn(training))
    elif arguments.name == "video":
        rows = video_rows(arguments.folder.absolute(), training)
    else:
        rows = label_rows((training, truth) for truth in timelines[TRAINING_VIDEOS:])
    means = {title: mean_scores(cases) for title, cases in rows.items()}
    columns = list(next(iter(means.values())))
    print_table(
        ["input", *columns],
        (
            [title, *(f"{row[name]:.2f}" if name in row else "" for name in columns)]
            for title, row in means.items()
        ),
    )


if __name__ == "__main__":
    main()
