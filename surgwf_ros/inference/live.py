"""Recognise a live source's frames one at a time, and survive whatever one of them does."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum

import numpy as np

from surgwf_ros.case.intake import AdmittedFrame
from surgwf_ros.case.state import Observation
from surgwf_ros.case.workflow import Status, Workflow
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.inference.models import Models
from surgwf_ros.inference.observer import Observer

_MOST_FAILURES = 5  # In a row. More is not the fault of the frames.


class Fault(Enum):
    UNDECODABLE = "undecodable"
    FAILED = "failed"


@dataclass(frozen=True)
class Job:
    load: Callable[[], np.ndarray]  # Gives the frame's RGB, or raises FrameError.
    frame: AdmittedFrame
    arrived_s: float = field(default_factory=time.perf_counter)


@dataclass(frozen=True)
class Result:
    job: Job
    observation: Observation
    fault: Fault | None = None


class LiveRecognition:
    """It never touches the running case, so it may have a thread of its own."""

    def __init__(self, models: Models) -> None:
        self._models = models
        self._observer: Observer | None = None
        self._case_number = 0
        self._failures = 0

    @property
    def broken(self) -> bool:
        """Whether the models keep failing, and should be loaded again."""
        return self._failures >= _MOST_FAILURES

    def recognise(self, job: Job) -> Result:
        time_s = job.frame.time_s
        try:
            observation = self._observe(job)
        except FrameError as error:
            return Result(
                job, Observation(time_s, Workflow(Status.UNUSABLE_VIEW, str(error))), Fault.UNDECODABLE
            )
        except Exception as error:  # The clamp clock matters more than any one frame.
            self._failures += 1
            reason = f"inference failed: {type(error).__name__}: {error}"
            return Result(job, Observation(time_s, Workflow(Status.UNKNOWN, reason)), Fault.FAILED)
        if (
            observation.workflow.status is not Status.UNUSABLE_VIEW
        ):  # Such a frame never reaches the networks.
            self._failures = 0
        return Result(job, observation)

    def _observe(self, job: Job) -> Observation:
        if self._observer is None or job.frame.case_number != self._case_number:
            self._observer = self._models.new_observer()
            self._case_number = job.frame.case_number
        started_s = time.perf_counter()
        rgb = job.load()
        stage_s = {"queue": started_s - job.arrived_s, "decode": time.perf_counter() - started_s}
        observation = self._observer.observe(rgb, job.frame.time_s)
        return replace(observation, stage_s=stage_s | observation.stage_s)
