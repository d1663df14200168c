"""Draw the state over the view, for people."""

import textwrap

import cv2
import numpy as np

from surgwf_ros.case.state import Observation
from surgwf_ros.case.workflow import Effective, Status
from surgwf_ros.frames.view import resize
from surgwf_ros.ontology import LEVELS
from surgwf_ros.outputs.wording import (
    RESUMED,
    blocking_words,
    clamp_words,
    clock_words,
    label_words,
    status_words,
    worst_case_words,
)
from surgwf_ros.pringle.alerts import Priority
from surgwf_ros.pringle.evidence import RegionSource
from surgwf_ros.pringle.limits import minutes
from surgwf_ros.pringle.record import Clamp
from surgwf_ros.pringle.state import PringleState

WIDTH = 960
HEIGHT = 540
_WHITE = (240, 240, 240)
_AMBER = (255, 190, 60)
_RED = (255, 110, 100)
_CYAN = (90, 220, 255)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FONT_SCALE = 0.6
_LINE = 26  # Pixels, as are the next two.
_BASELINE = 18
_MARGIN = 10
_CHARACTERS = 88  # As many as fit the width.
_MOST_LINES = 9  # Two full panels still leave a strip of the view.
_DIMMING = 4  # Of the picture behind text.
Line = tuple[str, tuple[int, int, int]]


def draw_overlay(observation: Observation, pringle: PringleState) -> np.ndarray:
    """Return an RGB picture. A view that may be from outside the body is left black."""
    canvas = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    if view := observation.view:
        scale = min(WIDTH / view.rgb.shape[1], HEIGHT / view.rgb.shape[0])
        height, width = (int(side * scale) for side in view.rgb.shape[:2])
        top, left = (HEIGHT - height) // 2, (WIDTH - width) // 2
        canvas[top : top + height, left : left + width] = resize(view.rgb, width, height)
        if pringle.clamp is Clamp.CLOSED and pringle.region.source is RegionSource.LEARNED:
            corners = np.reshape(view.from_source(pringle.region.box), (2, 2)) * (width, height) + (left, top)
            first, second = corners.astype(int).tolist()
            cv2.rectangle(canvas, first, second, _CYAN, 2)
    _panel(canvas, _workflow_lines(observation), at_top=True)
    _panel(canvas, _pringle_lines(pringle), at_top=False)
    return canvas


def _workflow_lines(observation: Observation) -> list[Line]:
    workflow = observation.workflow
    lines: list[Line] = [
        (f"{level}: {label.name}  {label.confidence:.0%}", _WHITE)
        for level in LEVELS
        if (label := workflow.labels.get(level))
    ]
    if workflow.effective is Effective.NO:
        lines.append(("activity: none", _WHITE))
    if instruments := workflow.present("instrument"):
        lines.append((f"in view: {label_words(instruments)}", _WHITE))
    if workflow.status is not Status.OK:
        lines.append((status_words(workflow.status, workflow.reason), _AMBER))
    if observation.procedure:
        lines.insert(0, (f"model for {observation.procedure}", _WHITE))
    return lines


def _pringle_lines(pringle: PringleState) -> list[Line]:
    lines: list[Line] = [
        (alert.concern.text, _RED if alert.concern.priority is Priority.HIGH else _AMBER)
        for alert in pringle.active_alerts
    ]
    clock = f"clamp {clamp_words(pringle)}"
    if pringle.clamp is Clamp.CLOSED:
        clock += f"  {clock_words(pringle)}  blocking {blocking_words(pringle)}"
    parts = [
        clock,
        worst_case_words(pringle),
        f"cycle {pringle.cycle}, {minutes(pringle.cumulative_s)} in all",
    ]
    if pringle.resumed:
        parts.append(RESUMED)
    return [*lines, ("  |  ".join(part for part in parts if part), _WHITE)]


def _panel(canvas: np.ndarray, lines: list[Line], *, at_top: bool) -> None:
    wrapped = [(part, colour) for text, colour in lines for part in textwrap.wrap(text, _CHARACTERS)]
    # The line nearest the edge matters most, and at the bottom that is the clock.
    shown = wrapped[:_MOST_LINES] if at_top else wrapped[-_MOST_LINES:]
    for row, (text, colour) in enumerate(shown):
        top = row * _LINE if at_top else HEIGHT - (len(shown) - row) * _LINE
        (width, _), _ = cv2.getTextSize(text, _FONT, _FONT_SCALE, 1)
        canvas[top : top + _LINE, : width + 2 * _MARGIN] //= _DIMMING
        origin = (_MARGIN, top + _BASELINE)
        cv2.putText(canvas, text, origin, _FONT, _FONT_SCALE, colour, 1, cv2.LINE_AA)
