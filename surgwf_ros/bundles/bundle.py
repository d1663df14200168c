"""A model on disk: bundle.yaml and safetensors files. Reading one runs none of its content."""

import hashlib
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from pydantic import Field
from safetensors.numpy import load_file, save_file

from surgwf_ros.errors import InputError
from surgwf_ros.networks.specs import EncoderSpec, HeadsSpec
from surgwf_ros.ontology import Ontology
from surgwf_ros.resources import share
from surgwf_ros.settings import Settings, read_yaml, validate

FORMAT_VERSION = 1
MANIFEST = "bundle.yaml"
Arrays = Mapping[str, np.ndarray]


class FilterSpec(Settings):
    enabled: bool = True
    stages: int = Field(3, ge=1, le=16)  # A phase is a chain of this many states, so it has a typical length.
    evidence: float = Field(1.0, gt=0)  # The weight of one stride of evidence.
    doubt: float = Field(0.02, gt=0)  # Added to every probability, so that no one frame is decisive.
    margin: float = Field(0.3, ge=0, lt=1)  # The lead in probability that another class needs to be shown.
    unseen: float = Field(1e-3, gt=0)  # How often a transition that no label shows is taken to have occurred.


class BlockingSpec(Settings):
    phases: tuple[int, ...]  # Those in which blocking was labelled. It is judged in no other.
    settle_s: float = Field(0.0, ge=0)


class SeenCase(Settings):
    """A case that shaped the bundle."""

    id: str
    split: str
    recording: str  # Fingerprints, by which `evaluate` knows the case again.
    labels: str


class Provenance(Settings):
    description: str
    simulated: bool = False
    preset: str = ""
    seed: int = 0
    probe_shares: dict[str, float] = Field(default_factory=dict)  # For the record; the weights hold them.
    cases: tuple[SeenCase, ...] = ()


class Manifest(Settings):
    format_version: int = FORMAT_VERSION
    training: Provenance
    scores: dict[str, float] = Field(default_factory=dict)  # On held-out cases, in percent.
    encoder: EncoderSpec
    encoder_sha256: str
    features: int = Field(gt=0)
    heads: HeadsSpec
    filter: FilterSpec
    blocking: BlockingSpec | None = None  # None unless both good and failed clamps were seen.
    gated: bool = False  # Whether both effective and under-effective frames were seen.
    calibration: dict[str, tuple[float, float]] = Field(default_factory=dict)  # Scale and offset of log odds.
    domain_threshold: float | None = None
    ontology: Ontology
    sha256: dict[str, str] = Field(default_factory=dict)  # Of heads, statistics and, if embedded, encoder.


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    statistics: Arrays

    @property
    def id(self) -> str:
        digest = hashlib.sha256(self.manifest.model_dump_json().encode()).hexdigest()
        return f"{self.folder.name}@{digest[:8]}"

    @property
    def validated(self) -> bool:
        return self.manifest.domain_threshold is not None

    def weights(self, part: str) -> Arrays | None:
        return load_file(self.folder / f"{part}.safetensors") if part in self.manifest.sha256 else None


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def load_bundle(name: str | Path = "") -> Bundle:
    """Read and verify a bundle. An empty name or `demo` is the shipped one."""
    folder = Path(name).expanduser().absolute()
    if name == "" or (name == "demo" and not (folder / MANIFEST).is_file()):
        folder = share() / "models" / "demo"
    folder = folder.parent if folder.name == MANIFEST else folder
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"{folder} is not a bundle: {'it has no ' + MANIFEST if folder.exists() else 'no such folder'}"
        )
    values = read_yaml(folder / MANIFEST)
    if (version := values.get("format_version")) != FORMAT_VERSION:
        raise InputError(
            f"{folder / MANIFEST}: format_version is {version}, and this release reads {FORMAT_VERSION}"
        )
    manifest = validate(Manifest, values, folder / MANIFEST)
    if not {"heads", "statistics"} <= manifest.sha256.keys() <= {"heads", "statistics", "encoder"}:
        raise InputError(f"{folder / MANIFEST} is damaged: sha256 must list heads and statistics")
    for part, expected in manifest.sha256.items():
        path = folder / f"{part}.safetensors"
        if not path.is_file() or file_digest(path) != expected:
            raise InputError(f"{path} is {'damaged' if path.exists() else 'missing'}; copy the bundle again")
    return Bundle(folder, manifest, load_file(folder / "statistics.safetensors"))


def check_target(folder: Path, *, overwrite: bool) -> None:
    """Refuse a place where saving a bundle would lose something."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} exists and is not a bundle; choose another --out")
    if not overwrite:
        raise InputError(f"{folder} holds a bundle already; pass --overwrite or choose another --out")


def save_bundle(folder: Path, manifest: Manifest, parts: Mapping[str, Arrays | None]) -> Bundle:
    """Write the whole bundle beside `folder`, and only then put it in place."""
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{folder.name}-", dir=folder.parent))
    staged, replaced = scratch / "new", scratch / "old"
    try:
        staged.mkdir()
        digests = {}
        for part, arrays in parts.items():
            if arrays is not None:
                path = staged / f"{part}.safetensors"
                save_file({key: np.asarray(value, order="C") for key, value in arrays.items()}, path)
                path.chmod(0o644)
                digests[part] = file_digest(path)
        values: dict[str, Any] = manifest.model_copy(update={"sha256": digests}).model_dump(mode="json")
        text = yaml.safe_dump(values, sort_keys=False, default_flow_style=None, allow_unicode=True, width=110)
        (staged / MANIFEST).write_text(text, encoding="utf-8")
        if folder.exists():
            ours = shutil.ignore_patterns(MANIFEST, "heads.*", "statistics.*", "encoder.*")
            shutil.copytree(folder, staged, ignore=ours, dirs_exist_ok=True)  # The user's own notes stay.
            folder.rename(replaced)
        staged.rename(folder)
    finally:
        if replaced.exists() and not folder.exists():
            replaced.rename(folder)
        shutil.rmtree(scratch)
    return load_bundle(folder)
