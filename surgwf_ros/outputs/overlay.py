"""Draw the state over the view, for people."""

import textwrap

import cv2
import numpy as np

from surgwf_ros.case.state import Observation
from surgwf_ros.case.workflow import Effective, Status
from surgwf_ros.frames.view import resize
from surgwf_ros.ontology import LEVELS
from surgwf_ros.pringle.alerts import Priority
from surgwf_ros.pringle.evidence import RegionSource
from surgwf_ros.pringle.limits import minutes
from surgwf_ros.pringle.record import Clamp
from surgwf_ros.pringle.state import PringleState

WIDTH, HEIGHT = 960, 540
_WHITE, _AMBER, _RED, _CYAN = (240, 240, 240), (255, 190, 60), (255, 110, 100), (90, 220, 255)
_LINE = 26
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
    if workflow.status is not Status.OK:
        lines.append((f"{workflow.status.name.replace('_', ' ')}: {workflow.reason}", _AMBER))
    return lines


def _pringle_lines(pringle: PringleState) -> list[Line]:
    clock = f"clamp {pringle.clamp.name.lower()}"
    if pringle.clamp is Clamp.CLOSED:
        clock += f"  {minutes(pringle.clamp_elapsed_s)} of {minutes(pringle.clamp_limit_s)}"
        clock += f"  blocking {pringle.blocking.name.lower()}"
    alerts: list[Line] = [
        (alert.concern.text, _RED if alert.concern.priority is Priority.HIGH else _AMBER)
        for alert in pringle.active_alerts
    ]
    return [*alerts, (f"{clock}  |  cycle {pringle.cycle}, {minutes(pringle.cumulative_s)} in all", _WHITE)]


def _panel(canvas: np.ndarray, lines: list[Line], *, at_top: bool) -> None:
    lines = [(part, colour) for text, colour in lines for part in textwrap.wrap(text, 88)][:9]
    font = cv2.FONT_HERSHEY_SIMPLEX, 0.6
    for row, (text, colour) in enumerate(lines):
        top = row * _LINE if at_top else HEIGHT - (len(lines) - row) * _LINE
        canvas[top : top + _LINE, : cv2.getTextSize(text, *font, 1)[0][0] + 20] //= 4
        cv2.putText(canvas, text, (10, top + _LINE - 8), *font, colour, 1, cv2.LINE_AA)
