"""Find out whether a GPU really works, before anything relies on it."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from surgwf_ros.errors import InputError
from surgwf_ros.runtimes.agreement import MOST_ERROR, outputs_of, relative_error, trial_inputs
from surgwf_ros.runtimes.encoding import Runner


class GpuError(InputError):
    """A GPU is listed, but cannot do the work."""

    def __init__(self, device: str, cause: str) -> None:
        super().__init__(f"device: {device} does not work ({cause})")


def gpu_count() -> int:
    try:
        ctypes.CDLL("libcuda.so.1")  # With no driver there is no need to wait for torch's import.
    except OSError:
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


@contextmanager
def _blaming(device: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, AssertionError) as error:  # A torch built without CUDA raises the second.
        first_line = str(error).strip().partition("\n")[0]
        raise GpuError(device, first_line or type(error).__name__) from None


def try_gpu(device: str) -> None:
    """Run one kernel. This fails on a card that is too old for this torch, or whose memory is full."""
    import torch

    with _blaming(device):
        torch.ones(2, device=device).sum().item()


def checked_runner(module: Any, examples: Sequence[np.ndarray], device: str, *, half: bool) -> Runner:
    """Move a network to the GPU, and make sure that it answers there as it did on the CPU."""
    from surgwf_ros.runtimes import torch_runner

    inputs = trial_inputs(examples)
    expected = outputs_of(torch_runner.EagerRunner(module), inputs)
    with _blaming(device):
        runner = torch_runner.CudaRunner(module, examples, device, half=half)
        error = relative_error(outputs_of(runner, inputs), expected)
    if error > MOST_ERROR:
        raise GpuError(device, f"its answers differ from the CPU's by {error:.0%}")
    return runner
