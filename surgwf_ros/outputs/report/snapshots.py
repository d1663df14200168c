"""Choose a few pictures of a case for its report."""

import base64
from typing import NamedTuple

import cv2

from surgwf_ros.case.state import State
from surgwf_ros.outputs.overlay import draw_overlay

# These two keep the page small enough to send by mail.
_MOST_PICTURES = 16
_JPEG_QUALITY = 70


class Snapshot(NamedTuple):
    time_s: float
    jpeg_base64: str


class Snapshots:
    """Keep overlay pictures at alerts, and where the coarsest level changes."""

    def __init__(self) -> None:
        self.kept: list[Snapshot] = []
        self._last_name = ""

    def consider(self, state: State) -> None:
        observation = state.observation
        coarsest = next((label.name for label in observation.workflow.labels.values()), self._last_name)
        is_notable = coarsest != self._last_name or any(alert.active for alert in state.alerts)
        self._last_name = coarsest
        if observation.view and is_notable:
            if len(self.kept) == _MOST_PICTURES:
                del self.kept[1::2]  # Dropping every other one keeps the whole case covered.
            self.kept.append(_snapshot(state))


def _snapshot(state: State) -> Snapshot:
    bgr = draw_overlay(state.observation, state.pringle)[..., ::-1]
    _, jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return Snapshot(state.observation.time_s, base64.b64encode(jpeg.tobytes()).decode())
