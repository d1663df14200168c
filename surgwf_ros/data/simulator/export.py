"""Write simulated cases as a data set: videos, label tables and dataset.yaml."""

import csv
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import yaml
from tqdm import tqdm

from surgwf_ros.data.labels.resolve import Labels, read_labels, resolve
from surgwf_ros.data.recordings.base import Frame, Recording
from surgwf_ros.data.recordings.video import VideoWriter
from surgwf_ros.data.simulator.camera import Camera
from surgwf_ros.data.simulator.script import Script

# Cases differ in compression, or a model would find a live H.264 stream unfamiliar. x264 spends more on each
# frame of a slow video, so at one frame a second the last of these is much like a camera's usual stream.
_CRFS = (19, 25, 31, 37)


class SimulatedRecording(Recording):
    """A script, rendered as its frames are asked for."""

    def __init__(self, script: Script, fps: float) -> None:
        super().__init__(Path(f"simulated-{script.seed}"), script.duration_s)
        self.camera = Camera(script)
        self._fps = fps

    def frames(self) -> Iterator[Frame]:
        for number in range(int(np.ceil(self.duration_s * self._fps - 1e-6))):
            time_s = number / self._fps
            yield Frame(time_s, partial(self.camera.render, time_s))


def write_labels(script: Script, path: Path) -> None:
    ontology = script.ontology
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["start_s", "end_s", "phase", *ontology.hierarchy, "blocking"])
        for scene in script.scenes:
            names = ["", "", "idle"]
            if scene.path:
                names = [
                    ontology.names(level)[i] for level, i in zip(ontology.hierarchy, scene.path, strict=True)
                ]
            cycle = next((c for c in script.cycles if c.start_s <= scene.start_s < c.release_s), None)
            blocking = ""
            if cycle is not None:
                blocking = "effective" if cycle.effective else "ineffective"
            table.writerow([scene.start_s, scene.end_s, scene.phase, *names, blocking])


def true_labels(script: Script) -> Labels:
    """Return the labels as they read from the script's label file."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "labels.csv")
        write_labels(script, path)
        return resolve([read_labels(path, None)], script.ontology)


def write_case(script: Script, folder: Path, name: str, fps: float) -> dict[str, object]:
    """Write one case, and return its entry for dataset.yaml."""
    recording = SimulatedRecording(script, fps)
    with VideoWriter(folder / f"{name}.mp4", fps, crf=_CRFS[script.seed % len(_CRFS)]) as video:
        for frame in recording.frames():
            video.write(frame.load(), frame.time_s)
    write_labels(script, folder / f"{name}.csv")
    with (folder / f"{name}-boxes.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["start_s", "end_s", "x1", "y1", "x2", "y2"])
        for second in range(0, int(script.duration_s), 4):
            if box := recording.camera.liver_box(second):
                table.writerow([second, second + 0.1, *box])
    return {"id": name, "recording": f"{name}.mp4", "labels": [f"{name}.csv", f"{name}-boxes.csv"]}


def write_dataset(folder: Path, *, seed: int, cases: int, fps: float) -> Path:
    """Write `cases` operations. The last sixth are for testing, and as many before them for validation."""
    from joblib import Parallel, cpu_count, delayed  # The demo needs this module, but not this slow import.

    held_out = round(cases / 6 + 0.01)  # A half rounds up, so that three cases fill all three splits.
    splits = ["train"] * (cases - 2 * held_out) + ["val"] * held_out + ["test"] * held_out
    written = Parallel(min(cases, cpu_count()), return_as="generator")(
        delayed(write_case)(Script(seed * 1000 + number), folder.absolute(), f"sim-{seed}-{number:02}", fps)
        for number in range(cases)
    )
    progress = tqdm(written, total=cases, desc="simulating", unit="case", disable=None)
    entries = [entry | {"split": split} for entry, split in zip(progress, splits, strict=True)]
    path = folder / "dataset.yaml"
    path.write_text(
        yaml.safe_dump(
            {"ontology": ["pringle", "rlls"], "simulated": True, "cases": entries}, sort_keys=False
        )
    )
    return path
