"""Write result files without losing earlier ones."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from surgwf_ros.errors import InputError

_TEXT_COLUMNS = {
    "phase",
    "step",
    "task",
    "activity",
    "instrument",
    "verb",
    "target",
    "reason",
    "text",
    "case",
}


def partial(path: Path) -> Path:
    return path.with_name(f"{path.stem}.partial{path.suffix}")


def check_free(folder: Path, names: Iterable[str], *, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; --out takes a folder")
    for name in () if overwrite else names:
        for path in (folder / name, partial(folder / name)):
            if path.exists():
                raise InputError(f"{path} exists; pass --overwrite or choose another --out")


class TableWriter:
    """Write rows, keeping users' text from being read as a formula by a spreadsheet."""

    def __init__(self, file: IO[str], columns: Iterable[str] = ()) -> None:
        self._writer, self._columns = csv.writer(file), list(columns)
        if self._columns:
            self._writer.writerow(self._columns)

    def write(self, row: Mapping[str, str]) -> None:
        if not self._columns:
            self._columns = list(row)
            self._writer.writerow(self._columns)
        self._writer.writerow(
            "'" + cell if name in _TEXT_COLUMNS and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
            for name, cell in row.items()
        )


@contextmanager
def table(path: Path, columns: Iterable[str] = ()) -> Iterator[TableWriter]:
    """Write NAME.partial.csv line by line, and name it NAME.csv only on success. Even a kill leaves it marked."""
    with partial(path).open("w", newline="", encoding="utf-8", buffering=1) as file:
        yield TableWriter(file, columns)
    partial(path).replace(path)
