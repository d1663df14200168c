"""Run a network on the CPU with OpenVINO, from a cache of converted models."""

import hashlib
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from surgwf_ros import networks
from surgwf_ros.resources import cache_dir

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # Its import reports to a server otherwise.

import openvino

_KEPT_MODELS = 16


class OpenVinoRunner:
    def __init__(
        self, build: Callable[[], Any], examples: Sequence[np.ndarray], key: str, *, half: bool
    ) -> None:
        folder = cache_dir("compiled") / hashlib.sha256((key + _code_version()).encode()).hexdigest()[:32]
        bf16 = half and "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        options = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": "bf16" if bf16 else "f32",
            "ENABLE_CPU_PINNING": False,  # The cores are shared with the camera and the planner.
            "CACHE_DIR": str(folder),
        }
        compiled = None
        if folder.is_dir():
            with suppress(RuntimeError):  # A damaged entry is made again.
                compiled = _core().compile_model(folder / "model.xml", "CPU", options)
                folder.touch()
        if compiled is None:
            _convert(build(), examples, folder)
            compiled = _core().compile_model(folder / "model.xml", "CPU", options)
        self._request = compiled.create_infer_request()
        self._inputs = [tensor.data for tensor in self._request.input_tensors]
        self(*examples)

    def __call__(self, *inputs: np.ndarray) -> Sequence[np.ndarray]:
        for buffer, values in zip(self._inputs, inputs, strict=True):
            buffer[...] = values
        return self._request.infer(share_outputs=True).to_tuple()


@cache
def _core() -> openvino.Core:
    return openvino.Core()


@cache
def _code_version() -> str:
    """Hash what else decides a converted model: the networks' source and the converter."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(networks.__file__).parent.glob("*.py")))
    return hashlib.sha256(sources).hexdigest() + openvino.get_version()


def _convert(module: Any, examples: Sequence[np.ndarray], folder: Path) -> None:
    import torch

    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        tensors = tuple(map(torch.from_numpy, examples))
        traced = torch.jit.trace(module, tensors, check_trace=False)
        model = openvino.convert_model(traced, example_input=tensors, input=[x.shape for x in examples])
    entries = sorted(folder.parent.glob("[!.]*"), key=lambda entry: entry.stat().st_mtime)
    for stale in [folder, *entries[:-_KEPT_MODELS]]:
        shutil.rmtree(stale, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        staged = Path(scratch, "model")
        openvino.save_model(model, staged / "model.xml", compress_to_fp16=False)
        with suppress(OSError):  # Another process got there first.
            staged.rename(folder)
