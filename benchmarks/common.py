"""What the benchmarks share."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np

from surgwf_ros.inference.pipeline import Pipeline
from surgwf_ros.runtimes.encoding import Runner


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, a row as soon as it is known."""
    print("| " + " | ".join(columns) + " |\n|" + "---|" * len(columns), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


class EncoderMemory:
    """Let several runs over the same frames share their encoder passes. For accuracy only, never for timing."""

    def __init__(self) -> None:
        self.seen: dict[bytes, list[np.ndarray]] = {}

    def attach(self, pipeline: Pipeline) -> Pipeline:
        for key, encoder in pipeline.models.encoders.items():
            pipeline.models.encoders[key] = encoder._replace(runner=self._remembering(key, encoder.runner))
        return pipeline

    def _remembering(self, key: str, runner: Runner) -> Runner:
        def run(picture: np.ndarray) -> list[np.ndarray]:
            digest = hashlib.sha256(key.encode() + picture.tobytes()).digest()
            if digest not in self.seen:
                self.seen[digest] = [output.copy() for output in runner(picture)]
            return self.seen[digest]

        return run
