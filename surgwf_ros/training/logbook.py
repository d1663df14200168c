"""Keep a run's messages and progress in a file."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

progress = logging.getLogger("surgwf_ros.progress")  # What a terminal shows as a bar instead.
record = logging.getLogger("surgwf_ros.record")  # For the file alone.
record.propagate = False


@contextmanager
def logging_to(path: Path) -> Iterator[None]:
    """Append to the file, so that a resumed run continues it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    package = logging.getLogger("surgwf_ros")
    level = package.level
    package.setLevel(logging.INFO)
    progress.propagate = not sys.stderr.isatty()
    loggers = [package, record] if progress.propagate else [package, record, progress]
    for logger in loggers:
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
        handler.close()
        package.setLevel(level)
