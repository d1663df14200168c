"""Measure whether a draft's doubts follow its real errors.

python -m benchmarks.labelling FOLDER    # Cholec80, laid out as for benchmarks.accuracy

A model learns from each pair of videos, as a lab's first model would, and drafts all the others.
"""

import argparse
import tempfile
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from benchmarks.accuracy import CHOLEC80_FPS, PHASES, PROBE_ALONE, Video, find_videos
from benchmarks.common import EncoderMemory, print_table
from surgwf_ros.data.dataset import Case, Dataset
from surgwf_ros.data.loading import load_dataset
from surgwf_ros.evaluation.analyze import analyze
from surgwf_ros.evaluation.label_next import rank_recordings
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.outputs.cases_table import summarise
from surgwf_ros.outputs.hindsight import make_draft
from surgwf_ros.outputs.results import Extras
from surgwf_ros.runtimes.backends import Backend
from surgwf_ros.training.plan import Job
from surgwf_ros.training.presets import load_preset
from surgwf_ros.training.train import Training

TRAINING_VIDEOS = 2


class Drafted(NamedTuple):
    id: str
    doubt: float
    wrong: np.ndarray  # For each second.
    listed: np.ndarray  # Whether each second is in a stretch to check.


def dataset_of(videos: list[Video], train: tuple[Video, ...], scratch: Path) -> Dataset:
    cases = [
        {
            "id": video.recording.name,
            "recording": str(video.recording),
            "labels": str(video.labels[0]),
            "fps": CHOLEC80_FPS,
            "split": "train" if video in train else "test",
        }
        for video in videos
    ]
    (scratch / "dataset.yaml").write_text(
        yaml.safe_dump({"ontology": {"phases": PHASES.split()}, "cases": cases})
    )
    return load_dataset(scratch / "dataset.yaml")


def draft_case(pipeline: Pipeline, case: Case, out: Path) -> Drafted:
    recording = case.open()
    timeline = analyze(pipeline, recording, out / case.id, Extras())
    (candidate,) = rank_recordings([summarise(case.id, recording, timeline)], out, pipeline.models)
    assert candidate.doubt is not None, candidate.why
    draft = make_draft(pipeline.hindsight, timeline)
    times = np.arange(0.5, timeline.end_s)
    truth = case.labels["phase"].at(times)
    listed = np.zeros(len(times), bool)
    for stretch in draft.to_check:
        listed |= (stretch.start_s <= times) & (times < stretch.end_s)
    wrong = draft.tracks["phase"].at(times) != truth
    return Drafted(case.id, candidate.doubt, wrong[truth != ""], listed[truth != ""])


def report(rounds: list[list[Drafted]]) -> None:
    drafts = [draft for drafted in rounds for draft in drafted]
    wrong = np.concatenate([draft.wrong for draft in drafts])
    listed = np.concatenate([draft.listed for draft in drafts])
    in_order = [
        (one.doubt > other.doubt) == (one.wrong.mean() > other.wrong.mean())
        for drafted in rounds
        for one, other in combinations(drafted, 2)
    ]
    firsts = [max(drafted, key=lambda draft: draft.doubt).wrong.mean() for drafted in rounds]
    worsts = [max(draft.wrong.mean() for draft in drafted) for drafted in rounds]
    rows = [
        ["time that is wrong", f"{wrong.mean():.1%}"],
        ["time in the stretches to check", f"{listed.mean():.1%}"],
        ["wrong time that is in them", f"{listed[wrong].mean():.1%}"],
        ["wrong, inside them / outside", f"{wrong[listed].mean():.1%} / {wrong[~listed].mean():.1%}"],
        ["pairs ranked in the order of their error", f"{sum(in_order)} of {len(in_order)}"],
        ["first choice is the worst draft", f"{np.equal(firsts, worsts).sum()} of {len(rounds)}"],
        ["error of the first choice", f"{np.mean(firsts):.1%}"],
        ["error of the worst draft", f"{np.mean(worsts):.1%}"],
        ["error of the mean draft", f"{np.mean([draft.wrong.mean() for draft in drafts]):.1%}"],
        ["doubt of the mean draft", f"{np.mean([draft.doubt for draft in drafts]):.1%}"],
    ]
    print_table([f"{len(drafts)} drafts", ""], rows)


def main(memory: EncoderMemory) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    videos = find_videos("cholec80", parser.parse_args().folder.absolute())
    rounds = []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for train in combinations(videos, TRAINING_VIDEOS):
            dataset = dataset_of(videos, train, scratch)
            preset = load_preset("default", list(PROBE_ALONE))
            Training(Job(dataset, preset, scratch / "bundle", Backend.choose(offline=True), "default")).run()
            pipeline = memory.attach(Pipeline(Options(model=str(scratch / "bundle"))).load())
            rounds.append([draft_case(pipeline, case, scratch / "drafts") for case in dataset.split("test")])
            found = (f"{one.id}: doubt {one.doubt:.1%}, wrong {one.wrong.mean():.1%}" for one in rounds[-1])
            print(f"<!-- {'; '.join(found)} -->", flush=True)
    report(rounds)


if __name__ == "__main__":
    main(EncoderMemory())
