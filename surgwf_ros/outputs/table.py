"""A table for people to read, in a terminal or in the report."""

from collections.abc import Sequence
from typing import TypedDict

Cell = str | float


class Table(TypedDict):
    """It is a dict, so that it goes into JSON as it is."""

    title: str
    columns: list[str]
    rows: Sequence[Sequence[Cell]]
