"""The thread that decodes a live video stream, so that neither the executor nor a slow model loses a packet."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from surgwf_ros.frames.pictures import Picture, PictureStream

log = logging.getLogger(__name__)
_MOST_WAITING = 60  # Packets: 2 s at 30 Hz. A longer backlog would pass off old pictures as new.
_MOST_PICTURES = 30  # If the caller stalls, the oldest decoded frames give way.
_STOP_S = 0.5  # Longer than a packet takes.


class LiveVideo:
    """It calls `wake` when it has added to `pictures`. Its thread starts with the first packet."""

    def __init__(self, wake: Callable[[], object]) -> None:
        self.pictures: deque[Picture] = deque(maxlen=_MOST_PICTURES)
        self._wake = wake
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._changed = threading.Condition()  # Guards the next three.
        self._waiting: deque[Any] = deque()
        self._dropped = False
        self._stopping = False

    def offer(self, message: Any) -> bool:
        """Queue a packet. Return False if a backlog had to be dropped for it."""
        if self._thread.ident is None:
            self._thread.start()
        with self._changed:
            keeping_up = len(self._waiting) < _MOST_WAITING
            if not keeping_up:
                self._waiting.clear()
                self._dropped = True
            self._waiting.append(message)
            self._changed.notify()
        return keeping_up

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        if self._thread.is_alive():
            self._thread.join(_STOP_S)

    def _run(self) -> None:
        stream = PictureStream()
        while taken := self._take():
            message, follows_drop = taken
            try:
                pictures = list(stream.finish()) if follows_drop else []
                pictures += stream.feed(message)
            except Exception as error:  # The next keyframe may be fine.
                log.error("the video decoder failed, and starts again: %s: %s", type(error).__name__, error)
                stream = PictureStream()
                continue
            with self._changed:
                self.pictures += pictures
                if pictures and not self._stopping:  # The node may be gone.
                    self._wake()

    def _take(self) -> tuple[Any, bool] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._stopping)
            if self._stopping:
                return None
            follows_drop = self._dropped
            self._dropped = False
            return self._waiting.popleft(), follows_drop
