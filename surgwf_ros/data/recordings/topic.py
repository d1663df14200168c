"""A bag's image topic as a recording."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path

from surgwf_ros.case.clock import CaseClock
from surgwf_ros.data.recordings.bag import Bag
from surgwf_ros.data.recordings.base import TIME_DECIMALS, Frame, Recording
from surgwf_ros.errors import InputError
from surgwf_ros.frames.pictures import Picture, PictureStream
from surgwf_ros.frames.serialized import IMAGE_TYPES, header_of, stamp_seconds

_LONGEST_LEAD_S = 3600.0  # A message that was logged this long before the first frame had another clock.
_LONGEST_GAP_S = 12 * 3600.0  # A longer silence between frames is the recorder's clock being set.
_TAIL_S = 5.0  # The last frames are looked for this far from the bag's end.
_DISORDER_S = 1.0  # Messages may be written this far out of order. Further back, the clock started again.
# Stamps and the recorder's clock agree if they measure the same length, but for latency and drift.
_LATENCY_S = 0.5
_DRIFT = 1e-3


class BagRecording(Recording):
    """Frames are timed as live: by their stamps while these keep step with the recorder."""

    def __init__(self, paths: Sequence[Path], topic: str | None) -> None:
        super().__init__(paths[0], 0.0)
        self._bag = Bag(*paths)
        self._topic = self._choose_topic(topic)
        self._first = list(islice(self._stamps(), 1))
        self._origin_ns = self._bag.parts[0].start_ns or 0
        if self._first:
            first_ns, _ = self._first[0]
            # Simulated time reads zero until the first /clock.
            if not self._origin_ns or (first_ns - self._origin_ns) / 1e9 > _LONGEST_LEAD_S:
                self._origin_ns = first_ns
        self.origin_s = self._origin_ns / 1e9
        self.rough_duration_s = max(0, self._bag.parts[-1].end_ns - self._origin_ns) / 1e9

    def _choose_topic(self, wanted: str | None) -> str:
        choices = self._bag.topics(*IMAGE_TYPES)
        if not choices:
            held = ", ".join(sorted(self._bag.types)) or "no messages"
            raise InputError(f"{self.path} has no image topic; it holds {held}")
        matches = [choice for choice in choices if not wanted or choice.lstrip("/") == wanted.lstrip("/")]
        if len(matches) != 1:
            problem = f"no image topic {wanted}" if wanted else "several image topics"
            raise InputError(f"{self.path} has {problem}; choose with --topic among {', '.join(choices)}")
        return matches[0]

    def _stamps(self, since_ns: int = 0) -> Iterator[tuple[int, float]]:
        """Yield when each message was recorded, and its stamp."""
        for recorded_ns, message in self._bag.messages([self._topic], since_ns):
            yield recorded_ns, stamp_seconds(header_of(message).stamp)

    def _measure_duration_s(self) -> float:
        """Read only the bag's two ends if its clocks agree there, and otherwise time every frame."""
        last_part = self._bag.parts[-1]
        tail = list(self._stamps(last_part.end_ns - round(_TAIL_S * 1e9))) if last_part.can_seek else []
        if self._first and len(tail) > 1:
            (first_ns, first_stamp_s), (last_ns, last_stamp_s) = self._first[0], tail[-1]
            stamped_s = last_stamp_s - first_stamp_s
            apart_s = abs(stamped_s - (last_ns - first_ns) / 1e9)
            if apart_s < _LATENCY_S + _DRIFT * stamped_s and self._is_continuous():
                period_s = (last_ns - tail[0][0]) / 1e9 / (len(tail) - 1)
                return round((first_ns - self._origin_ns) / 1e9 + stamped_s + period_s, TIME_DECIMALS)
        times = deque((frame.time_s for frame in self.frames()), maxlen=2)
        return round(2 * times[-1] - times[0], TIME_DECIMALS) if times else 0.0

    def _is_continuous(self) -> bool:
        """Say whether the index rules out a change of the recorder's clock, as far as it can."""
        parts = self._bag.parts
        in_order = all((a.end_ns - (b.start_ns or 0)) / 1e9 < _DISORDER_S for a, b in pairwise(parts))
        return in_order and self._origin_ns > 0 and self.rough_duration_s < _LONGEST_GAP_S

    def frames(self) -> Iterator[Frame]:
        clock = CaseClock(0.0)
        started = False
        waiting: Picture | None = None
        recorder = _RecorderClock(self._origin_ns)
        for picture in self._pictures():
            stamp_s = stamp_seconds(picture.header.stamp)
            time_s = round(clock.frame(stamp_s, recorder.read(picture.recorded_ns)), TIME_DECIMALS)
            if picture.awaits_keyframe and not started:  # The recorder joined a running stream.
                waiting = picture
                continue
            started = True
            yield Frame(time_s, picture.load)
        if waiting and not started:
            yield Frame(0.0, waiting.load)  # Its error says why there is nothing else.
        for problem in self._bag.problems:
            self.report(problem)

    def _pictures(self) -> Iterator[Picture]:
        stream = PictureStream()
        for recorded_ns, message in self._bag.messages([self._topic]):
            yield from stream.feed(message, recorded_ns)
        yield from stream.finish()


class _RecorderClock:
    """Seconds since the recording's start, without the steps of a clock that is set or starts again."""

    def __init__(self, origin_ns: int) -> None:
        self._last_ns = origin_ns
        self._step_s = 0.0
        self._time_s = 0.0

    def read(self, recorded_ns: int) -> float:
        step_s = (recorded_ns - self._last_ns) / 1e9
        if -_DISORDER_S < step_s < 0:
            return self._time_s
        if 0 <= step_s <= _LONGEST_GAP_S and (self._last_ns or step_s < _DISORDER_S):
            self._step_s = step_s
        self._last_ns = recorded_ns
        self._time_s += self._step_s
        return self._time_s
