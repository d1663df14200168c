"""The live picture, which is fetched from the monitor only while a page asks for it."""

import math
import time
from typing import Any

import cv2

from surgwf_ros.display.latest import Latest
from surgwf_ros.frames.decode import decode

_WANTED_S = 3.0  # After the last request.


class Picture:
    def __init__(self) -> None:
        self._asked_s = -math.inf
        self._image = Latest[Any]()
        self._jpeg: bytes | None = None

    @property
    def wanted(self) -> bool:
        return time.monotonic() - self._asked_s < _WANTED_S

    def on_image(self, image: Any) -> None:
        self._image.put(image)
        self._jpeg = None

    def jpeg(self) -> bytes | None:
        """Return the newest picture, unless it is stale."""
        self._asked_s = time.monotonic()
        image = self._image.get()
        if image is None:
            return None
        if self._jpeg is None:
            bgr = cv2.cvtColor(decode(image), cv2.COLOR_RGB2BGR)
            self._jpeg = cv2.imencode(".jpg", bgr)[1].tobytes()
        return self._jpeg
