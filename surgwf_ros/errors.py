"""Errors that a user can mend."""

import difflib
from collections.abc import Iterable

BAD_INPUT = 2  # The exit status for an InputError. The launch files do not respawn a node that gives it.


class InputError(Exception):
    """Bad input. The message is one line that names the cause."""

    def __str__(self) -> str:
        return " ".join(super().__str__().split())


def nearest(name: str, known: Iterable[str]) -> str:
    """Return the known name that is spelled most like `name`."""
    return max(known, key=lambda other: difflib.SequenceMatcher(None, name.lower(), other.lower()).ratio())
