"""Write result files without losing earlier ones."""

from collections.abc import Iterable
from pathlib import Path

from surgwf_ros.errors import InputError


def partial_path(path: Path) -> Path:
    """Return the name that a result has until it is complete."""
    return path.with_name(f"{path.stem}.partial{path.suffix}")


def check_free(folder: Path, names: Iterable[str], *, overwrite: bool) -> None:
    """Refuse a folder that holds any of these results, complete or not."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; --out takes a folder")
    if overwrite:
        return
    for name in names:
        for path in (folder / name, partial_path(folder / name)):
            if path.exists():
                raise InputError(f"{path} exists; pass --overwrite or choose another --out")
