"""The thread that loads the models and recognises frames, always the newest."""

import threading
from collections import deque
from collections.abc import Callable

from surgwf_ros.inference.live import Job, LiveRecognition, Result
from surgwf_ros.inference.models import Models


class Worker:
    """It calls `wake` when it has become `ready`, has added to `results`, or has ended with a `failure`."""

    def __init__(self, models: Models, wake: Callable[[], object]) -> None:
        self._models = models
        self._recognition = LiveRecognition(models)
        self._wake = wake
        self._changed = threading.Condition()  # Guards the next two.
        self._job: Job | None = None
        self._stopping = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self.ready = False
        self.results: deque[Result] = deque()
        self.failure: Exception | None = None

    @property
    def has_waiting_job(self) -> bool:
        return self._job is not None

    def start(self) -> None:
        self._thread.start()

    def offer(self, job: Job) -> None:
        """Make this the next job, in place of any that waits."""
        with self._changed:
            self._job = job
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
            self._models.load()
            self.ready = True
        except Exception as error:
            self.failure = error
        self._notify()
        while self.ready and (job := self._take()):
            self.results.append(self._recognition.recognise(job))
            self._notify()

    def _notify(self) -> None:
        with self._changed:
            if not self._stopping:  # The node may be gone.
                self._wake()

    def _take(self) -> Job | None:
        with self._changed:
            self._changed.wait_for(lambda: self._job or self._stopping)
            job = self._job
            self._job = None
            return None if self._stopping else job
