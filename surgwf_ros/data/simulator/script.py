"""What happens when in one simulated operation."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from surgwf_ros.ontology import Ontology, load_ontology

Path = tuple[int, ...]
_RECOVERY_S = 25.0  # The liver takes this long to regain its colour after a release.
_DECOY_SHARE = 0.1  # Of the bouts of transection, this many are followed by a decoy.
_ADJUSTED_SLACK = 0.25  # How far an adjusted tape loosens. It goes on blocking.
BURNING_VERBS = ("dissect", "coagulate")


class Decoy(Enum):
    """Work that looks like a manoeuvre and is none."""

    SUTURE = auto()  # A knot is tied on the liver, next to the tape.
    ADJUSTMENT = auto()  # The tight tape is eased and drawn up again.


@dataclass(frozen=True)
class Scene:
    start_s: float
    end_s: float
    phase: str
    site: str  # Where the camera looks: a key of the anatomy's SITES.
    path: Path | None = None  # Step, task and activity, while an instrument acts.
    hovering: Path | None = None  # The activity whose instrument waits in view during a pause.
    decoy: Decoy | None = None

    def progress(self, time_s: float) -> float:
        return (time_s - self.start_s) / (self.end_s - self.start_s)


@dataclass(frozen=True)
class ClampCycle:
    start_s: float  # Knotting begins.
    tight_s: float
    release_s: float  # Releasing begins.
    end_s: float
    effective: bool
    darkening_s: float


@dataclass(frozen=True)
class Plan:
    """One cycle that a script should have."""

    clamped_s: float
    reperfusion_s: float
    effective: bool


class Script:
    """A seeded operation. With no `plans` it has one to four cycles, of which a third fail."""

    def __init__(self, seed: int, plans: Sequence[Plan] | None = None) -> None:
        self.seed = seed
        self.ontology: Ontology = load_ontology("pringle", "rlls")
        self.scenes: list[Scene] = []
        self.cycles: list[ClampCycle] = []
        self._random = random = np.random.default_rng([seed, 0])
        if plans is None:
            plans = [
                Plan(math.exp(random.uniform(4.5, 6.2)), random.uniform(60, 200), random.random() > 0.35)
                for _ in range(random.integers(1, 5))
            ]
        for task in random.permutation(5) if random.random() < 0.3 else range(5):
            self._work("Preparing", task, random.integers(1, 4))
        for number, plan in enumerate(plans, start=1):
            self._cycle(plan, last=number == len(plans))
        if not plans:
            self._transect(120, last=True)
        self.transected_s = self.duration_s
        for task, count in ((8, 4), (9, random.integers(1, 3)), (10, 1), (11, 1)):
            self._work("Postprocessing", task, count)
        self._starts = [scene.start_s for scene in self.scenes]

    @property
    def duration_s(self) -> float:
        return self.scenes[-1].end_s if self.scenes else 0.0

    def index(self, time_s: float) -> int:
        return max(0, bisect.bisect_right(self._starts, time_s) - 1)

    def tightness(self, time_s: float) -> float:
        """Return how far the tourniquet is drawn, 0 to 1. Releasing is Knotting in reverse."""
        scene = self.scenes[self.index(time_s)]
        if scene.decoy is Decoy.ADJUSTMENT:
            return 1 - _ADJUSTED_SLACK * math.sin(math.pi * scene.progress(time_s))
        for cycle in self.cycles:
            if cycle.start_s <= time_s < cycle.end_s:
                corners = [cycle.start_s, cycle.tight_s, cycle.release_s, cycle.end_s]
                return float(np.interp(time_s, corners, [0, 1, 1, 0]))
        return 0.0

    def ischaemia(self, time_s: float) -> float:
        """Return how dark the liver has gone, 0 to 1."""
        levels = (
            min((time_s - cycle.tight_s) / cycle.darkening_s, 1, 1 - (time_s - cycle.end_s) / _RECOVERY_S)
            for cycle in self.cycles
            if cycle.effective
        )
        return max([0.0, *levels])

    def triplet(self, path: Path) -> tuple[str, str, str]:
        triplet = self.ontology.activities[path[2]].triplet
        assert triplet is not None
        return triplet

    def burns(self, scene: Scene) -> bool:
        return scene.path is not None and self.triplet(scene.path)[1] in BURNING_VERBS

    def _add(
        self,
        seconds: float,
        phase: str,
        site: str,
        path: Path | None = None,
        hovering: Path | None = None,
        decoy: Decoy | None = None,
    ) -> None:
        end_s = round(self.duration_s + seconds, 1)
        self.scenes.append(Scene(self.duration_s, end_s, phase, site, path, hovering, decoy))

    def _work(self, phase: str, task: int, count: int | np.integer) -> None:
        paths = [path for path in self.ontology.path_ids if path[1] == task]
        site = self.ontology.tasks[task].code
        for choice in self._random.permutation(len(paths))[:count]:
            path = paths[choice]
            place = site
            if site == "T10":  # This task returns to the ligaments.
                place = "T1" if self.triplet(path)[2] == "round_ligament" else "T5"
            hovering = path if self._random.random() < 0.5 else None
            self._add(self._random.uniform(3, 8), phase, place, hovering=hovering)
            self._add(self._random.uniform(10, 22), phase, place, path)

    def _transect(self, seconds: float, *, last: bool = False, clamped: bool = False) -> None:
        until_s = self.duration_s + seconds - (45 if last else 8)
        while self.duration_s < until_s:
            self._work("Resecting", 5, 1)
            if self._random.random() < _DECOY_SHARE:
                self._decoy(clamped=clamped)
        if last:
            self._work("Resecting", 6, 1)
            self._work("Resecting", 7, self._random.integers(1, 3))

    def _decoy(self, *, clamped: bool) -> None:
        if clamped and self._random.random() < 0.6:
            self._add(self._random.uniform(2, 6), "Resecting", "hilum")
            self._add(self._random.uniform(5, 10), "Resecting", "hilum", decoy=Decoy.ADJUSTMENT)
        else:
            (path,) = (path for path in self.ontology.path_ids if self.triplet(path)[1] == "suture")
            self._add(self._random.uniform(10, 20), "Resecting", "edge", path, decoy=Decoy.SUTURE)

    def _manoeuvre(self, phase: str, seconds: float) -> tuple[float, float]:
        self._add(self._random.uniform(2, 6), self.scenes[-1].phase, "hilum")
        self._add(seconds, phase, "hilum")
        return self.scenes[-1].start_s, self.scenes[-1].end_s

    def _cycle(self, plan: Plan, *, last: bool) -> None:
        knotting = self._manoeuvre("Knotting", self._random.uniform(10, 25))
        self._transect(plan.clamped_s, last=last, clamped=True)
        releasing = self._manoeuvre("Releasing", self._random.uniform(6, 15))
        self.cycles.append(ClampCycle(*knotting, *releasing, plan.effective, self._random.uniform(20, 60)))
        if not last:
            self._transect(plan.reperfusion_s)


def demo_script() -> Script:
    """Return the case that `surgwf demo` shows: a good clamp, then a failed one."""
    return Script(9000, [Plan(140, 50, effective=True), Plan(90, 0, effective=False)])
