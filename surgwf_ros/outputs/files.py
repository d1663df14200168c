"""Write result files without losing earlier ones."""

import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from surgwf_ros.errors import InputError
from surgwf_ros.outputs.checksum import check_unedited, is_edited

PROGRESS = "progress.json"  # In each recording's folder of an archive's results.
DRAFT = "labels.csv"  # The one result that people edit. Once they have, it is never replaced or removed.


def partial_path(path: Path) -> Path:
    """Return the name that a result has until it is complete."""
    return path.with_name(f"{path.stem}.partial{path.suffix}")


def check_free(folder: Path, names: Collection[str], *, overwrite: bool) -> None:
    """Refuse a folder that holds any of these results, complete or not."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; --out takes a folder")
    if DRAFT in names:
        check_unedited(folder / DRAFT)
    if overwrite:
        return
    for name in names:
        for path in (folder / name, partial_path(folder / name)):
            if path.exists():
                raise InputError(f"{path} exists; pass --overwrite or choose another --out")


def check_not_replaced(inputs: Iterable[Path], results: Iterable[Path]) -> None:
    """Refuse a job whose results would replace what it reads."""
    replaced = {path.resolve() for result in results for path in (result, partial_path(result))}
    for path in inputs:
        if replaced & {path.resolve(), *path.resolve().parents}:
            raise InputError(f"the results would replace {path}; choose another --out")


def remove_results(paths: Iterable[Path]) -> None:
    """Remove an earlier run's results, complete or not, so that none is taken for this run's."""
    for result in paths:
        for path in (result, partial_path(result)):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            elif not (path.name == DRAFT and is_edited(path)):
                path.unlink(missing_ok=True)
