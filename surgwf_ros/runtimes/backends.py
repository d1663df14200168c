"""Choose what runs the networks: CUDA, OpenVINO on the CPU, or plain PyTorch as the reference."""

import logging
import platform
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from surgwf_ros.bundles.bundle import Bundle
from surgwf_ros.bundles.manifest import Manifest
from surgwf_ros.errors import InputError
from surgwf_ros.networks.specs import EncoderSpec
from surgwf_ros.runtimes import gpu
from surgwf_ros.runtimes.encoding import FrameEncoder, Runner

log = logging.getLogger(__name__)
Precision = Literal["auto", "full", "half"]
DEVICES = "auto, cpu, cuda, cuda:N or torch"


@dataclass(frozen=True)
class Backend:
    device: str
    precision: Precision = "full"
    offline: bool = False  # Whether frames a second matter more than the time to one answer.
    automatic: bool = False  # Whether `auto` chose the device, so that another will do.

    @classmethod
    def choose(
        cls, device: str = "auto", precision: Precision = "full", *, offline: bool = False
    ) -> "Backend":
        device = device.lower()
        if not re.fullmatch(r"auto|cpu|torch|cuda(:\d+)?", device):
            raise InputError(f"device: {device!r} is not one of {DEVICES}")
        automatic = device == "auto"
        if automatic:
            device = "cuda" if gpu.gpu_count() else "cpu"
        backend = cls(device, precision, offline, automatic)
        if backend.is_cuda:
            _, _, index = device.partition(":")
            if int(index or 0) >= (count := gpu.gpu_count()):
                raise InputError(
                    f"device: {device} is not available ({count} CUDA GPUs found); use auto or cpu"
                )
            try:
                gpu.try_gpu(device)
            except gpu.GpuError as error:
                return backend.without_gpu(error)
        return backend

    def without_gpu(self, error: gpu.GpuError) -> "Backend":
        """Take the CPU in place of a GPU that failed, unless the user asked for that GPU."""
        if not self.automatic:
            raise InputError(f"{error}; use auto or cpu") from None
        log.warning("%s, so the CPU is used", error)
        return replace(self, device="cpu")

    def __str__(self) -> str:
        name = {"cpu": "cpu (OpenVINO)", "torch": "cpu (PyTorch)"}.get(self.device, self.device)
        return f"{name}, half precision where supported" if self.precision == "half" else name

    @property
    def is_cuda(self) -> bool:
        return self.device.startswith("cuda")

    @property
    def lanes(self) -> int:
        """Count the frames to encode at once. Two keep all cores busy through the steps that need only one."""
        return 2 if self.offline and self.device == "cpu" else 1

    def compile(
        self, build: Callable[[], Any], examples: Sequence[np.ndarray], key: str, *, int8: bool = False
    ) -> Runner:
        """Make a runner for inputs shaped as `examples`. `key` must change when the weights do."""
        half = self.precision == "half"
        if self.device == "cpu":
            from surgwf_ros.runtimes import openvino_runner

            return openvino_runner.load(build, examples, key, half=half, int8=int8, lanes=self.lanes)
        if self.is_cuda:
            return gpu.checked_runner(build(), examples, self.device, half=half)
        from surgwf_ros.runtimes.torch_runner import EagerRunner

        return EagerRunner(build())

    def encoder(self, build: Callable[[], Any], spec: EncoderSpec, sha256: str) -> FrameEncoder:
        runner = self.compile(build, encoder_examples(spec), encoder_key(spec, sha256))
        return FrameEncoder(spec, runner, self.lanes)

    def bundle_encoder(self, bundle: Bundle) -> FrameEncoder:
        manifest = bundle.manifest
        return self.encoder(_builder(bundle, "encoder"), manifest.encoder, manifest.encoder_sha256)

    def bundle_heads(self, bundle: Bundle) -> Runner:
        manifest = bundle.manifest
        heads = manifest.heads
        key = manifest.sha256["heads"] + manifest.model_dump_json(include={"heads", "ontology", "features"})
        checked = heads.family.int8_checked(heads)
        wanted = self.precision == "half" or (self.precision == "auto" and checked)
        int8 = wanted and platform.machine() == "x86_64"
        return self.compile(_builder(bundle, "heads"), heads_examples(manifest), key, int8=int8)


def encoder_examples(spec: EncoderSpec) -> list[np.ndarray]:
    return [np.zeros((1, spec.height, spec.width, 3), np.uint8)]


def heads_examples(manifest: Manifest) -> list[np.ndarray]:
    widths = manifest.features, manifest.heads.extras
    return [np.ones((1, manifest.heads.frames, width), np.float32) for width in widths]


def encoder_key(spec: EncoderSpec, sha256: str) -> str:
    """Name what an encoder computes. Bundles with one key share one pass."""
    return sha256 + spec.model_dump_json()


def _builder(bundle: Bundle, part: str) -> Callable[[], Any]:
    def build() -> Any:
        from surgwf_ros.bundles import modules

        return modules.build(bundle, part)

    return build
