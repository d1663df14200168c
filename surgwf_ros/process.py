"""Threads and memory of the whole process."""

import ctypes
import gc
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
# mallopt's parameters, from malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_MIB = 2**20
_LARGEST_HEAP_BLOCK = 32 * _MIB  # Holds a 4K RGB frame.
_FREE_HEAP_KEPT = 128 * _MIB  # Holds several.
_GIL_SWITCH_S = 0.0005  # The worker gives up the GIL often, and should not wait the default 5 ms for it.


def tune_for_frames() -> None:
    """Leave the cores to the encoder. This affects the whole process: call it only at a command's start."""
    for variable in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")  # These libraries' threads would spin after each small job.
    sys.setswitchinterval(_GIL_SWITCH_S)
    _keep_freed_memory()


def tune_for_training() -> None:
    """Let idle threads sleep, since spinning ones make a shared machine several times slower. Call it first."""
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # The least that it takes: 2^4 cycles.
    _keep_freed_memory()


def _keep_freed_memory() -> None:
    """Reuse the memory of large frames and batches, rather than fault it in anew."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, _LARGEST_HEAP_BLOCK)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, _FREE_HEAP_KEPT)


def release_memory() -> None:
    """Return freed memory to the system after a large job. glibc would otherwise keep it."""
    gc.collect()
    if _GLIBC:
        _GLIBC.malloc_trim(0)


@contextmanager
def importing() -> Iterator[None]:
    """Import with no garbage collection, and keep later collections from walking all that was imported."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
