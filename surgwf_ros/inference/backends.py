"""Choose what runs the networks: CUDA, OpenVINO on the CPU, or plain PyTorch as the reference."""

import ctypes
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from surgwf_ros.errors import InputError
from surgwf_ros.inference.bundle import Bundle
from surgwf_ros.networks.specs import EncoderSpec

# Arrays with a batch axis in and out. The results are valid until the next call.
Runner = Callable[..., Sequence[np.ndarray]]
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
    half: bool = False

    @classmethod
    def choose(cls, device: str = "auto", precision: str = "full") -> "Backend":
        device = device.lower()
        if not re.fullmatch(r"auto|cpu|torch|cuda(:\d+)?", device):
            raise InputError(f"device: {device!r} is not one of {DEVICES}")
        if device == "auto":
            device = "cuda" if _cuda_devices() else "cpu"
        elif device.startswith("cuda") and int(device[5:] or 0) >= (count := _cuda_devices()):
            raise InputError(f"device: {device} is not available ({count} CUDA GPUs found); use auto or cpu")
        return cls(device, precision == "half")

    def __str__(self) -> str:
        name = {"cpu": "cpu (OpenVINO)", "torch": "cpu (PyTorch)"}.get(self.device, self.device)
        return name + ", half precision where supported" * self.half

    def compile(self, build: Callable[[], Any], examples: Sequence[np.ndarray], key: str) -> Runner:
        """Make a runner for inputs shaped as `examples`. `key` must change when the weights do."""
        if self.device == "cpu":
            from surgwf_ros.inference.openvino_runner import OpenVinoRunner

            return OpenVinoRunner(build, examples, key, half=self.half)
        from surgwf_ros.inference.torch_runner import CudaRunner, EagerRunner

        if self.device == "torch":
            return EagerRunner(build())
        return CudaRunner(build(), examples, self.device, half=self.half)

    def encoder(self, build: Callable[[], Any], spec: EncoderSpec, sha256: str) -> Runner:
        picture = np.zeros((1, spec.height, spec.width, 3), np.uint8)
        return self.compile(build, [picture], encoder_key(spec, sha256))

    def bundle_encoder(self, bundle: Bundle) -> Runner:
        manifest = bundle.manifest
        return self.encoder(_builder(bundle, "encoder"), manifest.encoder, manifest.encoder_sha256)

    def bundle_heads(self, bundle: Bundle) -> Runner:
        manifest = bundle.manifest
        examples = [
            np.ones((1, manifest.heads.frames, n), np.float32)
            for n in (manifest.features, manifest.heads.extras)
        ]
        key = manifest.sha256["heads"] + manifest.model_dump_json(include={"heads", "ontology", "features"})
        return self.compile(_builder(bundle, "heads"), examples, key)


def encoder_key(spec: EncoderSpec, sha256: str) -> str:
    """Name what an encoder computes. Bundles with one key share one pass."""
    return sha256 + spec.model_dump_json()


def _builder(bundle: Bundle, part: str) -> Callable[[], Any]:
    def build() -> Any:
        from surgwf_ros.inference import modules

        return modules.build(bundle, part)

    return build
