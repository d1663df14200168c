"""A data set: an ontology, and cases that each have a recording, labels and a split."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from surgwf_ros.data.labels.drafts import check_reviewed
from surgwf_ros.data.labels.formats import read_file
from surgwf_ros.data.labels.numbering import align_frames
from surgwf_ros.data.labels.presence import Presence
from surgwf_ros.data.labels.resolve import (
    Annotations,
    Labels,
    read_recording_labels,
    resolve,
    resolve_annotations,
)
from surgwf_ros.data.labels.tracks import Hints, PresenceKind, Track
from surgwf_ros.data.labels.values import Box
from surgwf_ros.data.recordings.base import Recording
from surgwf_ros.data.recordings.open import open_recording
from surgwf_ros.errors import InputError
from surgwf_ros.frames.view import Stereo
from surgwf_ros.ontology import Ontology, fold
from surgwf_ros.settings import Settings

Split = Literal["train", "val", "test"]
_SPLIT_SYNONYMS = {"training": "train", "validation": "val", "valid": "val", "testing": "test"}

# A fingerprint reads only samples, since a recording can have many gigabytes.
# Bundles store fingerprints, so a change here would hide the cases that they were trained on.
_SAMPLED_FILES = 16
_SAMPLE_POSITIONS = (0, 0.5)  # As shares of a file's size.
_SAMPLE_BYTES = 256 * 1024
_FINGERPRINT_DIGITS = 16
_LONGEST_OPERATION_S = 24 * 3600


def _keyword(value: object) -> str:
    word = fold(str(value))
    return _SPLIT_SYNONYMS.get(word, word)


def _forward_slashes(value: object) -> object:
    return value.strip().replace("\\", "/") if isinstance(value, str) else value


def _as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


_File = Annotated[Path, BeforeValidator(_forward_slashes)]


class CaseEntry(Settings):
    """One item of `cases` in dataset.yaml."""

    id: str = Field(min_length=1)
    recording: Annotated[tuple[_File, ...], BeforeValidator(_as_list)] = ()  # Its parts, in order.
    labels: Annotated[tuple[_File, ...], BeforeValidator(_as_list)]
    split: Annotated[Split, BeforeValidator(_keyword)] = "train"
    fps: float | None = Field(None, gt=0)
    topic: str | None = None
    stereo: Annotated[Stereo, BeforeValidator(_keyword)] = "none"
    group: str = ""
    first_label: int = Field(0, ge=0, le=1)  # The integer label that means the ontology's first class.
    first_frame: int | None = Field(None, ge=0, le=1)  # Where the label files do not show it themselves.


class Case:
    """One recorded operation. Its files are read when they are first needed."""

    def __init__(
        self, entry: CaseEntry, folder: Path, ontology: Ontology, *, allow_drafts: bool = False
    ) -> None:
        self.entry = entry
        self._allow_drafts = allow_drafts
        self.id = entry.id
        self.split = entry.split
        self.ontology = ontology
        self.paths = [folder / path.expanduser() for path in entry.recording]
        self.path = self.paths[0]  # It names the recording.
        self.label_paths = [folder / path.expanduser() for path in entry.labels]

    def open(self) -> Recording:
        return open_recording(self.paths, topic=self.entry.topic, fps=self.entry.fps)

    @property
    def labels(self) -> Labels:
        return self.annotations.labels

    def is_labelled(self, times: np.ndarray) -> np.ndarray:
        return np.any([track.at(times) != "" for track in self.labels.values()], axis=0)

    @property
    def boxes(self) -> Track[Box]:
        return self.annotations.boxes

    @property
    def presence(self) -> dict[PresenceKind, Presence]:
        """Every instrument and triplet in view. A kind that no label file gives is left out."""
        return self.annotations.presence

    @cached_property
    def annotations(self) -> Annotations:
        recording = self.open()
        files = read_recording_labels(
            self.label_paths,
            recording,
            self.paths,
            case_id=self.id,
            fps=self.entry.fps,
            first_frame=self.entry.first_frame,
        )
        check_reviewed(files, self.id, allow_drafts=self._allow_drafts)
        annotations = resolve_annotations(
            files, self.ontology, duration_s=recording.duration_s, first_label=self.entry.first_label
        )
        levels = self.ontology.levels
        if not any(annotations.labels.get(level) for level in levels):
            raise InputError(f"{self.label_paths[0]} labels no {' or '.join(levels)} within the recording")
        return annotations

    @cached_property
    def fingerprint(self) -> str:
        return recording_fingerprint(self.paths)

    @cached_property
    def part_fingerprints(self) -> set[str]:
        """Identify the recording and each of its parts, since two cases may have only one part in common."""
        return {self.fingerprint, *(_fingerprint(_files(path)) for path in self.paths)}

    @property
    def timing(self) -> object:
        """What, beside the recording's first part, decides its frames' times."""
        later = [file.stat() for path in self.paths[1:] for file in _files(path)]
        if not later:
            return self.entry.fps
        return self.entry.fps, [(stat.st_size, stat.st_mtime_ns) for stat in later]

    @property
    def labels_fingerprint(self) -> str:
        return _fingerprint(self.label_paths)


class UnrecordedCase:
    """An operation of which there are only labels. It adds to the forecast, and to nothing else."""

    def __init__(
        self, entry: CaseEntry, folder: Path, ontology: Ontology, *, allow_drafts: bool = False
    ) -> None:
        self.entry = entry
        self._allow_drafts = allow_drafts
        self.id = entry.id
        self.split = entry.split
        self.ontology = ontology
        self.paths: list[Path] = []
        self.label_paths = [folder / path.expanduser() for path in entry.labels]

    @cached_property
    def labels(self) -> Labels:
        hints = Hints(self.entry.fps, recording=self.id)  # So the id picks it from a file of several cases.
        files = [read_file(path, hints) for path in self.label_paths]
        check_reviewed(files, self.id, allow_drafts=self._allow_drafts)
        files = align_frames(files, first_frame=self.entry.first_frame)
        labels = resolve(files, self.ontology, first_label=self.entry.first_label)
        tracks = [track for level in self.ontology.levels if (track := labels.get(level))]
        if not tracks:
            raise InputError(f"{self.label_paths[0]} labels no {' or '.join(self.ontology.levels)}")
        for track in tracks:
            last = track.segments[-1]
            if last.end_s == math.inf:
                raise InputError(
                    f"{last.where}: case {self.id} has no recording, so its last label needs an end"
                )
            if last.end_s - track.segments[0].start_s > _LONGEST_OPERATION_S:
                raise InputError(
                    f"{last.where}: case {self.id} lasts more than 24 hours; check the unit of time"
                )
        return labels


@dataclass(frozen=True)
class Dataset:
    path: Path
    ontology: Ontology
    cases: list[Case]
    simulated: bool = False
    unrecorded: Sequence[UnrecordedCase] = ()

    def split(self, *names: str) -> list[Case]:
        return [case for case in self.cases if case.split in names]


def recording_fingerprint(parts: Sequence[Path]) -> str:
    """Identify a recording by a sample of its content, whatever it is called."""
    return _fingerprint([file for path in parts for file in _files(path)])


def _files(path: Path) -> list[Path]:
    return sorted(path.iterdir()) if path.is_dir() else [path]


def _fingerprint(paths: list[Path]) -> str:
    digest = hashlib.sha256()
    stride = max(1, len(paths) // _SAMPLED_FILES)
    for path in paths[::stride]:
        if not path.is_file():
            continue
        with path.open("rb") as file:
            for share in _SAMPLE_POSITIONS:
                offset = file.seek(int(share * path.stat().st_size))
                digest.update(str(offset).encode())
                digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:_FINGERPRINT_DIGITS]
