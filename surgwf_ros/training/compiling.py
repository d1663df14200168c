"""Compile an encoder for training, and prove that the result computes what PyTorch does."""

from copy import deepcopy

import numpy as np
import torch

from surgwf_ros.errors import InputError
from surgwf_ros.networks.encoder import Encoder
from surgwf_ros.runtimes.backends import Backend
from surgwf_ros.runtimes.encoding import FrameEncoder

_TOLERANCE = (
    0.05  # Of the features' length. A GPU's rounding stays well below it, and a wrong layer far above.
)


def compile_checked(backend: Backend, encoder: Encoder) -> FrameEncoder:
    spec = encoder.spec
    # A smooth picture, since noise drives some networks to values at which rounding dominates.
    ramps = np.linspace((200, 40, 60), (90, 120, 30), spec.height * spec.width)
    picture = ramps.reshape(1, spec.height, spec.width, 3).astype(np.uint8)
    with torch.no_grad():
        expected = encoder(torch.from_numpy(picture))[0].numpy()
    refusal = f"the encoder {spec.name} cannot be compiled for {backend}; choose another, or --device torch"
    try:
        compiled = backend.encoder(lambda: deepcopy(encoder), spec, encoder.digest())
    except OSError:
        raise
    except Exception as error:  # The tracer and the converter raise many kinds.
        raise InputError(f"{refusal} ({type(error).__name__})") from None
    found, _ = compiled.runner(picture)
    if not np.linalg.norm(found - expected) <= _TOLERANCE * np.linalg.norm(expected):  # NaN fails too.
        raise InputError(f"{refusal} (its features differ from PyTorch's)")
    return compiled
