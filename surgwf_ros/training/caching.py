"""Fill the feature cache, here or on a cluster, and keep it within its bound."""

import fcntl
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from safetensors.numpy import load_file, save_file

from surgwf_ros.bundles.modules import build_encoder, to_arrays
from surgwf_ros.cluster import run_on_cluster
from surgwf_ros.data.dataset import Case
from surgwf_ros.errors import InputError
from surgwf_ros.networks.encoder import Encoder
from surgwf_ros.networks.specs import EncoderSpec
from surgwf_ros.runtimes.backends import Backend
from surgwf_ros.runtimes.encoding import FrameEncoder
from surgwf_ros.training.compiling import compile_checked
from surgwf_ros.training.features import FeatureCache
from surgwf_ros.training.logbook import progress

_GB = 10**9


class _EncodingTask(NamedTuple):
    cache: FeatureCache
    case: Case
    spec: EncoderSpec
    weights: Path  # A file, since a cluster's workers may have no network.
    device: str


def fill_here(cache: FeatureCache, cases: Sequence[Case], encoder: Encoder, backend: Backend) -> None:
    if missing := cache.missing(cases):
        compiled = compile_checked(backend, encoder)
        for case in missing:
            progress.info("encoding case %s", case.id)
            cache.fill(case, compiled)


def fill_on_cluster(
    cache: FeatureCache, cases: Sequence[Case], encoder: Encoder, *, device: str, cluster: str, scratch: Path
) -> None:
    """Let the workers write into the cache. Each chooses its own GPU or CPU if `device` is `auto`."""
    missing = cache.missing(cases)
    if not missing:
        return
    weights = scratch / f"encoder-{encoder.digest()}.safetensors"  # Workers remember it by its name.
    save_file(dict(to_arrays(encoder)), weights)
    tasks = [
        _EncodingTask(cache, _with_absolute_paths(case), encoder.spec, weights, device) for case in missing
    ]
    for task, error in run_on_cluster(cluster, _fill_on_worker, tasks):
        folder = cache.folder(task.case)
        if error:
            raise InputError(f"a worker could not encode case {task.case.id}: {error}")
        if not folder.exists():
            raise InputError(
                f"the workers do not share {folder.parent}; set XDG_CACHE_HOME to a folder that all of them see"
            )
        progress.info("encoded case %s", task.case.id)


def _with_absolute_paths(case: Case) -> Case:
    """Return a copy that a worker can open from another working folder."""
    case = copy(case)
    case.paths = [path.absolute() for path in case.paths]
    case.path = case.path.absolute()
    return case


def _fill_on_worker(task: _EncodingTask) -> None:
    task.cache.fill(task.case, _worker_encoder(task.spec, task.weights, task.device))


@lru_cache(maxsize=1)
def _worker_encoder(spec: EncoderSpec, weights: Path, device: str) -> FrameEncoder:
    return compile_checked(Backend.choose(device, offline=True), build_encoder(spec, load_file(weights)))


@contextmanager
def bounded(root: Path, limit_gb: float) -> Iterator[None]:
    """Use the cache, and then cut it back to its limit. Of several runs at once, the last to end does that."""
    with suppress(PermissionError):  # It may be another user's.
        root.chmod(0o700)  # It holds thumbnails of patients.
    with (root / ".lock").open("a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        _cut_back(root, limit_gb)


def _cut_back(root: Path, limit_gb: float) -> None:
    """Remove what killed runs left half written, and the cases that were used longest ago."""
    folders = [path for path in root.iterdir() if path.is_dir()]
    kept_bytes = 0
    for folder in sorted(folders, key=lambda path: path.stat().st_mtime_ns, reverse=True):
        is_staging = folder.name.startswith(".")
        if not is_staging:
            kept_bytes += sum(file.stat().st_size for file in folder.iterdir())
        if is_staging or kept_bytes > limit_gb * _GB:
            # Renamed first, so that an interrupt cannot leave half a case under its own name.
            shutil.rmtree(folder.rename(root / f".{folder.name}"))
