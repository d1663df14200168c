"""The footage, bundles and timing helpers of the speed benchmark."""

import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from surgwf_ros.bundles.bundle import Bundle, load_bundle, save_bundle
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.runtimes.backends import Backend


class Row(NamedTuple):
    what: str
    measured: str
    baseline: str = ""
    result: str = ""


def ratio_row(what: str, measured: float, baseline: float, unit: str = "ms") -> Row:
    ratio = measured / baseline
    return Row(what, f"{measured:.3g} {unit}", f"{baseline:.3g} {unit}", f"{ratio:.2f}×")


def interleaved(
    calls: Sequence[Callable[[], object]], *, rounds: int = 10, each: int = 30
) -> list[np.ndarray]:
    """Time the calls in turns, in milliseconds, so that a busy moment falls on all of them."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for call, found in zip(calls, times, strict=True):
            call()
            for _ in range(each):
                started_s = time.perf_counter()
                call()
                found.append(1000 * (time.perf_counter() - started_s))
    return list(map(np.array, times))


class Fixtures:
    def __init__(self, arguments: Namespace, scratch: Path) -> None:
        self.arguments, self.scratch = arguments, scratch

    @cached_property
    def frames(self) -> list[np.ndarray]:
        """Fifty consecutive 1080p frames."""
        if self.arguments.clip:
            from surgwf_ros.data.recordings.open import open_recording

            source = [rgb for _, rgb in islice(open_recording(self.arguments.clip).pictures(100), 50)]
        else:
            from surgwf_ros.data.simulator.camera import Camera
            from surgwf_ros.data.simulator.script import demo_script

            source = [*map(Camera(demo_script()).render, range(50))]
        return [cv2.resize(np.asarray(rgb), (1920, 1080)) for rgb in source]

    @cached_property
    def default(self) -> Bundle:
        """The demo bundle with its domain checks set wide, so that real footage costs the whole pipeline."""
        demo = load_bundle()
        manifest = demo.manifest.model_copy(update={"domain_threshold": 2.0})
        statistics = {**demo.statistics, "procedure_threshold": np.array([1e9], np.float32)}
        parts = {"heads": demo.weights("heads"), "statistics": statistics}
        return save_bundle(self.scratch / "default", manifest, parts)

    @cached_property
    def paper(self) -> Bundle:
        """`pmnet-paper` with untrained weights, which cost what trained ones do and need no download."""
        import torch

        from surgwf_ros.bundles import modules
        from surgwf_ros.networks.encoder import Encoder
        from surgwf_ros.training.presets import load_preset

        torch.manual_seed(0)
        preset, demo = load_preset("pmnet-paper"), self.default
        encoder, width = Encoder(preset.encoder, pretrained=False), 1536
        features, cells = encoder(torch.zeros(1, 256, 256, 3))
        changes = {
            "encoder": preset.encoder,
            "encoder_sha256": encoder.digest(),
            "heads": preset.heads,
            "features": features.shape[1],
        }
        manifest = demo.manifest.model_copy(
            update=changes | {"ontology": demo.manifest.ontology.only(phases=True, hierarchy=False)}
        )
        shapes = {
            "feature_mean": width,
            "domain_scale": width,
            "domain_bank": (256, width),
            "procedure_centre": width,
            "procedure_scale": width,
            "procedure_axes": (128, width),
            "region": cells.shape[-1] + 4,
        }
        statistics = {
            **demo.statistics,
            **{name: np.full(shape, 0.01, np.float32) for name, shape in shapes.items()},
        }  # type: ignore[call-overload]
        parts = {
            "heads": modules.to_arrays(modules.build_heads(manifest, None)),
            "encoder": modules.to_arrays(encoder),
        }
        return save_bundle(self.scratch / "paper", manifest, parts | {"statistics": statistics})

    def pipeline(self, bundle: Bundle, device: str = "cpu", *, offline: bool = False) -> Pipeline:
        return Pipeline(
            Options(model=str(bundle.folder), device=device, precision=self.arguments.precision),
            offline=offline,
        ).load()

    def stream(self, pipeline: Pipeline) -> Callable[[], object]:
        """Return a call that processes the next frame of a 30 Hz stream."""
        frames, numbers = self.frames, count()

        def step() -> None:
            number = next(numbers)
            assert pipeline.process(frames[number % len(frames)], number / 30).observation.workflow.labels

        return step

    def bare_encoder(self, bundle: Bundle) -> Callable[[], object]:
        """Return a call of the encoder alone, on a picture that is resized already."""
        spec, runner, _ = Backend("cpu", self.arguments.precision).bundle_encoder(bundle)
        picture = cv2.resize(self.frames[0], (spec.width, spec.height))[None]
        return lambda: runner(picture)

    def bare_ms(self) -> float:
        return float(np.median(interleaved([self.bare_encoder(self.default)], rounds=2)[0]))
