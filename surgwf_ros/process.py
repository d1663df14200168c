"""Threads and memory of the whole process."""

import ctypes
import gc
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_for_frames() -> None:
    """Spend the cores on the encoder, and not on the system around it. Only a command may call it, first."""
    for library in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(library, "1")  # Their threads would spin after each small job.
    sys.setswitchinterval(0.0005)  # The worker gives up the GIL often, and should not wait 5 ms for it.
    if _GLIBC:  # Reuse the memory of large frames, rather than fault it in anew.
        for option, size in ((_M_MMAP_THRESHOLD, 32 << 20), (_M_TRIM_THRESHOLD, 128 << 20)):
            _GLIBC.mallopt(option, size)


def release_memory() -> None:
    """Give back what a large job has freed, which would otherwise count against the process for good."""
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
