"""Leave each video out in turn, and score it through the live pipeline, with ablations.

python -m benchmarks.accuracy cholec80 FOLDER    # 1/ … 5/ and annotation/video_N.csv
python -m benchmarks.accuracy cholect50 FOLDER   # videos/VIDnn/ and labels/VIDnn.json
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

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
ALONE = "recipe.probe_shares=[0]"
# Each variant's changes to the preset. All but `default` skip the held-out fits, so they are uncalibrated.
VARIANTS = {
    "cholec80": {
        "default": [],
        "PmNet alone, no probe": [ALONE],
        "… without MTE": [ALONE, "heads.pmnet.mte=false"],
        "… without CSM": [ALONE, "heads.pmnet.csm=false"],
        "… without CPS": [ALONE, "heads.pmnet.cps=false"],
    },
    "cholect50": {
        "default": [],
        "CNN+GNN alone, no probe": [ALONE],
        "… without the gate": [ALONE, "heads.hierarchy.gate=false"],
        "… without the graph": [ALONE, "heads.hierarchy.graph=false"],
    },
}


def folds(name: str, folder: Path, scratch: Path) -> Iterator[Dataset]:
    if name == "cholec80":
        ontology: dict[str, object] = {"phases": PHASES.split()}
        files = [
            (folder / path.stem.removeprefix("video_"), path, 25)
            for path in sorted(folder.glob("annotation/*.csv"))
        ]
    else:
        files = [(folder / "videos" / path.stem, path, 1) for path in sorted(folder.glob("labels/*.json"))]
        ontology = {"activities": str(files[0][1])}
    for held_out, _, _ in files:
        cases = [
            {
                "id": video.name,
                "recording": str(video),
                "labels": str(labels),
                "fps": fps,
                "split": "test" if video == held_out else "train",
            }
            for video, labels, fps in files
        ]
        (scratch / "dataset.yaml").write_text(yaml.safe_dump({"ontology": ontology, "cases": cases}))
        yield load_dataset(scratch / "dataset.yaml")


def score(pipeline: Pipeline, dataset: Dataset) -> dict[str, float]:
    (case,), timeline = dataset.split("test"), Timeline(detailed=True)
    statuses = [step.row.status.name.lower() for step in run(pipeline, case.open(), timeline, case.id)]
    comparison = Comparison(case.id, case.labels, timeline)
    found = compute_metrics([comparison], pipeline.models.ontology, pipeline.options)
    scores = {
        name: found.get(name, np.nan) for name in ("accuracy", "jaccard", "segments", "calibration_error")
    }
    scores["in domain"] = (
        100 * statuses.count("ok") / (statuses.count("ok") + statuses.count("out_of_domain"))
    )
    if pipeline.models.ontology.activities:
        scores["accuracy, all frames"] = frame_scores(comparison.level("activity", pauses=UNDER_EFFECTIVE))[
            "accuracy"
        ]
        scores |= {
            part: found["levels"][part]["mean"]["accuracy"] for part in ("instrument", "verb", "target")
        }
    return scores


def variant_scores(
    name: str, changes: list[str], datasets: list[Dataset], out: Path, memory: EncoderMemory
) -> dict[str, list[dict[str, float]]]:
    found: dict[str, list[dict[str, float]]] = {}
    for dataset in datasets:
        started_s = time.perf_counter()
        training = Training(
            Job(dataset, load_preset("default", changes), out, Backend.choose(offline=True), "default")
        )
        training.plan.trial_folds = [] if changes else training.plan.trial_folds
        training.run()
        seconds = {"training (s)": time.perf_counter() - started_s}
        pipeline = memory.attach(Pipeline(Options(model=str(out))).load())
        found.setdefault(name, []).append(score(pipeline, dataset) | seconds)
        if not changes:
            (bundle,), manifest = pipeline.models.bundles, pipeline.models.bundles[0].manifest
            print(
                f"<!-- {dataset.split('test')[0].id}: {manifest.training.probe_shares} {found[name][-1]} -->",
                flush=True,
            )
            unfiltered = {"filter": manifest.filter.model_copy(update={"enabled": False}), "calibration": {}}
            changed = replace(bundle, manifest=manifest.model_copy(update=unfiltered))
            models = Models(pipeline.options, bundles=[changed])
            pipeline = memory.attach(Pipeline(pipeline.options, models=models).load())
            found.setdefault("… without the filter", []).append(score(pipeline, dataset) | seconds)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=VARIANTS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--no-ablations", action="store_true")
    arguments, memory, rows = parser.parse_args(), EncoderMemory(), []
    with tempfile.TemporaryDirectory() as scratch:
        datasets = list(folds(arguments.name, arguments.folder.absolute(), Path(scratch)))
        for name, changes in list(VARIANTS[arguments.name].items())[: 1 if arguments.no_ablations else None]:
            for title, cases in variant_scores(
                name, changes, datasets, Path(scratch, "bundle"), memory
            ).items():
                means = {key: np.nanmean([case[key] for case in cases]) for key in cases[0]}
                rows.append(
                    [
                        title,
                        *(
                            f"{mean:.3f}" if key == "calibration_error" else f"{mean:.1f}"
                            for key, mean in means.items()
                        ),
                    ]
                )
                print(f"<!-- {rows[-1]} -->", flush=True)
    print_table(["model", *means], rows)


if __name__ == "__main__":
    main()
