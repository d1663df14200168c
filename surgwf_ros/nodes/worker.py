"""The thread that loads the models and recognises frames, always the newest."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from surgwf_ros.inference.live import Job, LiveRecognition, Result
from surgwf_ros.inference.models import Models, ModelSummary
from surgwf_ros.inference.options import Options

_FIRST_RETRY_S = 1.0
_LONGEST_RETRY_S = 30.0  # Loading takes both cores, so attempts grow rarer.


@dataclass(frozen=True)
class Loaded:
    summary: ModelSummary


@dataclass(frozen=True)
class LoadFailed:
    error: Exception


Event = Loaded | LoadFailed | Result


class Worker:
    """It adds to `events` and calls `wake`. Models that fail to load, or keep failing, are loaded again."""

    def __init__(self, options: Options, wake: Callable[[], object]) -> None:
        self._options = options
        self._wake = wake
        self._changed = threading.Condition()  # Guards the next two.
        self._job: Job | None = None
        self._stopping = False
        self._thread: threading.Thread | None = None
        self._retry_s = _FIRST_RETRY_S
        self.events: deque[Event] = deque()

    @property
    def has_waiting_job(self) -> bool:
        return self._job is not None

    def start(self, checked: Models | None) -> None:
        """Start with models that are checked already, if there are any."""
        self._thread = threading.Thread(target=self._run, args=[checked], daemon=True)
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
        if self._thread is None:
            return True
        self._thread.join(timeout_s)
        return not self._thread.is_alive()

    def _run(self, models: Models | None) -> None:
        while not self._stopping:
            try:
                models = models or Models(self._options)
                models.load()
            except Exception as error:
                self._post(LoadFailed(error))
            else:
                self._post(Loaded(models.summary))
                self._serve(LiveRecognition(models))
            models = None
            with self._changed:
                self._changed.wait_for(lambda: self._stopping, self._retry_s)
            self._retry_s = min(2 * self._retry_s, _LONGEST_RETRY_S)

    def _serve(self, recognition: LiveRecognition) -> None:
        while not recognition.broken and (job := self._take()):
            result = recognition.recognise(job)
            if result.fault is None:
                self._retry_s = _FIRST_RETRY_S
            self._post(result)

    def _post(self, event: Event) -> None:
        self.events.append(event)
        with self._changed:
            if not self._stopping:  # The node may be gone.
                self._wake()

    def _take(self) -> Job | None:
        with self._changed:
            self._changed.wait_for(lambda: self._job or self._stopping)
            job = self._job
            self._job = None
            return None if self._stopping else job
