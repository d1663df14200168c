"""Compare a fast runner with the fp32 reference, on inputs that it has not seen."""

from collections.abc import Sequence

import numpy as np

from surgwf_ros.runtimes.encoding import Runner

MOST_ERROR = 0.1  # Well above the rounding of fp16 or int8, and well below a wrong or stale answer.
_PATCHES = 8  # A side of a trial picture has this many, since fine noise would average out to grey.


def trial_inputs(examples: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Return inputs of the same shapes: a patchwork for a picture, and noise for anything else."""
    random = np.random.default_rng(0)
    inputs = []
    for example in examples:
        if example.dtype == np.uint8:
            batch, height, width, channels = example.shape
            patches = random.integers(0, 256, (batch, _PATCHES, _PATCHES, channels), np.uint8)
            rows = np.arange(height) * _PATCHES // height
            columns = np.arange(width) * _PATCHES // width
            inputs.append(np.ascontiguousarray(patches[:, rows][:, :, columns]))
        else:
            inputs.append(random.standard_normal(example.shape).astype(example.dtype))
    return inputs


def outputs_of(runner: Runner, inputs: Sequence[np.ndarray]) -> np.ndarray:
    """Return a copy of all the outputs, end to end."""
    return np.concatenate([output.ravel() for output in runner(*inputs)])


def relative_error(found: np.ndarray, expected: np.ndarray) -> float:
    """Return the size of the difference over the size of `expected`, or infinity if `found` is not finite."""
    if not np.isfinite(found).all():
        return np.inf
    return float(np.linalg.norm(found - expected) / (np.linalg.norm(expected) + np.finfo(np.float32).eps))
