"""A table whose columns have been given their roles."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from surgwf_ros.data.labels.header import Meaning, Role
from surgwf_ros.data.labels.sheets import Sheet
from surgwf_ros.data.labels.times import whole_numbers
from surgwf_ros.errors import InputError


@dataclass(frozen=True)
class Column:
    title: str
    meaning: Meaning
    cells: list[str]

    @cached_property
    def changes(self) -> np.ndarray:
        """Whether each row after the first differs from the one before it."""
        cells = np.fromiter(self.cells, object, len(self.cells))
        return cells[1:] != cells[:-1]

    @cached_property
    def integers(self) -> np.ndarray | None:
        """Its cells as numbers, if each is a whole number or a numbered picture's name."""
        return whole_numbers(self.cells)

    @cached_property
    def values(self) -> list[str]:
        """What its cells hold, each once and in order. An empty cell holds nothing."""
        return [value for value in dict.fromkeys(self.cells) if value]


@dataclass(frozen=True)
class Table:
    path: Path
    numbers: np.ndarray  # Of the rows in the file.
    columns: list[Column]
    layout: str = "table"  # Or the tool that wrote it.
    has_header: bool = True
    offset_s: float = 0.0  # What its times read at the recording's start.

    def __len__(self) -> int:
        return len(self.numbers)

    def where(self, row: int) -> str:
        return f"{self.path}, row {self.numbers[row]}"

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.where(row)}: {problem}")

    def all(self, role: Role) -> list[Column]:
        return [column for column in self.columns if column.meaning.role is role]

    def first(self, role: Role) -> Column | None:
        return next(iter(self.all(role)), None)

    def take(self, rows: Iterable[int]) -> "Table":
        kept = list(rows)
        columns = [replace(column, cells=[column.cells[row] for row in kept]) for column in self.columns]
        return replace(self, numbers=self.numbers[kept], columns=columns)

    def swap(self, old: Column, *new: Column) -> "Table":
        """Put the `new` columns, which may be none, in the place of `old`."""
        return replace(self, columns=[*(column for column in self.columns if column is not old), *new])


def read_columns(sheet: Sheet, first_row: int, titles: Sequence[str], meanings: Sequence[Meaning]) -> Table:
    """Read a sheet from `first_row` on. The cells beyond the titles form a last column, with no role."""
    body = sheet.body(first_row, len(titles))
    headings = [*zip(titles, meanings, strict=True), ("", Meaning(Role.SURPLUS))]
    columns = [Column(*heading, cells) for heading, cells in zip(headings, body.columns, strict=False)]
    return Table(sheet.path, body.numbers, columns)
