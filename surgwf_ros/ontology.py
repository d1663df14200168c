"""The vocabulary of a procedure: its phases, its levels and the valid paths through them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from surgwf_ros.errors import InputError, nearest
from surgwf_ros.resources import shipped_or_path
from surgwf_ros.settings import Settings, read_yaml, validate

HIERARCHY = ("step", "task", "activity")
LEVELS = ("phase", *HIERARCHY)
PLURALS = {"phase": "phases", "step": "steps", "task": "tasks", "activity": "activities"}
TRIPLET = ("instrument", "verb", "target")

_PHASE_FIELDS = ("phases", "transitions", "clamp")  # The other fields describe the hierarchy.
_WHOLE_NUMBER = re.compile(r"([-+]?\d+)([.,]0*)?")  # Spreadsheets write 3 as 3.0 or 3,0.


def fold(name: str) -> str:
    """Drop the case, spaces and punctuation in which spellings of one name differ."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


class Term(Settings):
    """One class. It is written as a bare name, or with a short code and a triplet."""

    name: str
    code: str = ""
    triplet: tuple[str, str, str] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return value
        parts = [part.strip() for part in str(value).split(",")]
        return {"name": value, "triplet": parts if len(parts) == len(TRIPLET) else None}


class ClampPhases(Settings):
    """What the phases mean for the clamp."""

    closes: str
    opens: str
    during: tuple[str, ...] = ()  # Work that is usually done under the clamp.
    after: tuple[str, ...] = ()  # Work that is not expected under it.


class Ontology(Settings):
    """Phases, a hierarchy of up to three levels, or both."""

    phases: tuple[Term, ...] = ()
    transitions: dict[str, tuple[str, ...]] = {}  # noqa: RUF012  A phase left out may lead to any.
    clamp: ClampPhases | None = None
    steps: tuple[Term, ...] = ()
    tasks: tuple[Term, ...] = ()
    activities: tuple[Term, ...] = ()
    paths: tuple[tuple[str, ...], ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.levels:
            raise ValueError("an ontology needs phases, steps, tasks or activities")
        for level in self.levels:
            for position, term in enumerate(self.terms(level)):
                if not fold(term.name) or self._lookup[level][fold(term.name)] != position:
                    raise ValueError(f"the {level} name {term.name!r} is empty or listed twice")
        if len(self.hierarchy) > 1 and not self.paths:
            raise ValueError(f"list the valid `paths` through {', '.join(self.hierarchy)}")
        if any(len(path) != len(self.hierarchy) for path in self.paths):
            raise ValueError(f"each path needs one name for each of {', '.join(self.hierarchy)}")
        try:
            _ = self.path_ids, self.roles, self.forbidden  # Computing these looks up every name in them.
        except InputError as error:
            raise ValueError(str(error)) from None
        return self

    def terms(self, level: str) -> tuple[Term, ...]:
        return getattr(self, PLURALS[level])

    def names(self, level: str) -> list[str]:
        return [term.name for term in self.terms(level)]

    @cached_property
    def levels(self) -> tuple[str, ...]:
        return tuple(level for level in LEVELS if self.terms(level))

    @cached_property
    def hierarchy(self) -> tuple[str, ...]:
        return tuple(level for level in HIERARCHY if self.terms(level))

    @cached_property
    def _lookup(self) -> dict[str, dict[str, int]]:
        """Each level's positions, by every folded spelling of a class."""
        lookup: dict[str, dict[str, int]] = {level: {} for level in LEVELS}
        for level in LEVELS:
            for position, term in enumerate(self.terms(level)):
                for spelling in (term.code + term.name, term.code, term.name):
                    if spelling:
                        lookup[level][fold(spelling)] = position
        return lookup

    def find(self, level: str, label: str) -> int | None:
        """Look a class up by its position, name or code."""
        number = _WHOLE_NUMBER.fullmatch(label)
        if number and label not in self.names(level):
            position = int(number[1])
            return position if 0 <= position < len(self.terms(level)) else None
        return self._lookup[level].get(fold(label))

    def index(self, level: str, label: str) -> int:
        """Look a class up, or raise an error that names the nearest one."""
        found = self.find(level, label)
        if found is not None:
            return found
        names = self.names(level)
        if not names:
            raise InputError(f"{label!r} is given as a {level}, but the ontology has no {PLURALS[level]}")
        if label.lstrip("-").isdigit():
            raise InputError(f"unknown {level} {label}: the numbers run from 0 to {len(names) - 1}")
        raise InputError(f"unknown {level} {label!r}; the nearest known name is {nearest(label, names)!r}")

    @cached_property
    def path_ids(self) -> list[tuple[int, ...]]:
        """The valid combinations of the hierarchy's levels, as positions."""
        if len(self.hierarchy) == 1 and not self.paths:
            return [(position,) for position in range(len(self.terms(self.hierarchy[0])))]
        return [tuple(map(self.index, self.hierarchy, path)) for path in self.paths]

    @cached_property
    def roles(self) -> dict[int, str]:
        """The field of `clamp` that names each phase."""
        if self.clamp is None:
            return {}
        roles = {}
        for role, value in self.clamp:
            names = [value] if isinstance(value, str) else value
            for name in names:
                roles[self.index("phase", name)] = role
        return roles

    @cached_property
    def manoeuvres(self) -> list[int]:
        """The phases that close and open the clamp."""
        return [phase for phase, role in self.roles.items() if role in ("closes", "opens")]

    @cached_property
    def forbidden(self) -> list[tuple[int, int]]:
        """The changes of phase that `transitions` rules out."""
        changes = []
        for source, targets in self.transitions.items():
            allowed = {self.index("phase", name) for name in targets}
            for target in range(len(self.phases)):
                if target not in allowed:
                    changes.append((self.index("phase", source), target))
        return changes

    def only(self, *, phases: bool, hierarchy: bool) -> "Ontology":
        """Keep the phases, the hierarchy or both."""
        kept = {}
        for field, value in self.model_dump().items():
            wanted = phases if field in _PHASE_FIELDS else hierarchy
            if wanted:
                kept[field] = value
        return Ontology(**kept)


def merge(parts: Iterable[dict[str, Any]], source: object) -> Ontology:
    """Join ontologies that describe different levels."""
    merged: dict[str, Any] = {}
    for part in parts:
        given = {key: value for key, value in part.items() if value}
        if twice := sorted(merged.keys() & given.keys()):
            raise InputError(f"{source}: {twice[0]} are defined more than once")
        merged |= given
    return validate(Ontology, merged, source)


def load_ontology(*names: str) -> Ontology:
    """Load and join shipped ontologies or YAML files."""
    files: list[Path] = [shipped_or_path("ontologies", name) for name in names]
    return merge((read_yaml(file, as_text=True) for file in files), ", ".join(names))
