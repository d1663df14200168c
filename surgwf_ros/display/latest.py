"""A topic's newest message, for as long as it may be shown as live."""

import math
import time
from collections.abc import Callable
from typing import Generic, TypeVar

FRESH_S = 2.5  # Five of the monitor's repeats, which leaves the page time to say so within 3 s.
MessageT = TypeVar("MessageT")


class Latest(Generic[MessageT]):
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._message: MessageT | None = None
        self._heard_s = -math.inf

    def put(self, message: MessageT) -> None:
        self._message = message
        self._heard_s = self._clock()

    def get(self) -> MessageT | None:
        return self._message if self.fresh_s > 0 else None

    @property
    def fresh_s(self) -> float:
        """How much longer the message stays fresh."""
        return self._heard_s + FRESH_S - self._clock()

    @property
    def ever_heard(self) -> bool:
        return self._message is not None
