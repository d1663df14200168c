"""Choose what runs the networks: CUDA, OpenVINO on the CPU, or plain PyTorch as the reference."""

import ctypes
import platform
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from surgwf_ros.bundles.bundle import Bundle
from surgwf_ros.errors import InputError
from surgwf_ros.networks.specs import EncoderSpec
from surgwf_ros.runtimes.encoding import FrameEncoder, Runner

Precision = Literal["auto", "full", "half"]
DEVICES = "auto, cpu, cuda, cuda:N or torch"


def _cuda_devices() -> int:
    try:
        ctypes.CDLL("libcuda.so.1")  # With no driver there is no need to wait for torch's import.
    except OSError:
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


@dataclass(frozen=True)
class Backend:
    device: str
    precision: Precision = "full"
    offline: bool = False  # Whether frames a second matter more than the time to one answer.

    @classmethod
    def choose(
        cls, device: str = "auto", precision: Precision = "full", *, offline: bool = False
    ) -> "Backend":
        device = device.lower()
        if not re.fullmatch(r"auto|cpu|torch|cuda(:\d+)?", device):
            raise InputError(f"device: {device!r} is not one of {DEVICES}")
        if device == "auto":
            device = "cuda" if _cuda_devices() else "cpu"
        elif device.startswith("cuda") and int(device[5:] or 0) >= (count := _cuda_devices()):
            raise InputError(f"device: {device} is not available ({count} CUDA GPUs found); use auto or cpu")
        return cls(device, precision, offline)

    def __str__(self) -> str:
        name = {"cpu": "cpu (OpenVINO)", "torch": "cpu (PyTorch)"}.get(self.device, self.device)
        return name + ", half precision where supported" * (self.precision == "half")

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
        from surgwf_ros.runtimes.torch_runner import CudaRunner, EagerRunner

        if self.device == "torch":
            return EagerRunner(build())
        return CudaRunner(build(), examples, self.device, half=half)

    def encoder(self, build: Callable[[], Any], spec: EncoderSpec, sha256: str) -> FrameEncoder:
        picture = np.zeros((1, spec.height, spec.width, 3), np.uint8)
        return FrameEncoder(spec, self.compile(build, [picture], encoder_key(spec, sha256)), self.lanes)

    def bundle_encoder(self, bundle: Bundle) -> FrameEncoder:
        manifest = bundle.manifest
        return self.encoder(_builder(bundle, "encoder"), manifest.encoder, manifest.encoder_sha256)

    def bundle_heads(self, bundle: Bundle) -> Runner:
        manifest, heads = bundle.manifest, bundle.manifest.heads
        examples = [np.ones((1, heads.frames, n), np.float32) for n in (manifest.features, heads.extras)]
        key = manifest.sha256["heads"] + manifest.model_dump_json(include={"heads", "ontology", "features"})
        checked = heads.family.int8_checked(heads)
        wanted = self.precision == "half" or (self.precision == "auto" and checked)
        int8 = wanted and platform.machine() == "x86_64"
        return self.compile(_builder(bundle, "heads"), examples, key, int8=int8)


def encoder_key(spec: EncoderSpec, sha256: str) -> str:
    """Name what an encoder computes. Bundles with one key share one pass."""
    return sha256 + spec.model_dump_json()


def _builder(bundle: Bundle, part: str) -> Callable[[], Any]:
    def build() -> Any:
        from surgwf_ros.bundles import modules

        return modules.build(bundle, part)

    return build
