"""Run a network on the CPU with OpenVINO, from a cache of converted models."""

import hashlib
import os
import shutil
import tempfile
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from surgwf_ros import networks
from surgwf_ros.process import release_memory
from surgwf_ros.resources import cache_dir

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # Its import reports to a server otherwise.

import openvino

_CORE = openvino.Core()
_KEPT_MODELS = 16


class OpenVinoRunner:
    """Each thread that calls it has buffers of its own."""

    def __init__(self, compiled: openvino.CompiledModel, examples: Sequence[np.ndarray]) -> None:
        self._compiled, self._thread = compiled, threading.local()
        self(*examples)

    def __call__(self, *inputs: np.ndarray) -> Sequence[np.ndarray]:
        own = self._thread
        if not hasattr(own, "request"):
            own.request = self._compiled.create_infer_request()
            own.inputs = [tensor.data for tensor in own.request.input_tensors]
        for buffer, values in zip(own.inputs, inputs, strict=True):
            buffer[...] = values
        return own.request.infer(share_outputs=True).to_tuple()


def load(
    build: Callable[[], Any], examples: Sequence[np.ndarray], key: str, *, half: bool, int8: bool, lanes: int
) -> OpenVinoRunner:
    """Compile for `lanes` callers at once.

    Load one network at a time: OpenVINO switches the process's locale meanwhile, and two loads can leave it so.
    """
    identity = f"{key} {int8} {_code_version()}"
    folder = cache_dir("compiled") / hashlib.sha256(identity.encode()).hexdigest()[:32]
    bf16 = half and "BF16" in _CORE.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    precision = "bf16" if bf16 else "f32"
    options = {
        "PERFORMANCE_HINT": "LATENCY" if lanes == 1 else "THROUGHPUT",
        "NUM_STREAMS": lanes,
        "INFERENCE_PRECISION_HINT": precision,
        "ENABLE_CPU_PINNING": False,  # The cores are shared with the camera and the planner.
        "CACHE_DIR": str(folder / precision),
    }
    if folder.is_dir():
        with suppress(RuntimeError, OSError):
            os.utime(folder)  # The entries that were used longest ago are dropped.
            return OpenVinoRunner(_CORE.compile_model(folder / "model.xml", "CPU", options), examples)
        shutil.rmtree(folder, ignore_errors=True)  # A damaged entry is made again.
    _store(_convert(build(), examples, int8=int8), folder)
    release_memory()
    return OpenVinoRunner(_CORE.compile_model(folder / "model.xml", "CPU", options), examples)


@cache
def _code_version() -> str:
    """Hash what else decides a converted model: the networks' source and the converter."""
    sources = [*sorted(Path(networks.__file__).parent.glob("*.py")), Path(__file__).with_name("int8.py")]
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest() + openvino.get_version()


def _convert(module: Any, examples: Sequence[np.ndarray], *, int8: bool) -> openvino.Model:
    import torch

    from surgwf_ros.runtimes.int8 import quantise

    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        tensors = tuple(map(torch.from_numpy, examples))
        traced = torch.jit.trace(module, tensors, check_trace=False)
        model = openvino.convert_model(traced, example_input=tensors, input=[x.shape for x in examples])
    if int8:
        quantise(model)
    return model


def _store(model: openvino.Model, folder: Path) -> None:
    entries = sorted(folder.parent.glob("[!.]*"), key=lambda entry: entry.stat().st_mtime)
    for stale in entries[:-_KEPT_MODELS]:
        shutil.rmtree(stale, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        staged = Path(scratch, "model")
        openvino.save_model(model, staged / "model.xml", compress_to_fp16=False)
        with suppress(OSError):  # Another process got there first.
            staged.rename(folder)
