"""Sample a case's views, to say before any training which of them will be usable."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from surgwf_ros.data.dataset import Case
from surgwf_ros.data.recordings.base import Recording
from surgwf_ros.frames.decode import UNDECODABLE, FrameError
from surgwf_ros.frames.palette import COLOURS, EVERY_COLOUR, Palette, colour_shares
from surgwf_ros.frames.usability import Condition, ViewCheck
from surgwf_ros.frames.view import find_view

_SAMPLE_HZ = 0.5


@dataclass(frozen=True)
class SampledViews:
    total: int
    labelled: int  # Of the views that a palette could make usable.
    unusable: Counter[str]  # Whatever the palette, by the reason.
    not_red: np.ndarray  # The colour shares (N, COLOURS) of the views that need a palette,
    not_red_labelled: np.ndarray  # and whether each has a label.

    def left_out(self, palette: Palette) -> Counter[str]:
        """Count the views that cannot be used, by the reason."""
        outside = int(np.count_nonzero(~palette.covers(self.not_red)))
        return self.unusable + Counter({Condition.OUT_OF_BODY.value: outside})


def sample_views(case: Case, recording: Recording) -> SampledViews:
    view_check = ViewCheck([EVERY_COLOUR])
    unusable: Counter[str] = Counter()
    usable_s = []
    not_red = {}  # By time.
    with recording.progress(f"checking {case.id}") as reached:
        for time_s, rgb in recording.pictures(_SAMPLE_HZ):
            reached(time_s)
            if isinstance(rgb, FrameError):
                unusable[UNDECODABLE] += 1
                continue
            thumbnail = find_view(rgb, case.entry.stereo).thumbnail
            condition = view_check(thumbnail, time_s)
            if not condition.usable:
                unusable[condition.value] += 1
                continue
            usable_s.append(time_s)
            if condition is Condition.NOT_RED:
                not_red[time_s] = colour_shares(thumbnail)
    return SampledViews(
        total=len(usable_s) + unusable.total(),
        labelled=int(case.is_labelled(np.array(usable_s)).sum()),
        unusable=unusable,
        not_red=np.array(list(not_red.values())).reshape(-1, len(COLOURS)),
        not_red_labelled=case.is_labelled(np.array(list(not_red))),
    )


def expected_palette(cases: Sequence[SampledViews]) -> Palette:
    """Return the palette that training would learn from these cases."""
    if not cases:
        return Palette()
    not_red = np.concatenate([views.not_red[views.not_red_labelled] for views in cases])
    return Palette.learn(not_red, sum(views.labelled for views in cases))
