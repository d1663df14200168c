"""Errors that a user can mend."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """Bad input. The message is one line that names the cause."""

    def __str__(self) -> str:
        return " ".join(super().__str__().split())


def nearest(name: str, known: Iterable[str]) -> str:
    """Return the known name that is spelled most like `name`."""
    return max(known, key=lambda other: difflib.SequenceMatcher(None, name.lower(), other.lower()).ratio())
