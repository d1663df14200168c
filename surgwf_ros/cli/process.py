"""Settings of the whole process, which a command may choose and a library may not."""

import ctypes
import gc
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_for_frames() -> None:
    """Spend the cores on the encoder, and not on the system around it. Call it before importing NumPy."""
    for library in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(library, "1")  # Their threads would spin after each small job.
    sys.setswitchinterval(0.0005)  # The worker gives up the GIL often, and should not wait 5 ms for it.
    if platform.libc_ver()[0] == "glibc":  # Reuse the memory of large frames, rather than fault it in anew.
        for option, size in ((_M_MMAP_THRESHOLD, 32 << 20), (_M_TRIM_THRESHOLD, 128 << 20)):
            ctypes.CDLL(None).mallopt(option, size)


@contextmanager
def importing() -> Iterator[None]:
    """Import with no garbage collection, and keep later collections from walking all that was imported."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
