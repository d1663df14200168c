"""The monitor's latest word, and the view of it that the page gets."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from surgwf_ros.display.clamp import ClampView, clamp_view
from surgwf_ros.display.forecast import ForecastView, forecast_view
from surgwf_ros.display.history import LevelHistory
from surgwf_ros.display.latest import Latest
from surgwf_ros.display.undo import Undo
from surgwf_ros.display.workflow import WorkflowView, workflow_view
from surgwf_ros.outputs.events import WorkflowEvent
from surgwf_ros.outputs.forecast_message import Forecast
from surgwf_ros.outputs.messages import PringleState, WorkflowState
from surgwf_ros.outputs.wording import RESUMED, SILENT, WAITING
from surgwf_ros.pringle.limits import minutes

_KEPT_CASES = 2  # Topics are not in step, so the next case's events may come before its state.


@dataclass(frozen=True)
class LiveView:
    fresh_s: float  # How much longer the page may show this.
    case_id: str
    case_time: str
    notes: list[str]
    clamp: ClampView
    workflow: WorkflowView | None
    forecast: ForecastView | None
    undo: str  # What the clock would read after undoing "off". Empty if that is not on offer.


@dataclass(frozen=True)
class View:
    rig: str
    made_s: float  # A button sends this back, to show how old a view it was pressed on.
    live: LiveView | None
    silence: str = ""


class Board:
    """Use it from one thread. Messages may be ROS's, or the dataclasses that have the same fields."""

    def __init__(self, rig: str, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock = clock
        self.undo: Undo | None = None
        self._rig = rig
        self._pringle = Latest[PringleState](clock)
        self._workflow = Latest[WorkflowState](clock)
        self._forecast = Latest[Forecast](clock)
        self._histories: dict[str, defaultdict[str, LevelHistory]] = {}

    def on_pringle(self, message: PringleState) -> None:
        self._pringle.put(message)

    def on_forecast(self, message: Forecast) -> None:
        self._forecast.put(message)

    def on_workflow(self, message: WorkflowState) -> None:
        self._workflow.put(message)
        now_s = message.case_time_s + max(0.0, message.frame_age_s)
        for level, history in self._histories.get(message.case_id, {}).items():
            history.confirm(now_s, getattr(message, level))

    def on_event(self, event: WorkflowEvent) -> None:
        history = self._histories.setdefault(event.case_id, defaultdict(LevelHistory))
        history[event.level].change(event.case_time_s, event.previous, event.current)
        if len(self._histories) > _KEPT_CASES:
            del self._histories[next(iter(self._histories))]

    @property
    def pringle(self) -> PringleState | None:
        """The clamp's state, unless the monitor is silent."""
        return self._pringle.get()

    def offered_undo(self, pringle: PringleState) -> Undo | None:
        return self.undo if self.undo and self.undo.applies(pringle, self.clock()) else None

    def view(self) -> View:
        if pringle := self.pringle:
            return View(self._rig, self.clock(), self._live_view(pringle))
        return View(self._rig, self.clock(), None, SILENT if self._pringle.ever_heard else WAITING)

    def _live_view(self, pringle: PringleState) -> LiveView:
        notes = [RESUMED] if pringle.resumed else []
        workflow = None
        state = self._workflow.get()
        if state and state.case_id == pringle.case_id:
            workflow = workflow_view(state, self._histories.get(state.case_id, {}), pringle.case_time_s)
            if state.recording_time_s >= 0:
                notes.append("replayed video")
            if state.procedure:
                notes.append(f"model for {state.procedure}")
            if state.model_id and not state.validated:
                notes.append("unvalidated model")
        forecast = self._forecast.get()
        undo = self.offered_undo(pringle)
        return LiveView(
            fresh_s=self._pringle.fresh_s,
            case_id=pringle.case_id,
            case_time=minutes(pringle.case_time_s),
            notes=notes,
            clamp=clamp_view(pringle),
            workflow=workflow,
            forecast=forecast_view(forecast) if forecast and forecast.case_id == pringle.case_id else None,
            undo=minutes(undo.seconds_ago(pringle)) if undo else "",
        )
