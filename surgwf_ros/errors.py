"""Errors that a user can mend, and the reading of settings files that raises them."""

import difflib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

ModelT = TypeVar("ModelT", bound=BaseModel)


class InputError(Exception):
    """Bad input. The message is one line that names the cause."""

    def __str__(self) -> str:
        return " ".join(super().__str__().split())


class Settings(BaseModel):
    """A frozen group of values that refuses unknown keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )


def nearest(name: str, known: Iterable[str]) -> str:
    """Return the known name that is spelled most like `name`."""
    return max(known, key=lambda other: difflib.SequenceMatcher(None, name.lower(), other.lower()).ratio())


def validate(model: type[ModelT], values: object, source: object) -> ModelT:
    """Build `model`, or name the first bad key and where it came from."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        key = ".".join(map(str, first["loc"]))
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            problem = "unknown key"
        elif isinstance(first["input"], str | int | float):
            problem += f", not {first['input']!r}"
        raise InputError(f"{source}: {key + ': ' if key else ''}{problem}") from None


def read_yaml(path: Path, *, as_text: bool = False) -> dict[str, Any]:
    """Read a YAML mapping. `as_text` keeps every value as typed, so that the id 010 is not 8."""
    try:
        values = yaml.load(path.read_bytes(), yaml.CBaseLoader if as_text else yaml.CSafeLoader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        hint = "; indent with spaces, not tabs" * (b"\n\t" in path.read_bytes())
        raise InputError(
            f"{path}: not valid YAML: {error}{hint}".replace('in "<byte string>", ', "at ")
        ) from None
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected a YAML mapping of keys to values")
    return values
