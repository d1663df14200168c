"""Read the tensors of someone else's PyTorch checkpoint, without running any code that it holds."""

import argparse
from pathlib import Path
from typing import Any

import torch

from surgwf_ros.errors import InputError

# Objects of these packages are commonly saved beside the tensors, and are skipped. Any other is refused.
_SKIPPED_PACKAGES = ("deepspeed.", "numpy.", "pathlib.")


class _Inert:
    """Stands in for each object that a checkpoint keeps beside its tensors, so that none of their code runs."""

    def __init__(self, *_: object, **__: object) -> None: ...

    def __setstate__(self, _: object) -> None: ...


def read_checkpoint(path: Path) -> dict[str, torch.Tensor]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        saved = _load_safely(path)
    except InputError:
        raise
    except Exception as error:  # zipfile, pickle and torch each have their own.
        raise InputError(f"{path} is not a readable PyTorch checkpoint ({type(error).__name__})") from None
    tensors = saved.get("model", saved.get("module", saved)) if isinstance(saved, dict) else None
    if not isinstance(tensors, dict) or not any(torch.is_tensor(value) for value in tensors.values()):
        raise InputError(f"{path} has no tensors under `model` or `module`")
    return {
        str(name).removeprefix("module."): value for name, value in tensors.items() if torch.is_tensor(value)
    }


def _load_safely(path: Path) -> Any:
    with torch.serialization.safe_globals([argparse.Namespace]):
        names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        refused = sorted(name for name in names if not name.startswith(_SKIPPED_PACKAGES))
        if refused:
            raise InputError(f"{path} would run code when loaded ({refused[0]}), so it is refused")
        # torch needs a separate class for each name.
        stand_ins: list[Any] = [(type("Inert", (_Inert,), {}), name) for name in names]
        with torch.serialization.safe_globals(stand_ins):
            return torch.load(path, map_location="cpu", weights_only=True)
