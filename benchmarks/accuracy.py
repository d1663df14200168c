"""Leave each video out in turn, and score it through the live pipeline, with ablations.

python -m benchmarks.accuracy cholec80 FOLDER    # 1/ … 5/ and annotation/video_N.csv
python -m benchmarks.accuracy cholect50 FOLDER   # videos/VIDnn/ and labels/VIDnn.json
"""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from benchmarks.common import EncoderMemory, print_table
from surgwf_ros.data.dataset import Dataset
from surgwf_ros.data.loading import load_dataset
from surgwf_ros.evaluation.comparison import UNDER_EFFECTIVE, Comparison
from surgwf_ros.evaluation.metrics import compute_metrics
from surgwf_ros.evaluation.scores import frame_scores
from surgwf_ros.inference.models import Models
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.outputs.run import run
from surgwf_ros.outputs.timeline import Timeline
from surgwf_ros.runtimes.backends import Backend
from surgwf_ros.training.plan import Job
from surgwf_ros.training.presets import load_preset
from surgwf_ros.training.train import Training

PHASES = (
    "Preparation CalotTriangleDissection ClippingCutting GallbladderDissection "
    "GallbladderPackaging CleaningCoagulation GallbladderRetraction"
)
CHOLEC80_FPS = 25  # Its frames are numbered as in the source video.
CHOLECT50_FPS = 1
NO_PROBE = "recipe.probe_shares=[0]"
# Each variant's changes to the preset. All but `default` skip the held-out fits, so they are uncalibrated.
VARIANTS = {
    "cholec80": {
        "default": [],
        "PmNet alone, no probe": [NO_PROBE],
        "… without MTE": [NO_PROBE, "heads.pmnet.mte=false"],
        "… without CSM": [NO_PROBE, "heads.pmnet.csm=false"],
        "… without CPS": [NO_PROBE, "heads.pmnet.cps=false"],
    },
    "cholect50": {
        "default": [],
        "CNN+GNN alone, no probe": [NO_PROBE],
        "… without the gate": [NO_PROBE, "heads.hierarchy.gate=false"],
        "… without the graph": [NO_PROBE, "heads.hierarchy.graph=false"],
    },
}


Scores = dict[str, float]


class Video(NamedTuple):
    recording: Path
    labels: Path


def folds(name: str, folder: Path, scratch: Path) -> Iterator[Dataset]:
    """Yield a data set for each video, with that one as its test split."""
    if name == "cholec80":
        label_files = sorted(folder.glob("annotation/*.csv"))
        videos = [Video(folder / path.stem.removeprefix("video_"), path) for path in label_files]
        ontology: dict[str, object] = {"phases": PHASES.split()}
        fps = CHOLEC80_FPS
    else:
        label_files = sorted(folder.glob("labels/*.json"))
        videos = [Video(folder / "videos" / path.stem, path) for path in label_files]
        ontology = {"activities": str(label_files[0])}
        fps = CHOLECT50_FPS
    for held_out in videos:
        cases = [
            {
                "id": video.recording.name,
                "recording": str(video.recording),
                "labels": str(video.labels),
                "fps": fps,
                "split": "test" if video == held_out else "train",
            }
            for video in videos
        ]
        (scratch / "dataset.yaml").write_text(yaml.safe_dump({"ontology": ontology, "cases": cases}))
        yield load_dataset(scratch / "dataset.yaml")


def score(pipeline: Pipeline, dataset: Dataset) -> Scores:
    (case,) = dataset.split("test")
    timeline = Timeline(detailed=True)
    statuses = [step.row.status.name.lower() for step in run(pipeline, case.open(), timeline, case.id)]
    comparison = Comparison(case.id, case.labels, timeline)
    found = compute_metrics([comparison], pipeline.models.ontology, pipeline.options)
    scores = {
        name: found.get(name, np.nan) for name in ("accuracy", "jaccard", "segments", "calibration_error")
    }
    usable = statuses.count("ok") + statuses.count("out_of_domain")
    scores["in domain"] = 100 * statuses.count("ok") / usable
    if pipeline.models.ontology.activities:
        with_pauses = comparison.level("activity", pauses=UNDER_EFFECTIVE)
        scores["accuracy, all frames"] = frame_scores(with_pauses)["accuracy"]
        scores |= {
            part: found["levels"][part]["mean"]["accuracy"] for part in ("instrument", "verb", "target")
        }
    return scores


def without_filter(pipeline: Pipeline) -> Pipeline:
    (bundle,) = pipeline.models.bundles
    disabled = bundle.manifest.filter.model_copy(update={"enabled": False})
    manifest = bundle.manifest.model_copy(update={"filter": disabled, "calibration": {}})
    models = Models(pipeline.options, bundles=[replace(bundle, manifest=manifest)])
    return Pipeline(pipeline.options, models=models).load()


def variant_scores(
    name: str, changes: list[str], datasets: list[Dataset], out: Path, memory: EncoderMemory
) -> dict[str, list[Scores]]:
    """Return each fold's scores, by the title of the table's row."""
    found: dict[str, list[Scores]] = defaultdict(list)
    for dataset in datasets:
        started_s = time.perf_counter()
        preset = load_preset("default", changes)
        training = Training(Job(dataset, preset, out, Backend.choose(offline=True), preset_name="default"))
        if changes:
            training.plan.trial_folds = []
        training.run()
        seconds = {"training (s)": time.perf_counter() - started_s}
        pipeline = memory.attach(Pipeline(Options(model=str(out))).load())
        scores = score(pipeline, dataset) | seconds
        found[name].append(scores)
        if not changes:
            (case,) = dataset.split("test")
            shares = pipeline.models.bundles[0].manifest.training.probe_shares
            print(f"<!-- {case.id}: {shares} {scores} -->", flush=True)
            unfiltered = memory.attach(without_filter(pipeline))
            found["… without the filter"].append(score(unfiltered, dataset) | seconds)
    return found


def format_score(name: str, value: float) -> str:
    return f"{value:.3f}" if name == "calibration_error" else f"{value:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=VARIANTS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--no-ablations", action="store_true")
    arguments = parser.parse_args()
    variants = VARIANTS[arguments.name]
    if arguments.no_ablations:
        variants = {"default": variants["default"]}
    memory = EncoderMemory()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        datasets = list(folds(arguments.name, arguments.folder.absolute(), Path(scratch)))
        for name, changes in variants.items():
            found = variant_scores(name, changes, datasets, Path(scratch, "bundle"), memory)
            for title, cases in found.items():
                means = {key: float(np.nanmean([case[key] for case in cases])) for key in cases[0]}
                row = [title, *(format_score(key, mean) for key, mean in means.items())]
                print(f"<!-- {row} -->", flush=True)
                rows.append(row)
    print_table(["model", *means], rows)


if __name__ == "__main__":
    main()
