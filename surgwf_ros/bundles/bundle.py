"""A model on disk: bundle.yaml and safetensors files. Reading one runs none of its content."""

import hashlib
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from surgwf_ros.bundles.manifest import FORMAT_VERSION, Manifest
from surgwf_ros.bundles.migrations import from_format_1
from surgwf_ros.errors import InputError
from surgwf_ros.frames.palette import Palette
from surgwf_ros.resources import share
from surgwf_ros.settings import read_yaml, validate

MANIFEST = "bundle.yaml"
_REQUIRED_PARTS = {"heads", "statistics"}
_PARTS = {*_REQUIRED_PARTS, "encoder"}
_ID_DIGITS = 8
Arrays = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    statistics: Arrays

    @property
    def id(self) -> str:
        return f"{self.folder.name}@{self.manifest.digest()[:_ID_DIGITS]}"

    @property
    def validated(self) -> bool:
        return self.manifest.domain_threshold is not None

    @property
    def palette(self) -> Palette:
        return Palette(self.statistics.get("palette"))

    def weights(self, part: str) -> Arrays | None:
        return load_file(self.folder / f"{part}.safetensors") if part in self.manifest.sha256 else None


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def load_bundle(name: str | Path = "") -> Bundle:
    """Read and verify a bundle. An empty name or `demo` is the shipped one."""
    folder = _find_folder(name)
    manifest = _read_manifest(folder / MANIFEST)
    for part, expected in manifest.sha256.items():
        path = folder / f"{part}.safetensors"
        if not path.is_file() or file_digest(path) != expected:
            problem = "damaged" if path.exists() else "missing"
            raise InputError(f"{path} is {problem}; copy the bundle again")
    return Bundle(folder, manifest, load_file(folder / "statistics.safetensors"))


def _find_folder(name: str | Path) -> Path:
    folder = Path(name).expanduser().absolute()
    if name == "" or (name == "demo" and not (folder / MANIFEST).is_file()):
        folder = share() / "models" / "demo"
    if folder.name == MANIFEST:
        folder = folder.parent
    if not (folder / MANIFEST).is_file():
        problem = f"it has no {MANIFEST}" if folder.exists() else "no such folder"
        raise InputError(f"{folder} is not a bundle: {problem}")
    return folder


def _read_manifest(path: Path) -> Manifest:
    values = read_yaml(path)
    if values.get("format_version") == 1:
        values = from_format_1(values)
    version = values.get("format_version")
    if version != FORMAT_VERSION:
        raise InputError(f"{path}: format_version is {version}, and this release reads 1 to {FORMAT_VERSION}")
    manifest = validate(Manifest, values, path)
    if not _REQUIRED_PARTS <= manifest.sha256.keys() <= _PARTS:
        raise InputError(f"{path} is damaged: sha256 must list heads and statistics")
    return manifest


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
    staged = scratch / "new"
    replaced = scratch / "old"
    try:
        staged.mkdir()
        _write_files(staged, manifest, parts)
        if folder.exists():  # Any other files in it, such as the user's notes, are kept.
            bundle_files = shutil.ignore_patterns(MANIFEST, *(f"{part}.*" for part in _PARTS))
            shutil.copytree(folder, staged, ignore=bundle_files, dirs_exist_ok=True)
            folder.rename(replaced)
        staged.rename(folder)
    finally:
        if replaced.exists() and not folder.exists():
            replaced.rename(folder)
        shutil.rmtree(scratch)
    return load_bundle(folder)


def _write_files(folder: Path, manifest: Manifest, parts: Mapping[str, Arrays | None]) -> None:
    digests = {}
    for part, arrays in parts.items():
        if arrays is None:
            continue
        path = folder / f"{part}.safetensors"
        save_file({key: np.asarray(value, order="C") for key, value in arrays.items()}, path)
        path.chmod(0o644)  # Others must be able to read a bundle.
        digests[part] = file_digest(path)
    manifest = manifest.model_copy(update={"sha256": digests})
    (folder / MANIFEST).write_text(manifest.to_yaml(), encoding="utf-8")
