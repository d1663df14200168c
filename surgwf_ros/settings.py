"""Typed groups of settings, and the reading of the YAML files that hold them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, ValidationError, model_serializer

from surgwf_ros.errors import InputError

ModelT = TypeVar("ModelT", bound=BaseModel)

MAX_YAML_BYTES = 5_000_000  # Room for 20,000 cases.
MAX_YAML_DEPTH = 50
_VALUE_SIZE = 10  # What a value counts beside its text, since an empty one costs time and memory too.


class Settings(BaseModel):
    """A frozen group of values that refuses unknown keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )


class Extensible(Settings):
    """Settings that have gained keys since bundles were first stored."""

    # These are written only where they differ from their default, so that older bundles keep their ids.
    later_keys: ClassVar[tuple[str, ...]] = ()

    @model_serializer(mode="wrap")
    def _omit_later_defaults(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        values = serialise(self)
        for key in self.later_keys:
            if getattr(self, key) == type(self).model_fields[key].get_default(call_default_factory=True):
                values.pop(key, None)
        return values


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
        with path.open("rb") as file:
            content = file.read(MAX_YAML_BYTES + 1)
        if len(content) > MAX_YAML_BYTES:
            raise InputError(f"{path} is over a YAML file's limit of {MAX_YAML_BYTES:,} bytes")
        _check_structure(content, path)
        values = yaml.load(content, yaml.CBaseLoader if as_text else yaml.CSafeLoader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        problem = str(error).replace('in "<byte string>", ', "at ")
        hint = "; indent with spaces, not tabs" if b"\n\t" in content else ""
        raise InputError(f"{path}: not valid YAML: {problem}{hint}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected a YAML mapping of keys to values")
    return values


@dataclass
class _OpenCollection:
    anchor: str | None
    size_before: int
    is_mapping: bool
    children: int = 0
    deepest: int = 0  # How far its children are nested.
    keys: set[str] = field(default_factory=set)


def _check_structure(content: bytes, path: Path) -> None:
    """Measure the document as if its aliases were written out, before anything is built from it.

    Also refuse a key that is given twice, of which the loader would silently keep the last.
    """
    size = 0
    anchored: dict[str | None, tuple[int, int]] = {}  # Each finished node's size and depth.
    stack = [_OpenCollection(None, 0, is_mapping=False)]
    for event in yaml.parse(content, yaml.CBaseLoader):
        parent = stack[-1]
        depth = 0
        where = f"{path}, line {event.start_mark.line + 1}" if event.start_mark else str(path)
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append(_OpenCollection(event.anchor, size, isinstance(event, yaml.MappingStartEvent)))
            size += _VALUE_SIZE
        elif isinstance(event, yaml.CollectionEndEvent):
            closed = stack.pop()
            depth = closed.deepest + 1
            anchored[closed.anchor] = (size - closed.size_before, depth)
        elif isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = (_VALUE_SIZE + len(event.value), 0)
            size += _VALUE_SIZE + len(event.value)
            if parent.is_mapping and parent.children % 2 == 0:
                if event.value in parent.keys:
                    raise InputError(f"{where}: {event.value!r} is given twice")
                parent.keys.add(event.value)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchored:
                raise InputError(f"{where}: *{event.anchor} names no value that is complete before it")
            alias_size, depth = anchored[event.anchor]
            size += alias_size
        if isinstance(event, yaml.NodeEvent):
            parent.children += 1
        stack[-1].deepest = max(stack[-1].deepest, depth)
        if size > MAX_YAML_BYTES:
            raise InputError(f"{where}: with its aliases written out, it is over a YAML file's size limit")
        if len(stack) + depth > MAX_YAML_DEPTH:
            raise InputError(f"{where}: it is nested more than {MAX_YAML_DEPTH} deep")
