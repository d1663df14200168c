"""A thread that always works on the newest item."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Worker(Generic[T]):
    """Run `prepare` and `on_ready` once, then `work` on each item that is not replaced while it waits."""

    def __init__(
        self, prepare: Callable[[], object], on_ready: Callable[[], object], work: Callable[[T], None]
    ) -> None:
        self._prepare, self._on_ready, self._work = prepare, on_ready, work
        self._changed = threading.Condition()
        self._item: T | None = None
        self._stopping = False
        self.ready = self.busy = False
        self.failure: Exception | None = None  # What ended the thread.
        self._thread = threading.Thread(target=self._run, daemon=True)

    @property
    def waiting(self) -> bool:
        return self._item is not None

    def start(self) -> None:
        self._thread.start()

    def offer(self, item: T) -> None:
        with self._changed:
            self._item, self.busy = item, True
            self._changed.notify()

    def stop(self, timeout_s: float) -> bool:
        """Return whether the thread has ended. It cannot be interrupted inside a library."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(timeout_s)
        return not self._thread.is_alive()

    def _run(self) -> None:
        try:
            self._prepare()
            self.ready = True
            self._on_ready()
            while (item := self._take()) is not None:
                self._work(item)
        except Exception as error:
            self.failure = error

    def _take(self) -> T | None:
        with self._changed:
            self.busy = self.waiting
            self._changed.wait_for(lambda: self.waiting or self._stopping)
            item, self._item = self._item, None
            return None if self._stopping else item
