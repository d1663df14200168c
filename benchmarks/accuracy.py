"""Leave each video out in turn, and score it through the live pipeline.

python -m benchmarks.accuracy cholec80 FOLDER    # 1/ … 5/, annotation/video_N.csv and instruments/video_N.txt
python -m benchmarks.accuracy cholect50 FOLDER   # videos/VIDnn/ and labels/VIDnn.json
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import yaml

from benchmarks.common import EncoderMemory, print_table
from surgwf_ros.case.workflow import Status
from surgwf_ros.data.dataset import Dataset
from surgwf_ros.data.loading import load_dataset
from surgwf_ros.data.recordings.open import open_recording
from surgwf_ros.evaluation.alignment import Aligned, pool
from surgwf_ros.evaluation.evaluate import run_case
from surgwf_ros.evaluation.metrics import compute_metrics
from surgwf_ros.evaluation.scores import frame_scores
from surgwf_ros.inference.models import Models
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.outputs.csv_tables import read_timeline_rows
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
CONFIDENT = 0.8
PROBE_ALONE = ("recipe.probe_shares=[1]", "recipe.min_steps=1", "recipe.max_steps=1")
NETWORK_ALONE = ("recipe.probe_shares=[0]", "recipe.evidence_factors={}")

Scores = dict[str, float]


class Variant(NamedTuple):
    title: str
    changes: Sequence[str] = ()  # To the preset.
    videos: int | None = None  # How many to train on, if not all the others.
    trials: bool = True  # Without the held-out fits it is quicker, and uncalibrated.


def network_alone(title: str, *changes: str) -> Variant:
    return Variant(title, (*NETWORK_ALONE, *changes), trials=False)


ABLATIONS = {
    "cholec80": [
        network_alone("PmNet alone, no probe"),
        *(
            network_alone(f"… without {part.upper()}", f"heads.pmnet.{part}=false")
            for part in ("mte", "csm", "cps")
        ),
    ],
    "cholect50": [
        network_alone("CNN+GNN alone, no probe"),
        *(
            network_alone(f"… without the {part}", f"heads.hierarchy.{part}=false")
            for part in ("gate", "graph")
        ),
    ],
}


class Video(NamedTuple):
    recording: Path
    labels: list[Path]


def find_videos(name: str, folder: Path) -> list[Video]:
    if name == "cholect50":
        return [Video(folder / "videos" / path.stem, [path]) for path in sorted(folder.glob("labels/*.json"))]
    return [
        Video(folder / path.stem.removeprefix("video_"), [path, *folder.glob(f"instruments/{path.stem}.txt")])
        for path in sorted(folder.glob("annotation/*.csv"))
    ]


def swap_red_and_green(video: Video, scratch: Path) -> Video:
    """Make a stand-in for a phantom that is not red."""
    copy = scratch / "swapped" / video.recording.name
    copy.mkdir(parents=True)
    for path in video.recording.iterdir():
        cv2.imwrite(str(copy / f"{path.stem}.png"), cv2.imread(str(path))[..., [0, 2, 1]])  # type: ignore[index]
    return video._replace(recording=copy)


def folds(name: str, videos: list[Video], count: int | None, scratch: Path) -> Iterator[Dataset]:
    """Yield a data set for each video, with that one to test on and the `count` after it to train on."""
    ontology = {"phases": PHASES.split()} if name == "cholec80" else {"activities": str(videos[0].labels[0])}
    for position, held_out in enumerate(videos):
        train = (videos[position + 1 :] + videos[:position])[:count]
        cases = [
            {
                "id": video.recording.name,
                "recording": str(video.recording),
                "labels": list(map(str, video.labels)),
                "fps": CHOLEC80_FPS if name == "cholec80" else CHOLECT50_FPS,
                "split": "test" if video == held_out else "train",
            }
            for video in videos
            if video == held_out or video in train
        ]
        (scratch / "dataset.yaml").write_text(yaml.safe_dump({"ontology": ontology, "cases": cases}))
        yield load_dataset(scratch / "dataset.yaml")


def score(pipeline: Pipeline, dataset: Dataset, scratch: Path) -> tuple[Scores, Aligned]:
    (case,) = dataset.split("test")
    result = run_case(pipeline, case, scratch / "results")
    found = compute_metrics([result], pipeline.models.ontology, pipeline.options)
    level = found["level"]
    scores = {name: found[name] for name in ("accuracy", "jaccard", "segments", "calibration_error")}
    late = found["hindsight"][level]["mean"]
    scores |= {f"hindsight {name}": late[name] for name in ("accuracy", "jaccard", "segments")}
    for part in ("instrument", "verb", "target"):
        if part in found["levels"]:
            scores[part] = found["levels"][part]["mean"]["accuracy"]
    scores |= {f"{kind} mAP": value for kind, value in found.get("map", {}).items()}
    statuses = Counter(row.status for row in read_timeline_rows(scratch / "results" / "timeline.csv"))
    scores["answered"] = 100 * statuses[Status.OK] / statuses.total()
    scores["in domain"] = 100 * statuses[Status.OK] / (statuses[Status.OK] + statuses[Status.OUT_OF_DOMAIN])
    return scores, result.level(level)


def rejected(pipeline: Pipeline, clip: Path) -> float:
    pipeline.new_case()
    states = pipeline.process_all(open_recording(clip).pictures(pipeline.options.rate_hz))
    return 100 * float(np.mean([state.observation.workflow.status is not Status.OK for state in states]))


def without_filter(pipeline: Pipeline) -> Pipeline:
    (bundle,) = pipeline.models.bundles
    disabled = bundle.manifest.filter.model_copy(update={"enabled": False})
    manifest = bundle.manifest.model_copy(update={"filter": disabled, "filters": {}, "calibration": {}})
    models = Models(pipeline.options, bundles=[replace(bundle, manifest=manifest)])
    return Pipeline(pipeline.options, models=models).load()


def describe_confidence(aligned: Aligned) -> str:
    confident = aligned.where(aligned.confidence > CONFIDENT)
    text = f"all time pooled: calibration error {frame_scores(aligned)['calibration_error']:.3f}"
    text += f", {confident.weights.sum() / aligned.weights.sum():.1%} has a confidence over {CONFIDENT}"
    if not confident.is_empty:
        text += f", of which {frame_scores(confident)['accuracy']:.1f}% is right"
    return text


def run_variant(
    variant: Variant, arguments: argparse.Namespace, videos: list[Video], scratch: Path, memory: EncoderMemory
) -> dict[str, list[Scores]]:
    """Return each fold's scores, by the title of the table's row."""
    found: dict[str, list[Scores]] = defaultdict(list)
    answers = []
    out = scratch / "bundle"
    for dataset in folds(arguments.name, videos, variant.videos, scratch):
        preset = load_preset(arguments.preset, [*arguments.set, *variant.changes])
        training = Training(Job(dataset, preset, out, Backend.choose(offline=True), arguments.preset))
        if not variant.trials:
            training.plan.trial_folds = []
        training.run()
        pipeline = memory.attach(Pipeline(Options(model=str(out))).load())
        scores, aligned = score(pipeline, dataset, scratch)
        rejections = {f"{clip.stem} rejected": rejected(pipeline, clip) for clip in arguments.clips}
        found[variant.title].append(scores | rejections)
        answers.append(aligned)
        manifest = pipeline.models.bundles[0].manifest
        chosen = (
            manifest.training.probe_shares,
            {name: spec.evidence for name, spec in manifest.filters.items()},
        )
        rounded = {name: round(value, 2) for name, value in scores.items()}
        print(
            f"<!-- {dataset.split('test')[0].id}: {chosen}, gated {manifest.gated}, {rounded} -->", flush=True
        )
        if not variant.changes:
            unfiltered, _ = score(memory.attach(without_filter(pipeline)), dataset, scratch)
            found["… without the filter"].append(unfiltered | rejections)
    print(f"<!-- {variant.title}, {describe_confidence(pool(answers))} -->", flush=True)
    return found


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=ABLATIONS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--study", default="preset", choices=("preset", "probe", "curve", "ablations"))
    parser.add_argument("--swap-red-and-green", action="store_true")
    parser.add_argument(
        "--clips", type=Path, nargs="*", default=[], help="videos to count rejected frames in"
    )
    return parser.parse_args()


def main(memory: EncoderMemory) -> None:
    arguments = parse()
    videos = find_videos(arguments.name, arguments.folder.absolute())
    variants = {
        "preset": [Variant(arguments.preset)],
        "probe": [Variant("probe alone", PROBE_ALONE)],
        "curve": [
            Variant(f"probe alone, {count} videos", PROBE_ALONE, count) for count in range(2, len(videos))
        ],
        "ablations": ABLATIONS[arguments.name],
    }
    found: dict[str, list[Scores]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.swap_red_and_green:
            videos = [swap_red_and_green(video, Path(scratch)) for video in videos]
        for variant in variants[arguments.study]:
            found |= run_variant(variant, arguments, videos, Path(scratch), memory)
    rows = []
    for name in next(iter(found.values()))[0]:
        decimals = 3 if name == "calibration_error" else 1
        means = (np.mean([fold[name] for fold in scores]) for scores in found.values())
        rows.append([name, *(f"{mean:.{decimals}f}" for mean in means)])
    print_table(["mean over videos", *found], rows)


if __name__ == "__main__":
    main(EncoderMemory())
