"""A CSV, text or xlsx file as cells of text, before anything is known of their meaning."""

import csv
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from surgwf_ros.data.labels.files import MAX_BYTES, MAX_CELLS, MAX_ROWS, check_limit, read_text
from surgwf_ros.errors import InputError

SPACES = " "  # As a separator it stands for any run of white space.
_SEPARATORS = ("\t", ";", ",", "|", SPACES)
_TOP_ROWS = 60  # A title, remarks or a tool's preamble may come before the header.
_MOST_COLUMNS = 2000
# A # starts a comment, unless it starts a spreadsheet's error such as #REF!.
_COMMENT = re.compile("#(?![A-Z/0]+[!?]|N/A)")

csv.field_size_limit(MAX_BYTES)  # Label Studio puts a whole case in one cell.


class Row(NamedTuple):
    number: int  # In the file, from 1.
    cells: list[str]  # Without the empty ones at its end.

    @property
    def is_comment(self) -> bool:
        return bool(_COMMENT.match(self.cells[0]))

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Body(NamedTuple):
    numbers: np.ndarray  # Of the rows.
    columns: list[list[str]]


class Sheet(ABC):
    """One way to see a file as rows: a workbook's sheet, or a text with one separator."""

    def __init__(self, path: Path, name: str = "", separator: str = "") -> None:
        self.path = path
        self.name = name
        self.separator = separator

    @abstractmethod
    def _cells(self, first: int, width: int) -> Iterator[tuple[int, list[str]]]:
        """Yield the rows from the number `first`. `width` is the table's, or 0 if not yet known."""

    def rows(self, first: int = 1, width: int = 0) -> Iterator[Row]:
        """Yield the rows that hold anything."""
        for number, cells in self._cells(first, width):
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(number, cells)

    @cached_property
    def top(self) -> list[Row]:
        return [row for row in islice(self.rows(), _TOP_ROWS) if len(row.cells) <= _MOST_COLUMNS]

    def body(self, first: int, width: int) -> Body:
        """Return `width` columns from the row `first` on, and one more if any row is longer."""
        numbers = []
        columns: list[list[str]] = [[] for _ in range(width + 1)]
        for row in self.rows(first, width):
            if row.is_comment:
                continue
            numbers.append(row.number)
            check_limit(self.path, len(numbers) * width, MAX_CELLS, "cells")
            for column, cell in zip(columns, row.cells + [""] * width, strict=False):
                column.append(cell)
        return Body(np.array(numbers, int), columns if any(columns[-1]) else columns[:-1])


class TextSheet(Sheet):
    def __init__(self, path: Path, text: str, separator: str) -> None:
        super().__init__(path, separator=separator)
        self._text = text

    def _offset(self, number: int) -> int:
        offset = 0
        for _ in range(number - 1):
            offset = self._text.index("\n", offset) + 1
        return offset

    def _cells(self, first: int, width: int) -> Iterator[tuple[int, list[str]]]:
        lines = (line[0] for line in re.compile(".*\n").finditer(self._text, self._offset(first)))
        if self.separator == SPACES:
            for number, line in enumerate(lines, start=first):
                # The last column takes the rest of the line, since a name may have spaces.
                yield number, line.replace("# ", "#", 1).strip().split(maxsplit=width - 1)
            return
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        number = first
        for cells in reader:
            if width and self._is_unclosed(cells, reader.line_num + first - 1 - number):
                raise InputError(f'{self.path}, row {number}: a quote (") is opened and never closed')
            yield number, list(map(str.strip, cells))
            number = first + reader.line_num

    def _is_unclosed(self, cells: list[str], further_lines: int) -> bool:
        """Say whether a quoted cell has swallowed the rest of the file."""
        return further_lines > 0 and cells[-1].endswith("\n") and self._text.endswith(cells[-1])

    def body(self, first: int, width: int) -> Body:
        columns = self._plain_columns(self._text[self._offset(first) :], width)
        if columns is None:
            return super().body(first, width)
        return Body(first + np.arange(len(columns[0])), columns)

    def _plain_columns(self, text: str, width: int) -> list[list[str]] | None:
        """Split a table with no quotes, comments or uneven rows at once, with no step for each row."""
        if '"' in text or "#" in text:
            return None
        separator = self.separator
        if separator == SPACES:
            text = text.replace("\t", SPACES)
        if text.endswith("\n\n"):
            text = text.rstrip("\n") + "\n"
        # Each line's end becomes a cell, so that it shows whether all rows are equally long.
        marked = text.replace("\n", f"{separator}\n{separator}")
        rows = (len(marked) - len(text)) // 2
        cells = marked.split(separator)
        stride = width + 1
        if len(cells) != rows * stride + 1 or cells[width::stride].count("\n") != rows:
            return None
        columns = [cells[column:-1:stride] for column in range(width)]
        if not text.isascii() or any(blank in text for blank in " \t" if blank != separator):
            return [list(map(str.strip, column)) for column in columns]
        return columns


def text_sheets(path: Path) -> list[Sheet]:
    """Return the text as split by each separator that it could have, the likeliest first."""
    text = read_text(path)
    counts = _count(text, ("\n", *_SEPARATORS))
    check_limit(path, counts["\n"], MAX_ROWS, "rows")
    check_limit(path, sum(counts.values()), MAX_CELLS, "cells and words")
    possible = [separator for separator in _SEPARATORS if counts[separator] or separator == SPACES]
    return [TextSheet(path, text, separator) for separator in possible]


def _count(text: str, characters: Iterable[str]) -> dict[str, int]:
    codes = np.frombuffer(text.encode(errors="replace"), np.uint8)  # Several times as fast as str.count.
    return {character: int(np.count_nonzero(codes == ord(character))) for character in characters}
