"""From command-line arguments to settings."""

from argparse import Namespace
from typing import TypeVar

from surgwf_ros.settings import Settings, validate

T = TypeVar("T", bound=Settings)


def settings(kind: type[T], arguments: Namespace) -> T:
    """Take the arguments that are named as the fields of `kind`."""
    given = {
        name: value
        for name, value in vars(arguments).items()
        if name in kind.model_fields and value is not None
    }
    if "model" in given:  # --model may be repeated, and the setting is one comma-separated string.
        given["model"] = ",".join(given["model"])
    return validate(kind, given, "option")
