"""Typed groups of settings, and the reading of the YAML files that hold them."""

from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from surgwf_ros.errors import InputError

ModelT = TypeVar("ModelT", bound=BaseModel)


class Settings(BaseModel):
    """A frozen group of values that refuses unknown keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )


def validate(model: type[ModelT], values: object, source: object) -> ModelT:
    """Build `model`, or name the first bad key and where it came from."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        errors = error.errors()
        # A misspelt key also leaves a required one missing, and the misspelling is the better clue.
        unknown_keys = [found for found in errors if found["type"] == "extra_forbidden"]
        first = (unknown_keys or errors)[0]
        key = ".".join(map(str, first["loc"]))
        problem = first["msg"].removeprefix("Value error, ")
        if unknown_keys:
            problem = "unknown key"
        elif isinstance(first["input"], str | int | float):
            problem += f", not {first['input']!r}"
        place = f"{source}: {key}" if key else source
        raise InputError(f"{place}: {problem}") from None


def read_yaml(path: Path, *, as_text: bool = False) -> dict[str, Any]:
    """Read a YAML mapping. `as_text` keeps every value as typed, so that the id 010 is not 8."""
    try:
        values = yaml.load(path.read_bytes(), yaml.CBaseLoader if as_text else yaml.CSafeLoader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        problem = str(error).replace('in "<byte string>", ', "at ")
        if b"\n\t" in path.read_bytes():
            problem += "; indent with spaces, not tabs"
        raise InputError(f"{path}: not valid YAML: {problem}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected a YAML mapping of keys to values")
    return values
