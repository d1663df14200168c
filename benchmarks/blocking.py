"""Score the blocking verdict on unseen simulated operations, through the whole pipeline.

    python -m benchmarks.blocking [--operations 40] [--first-seed N] [--model BUNDLE]

Each operation is a new patient with one good clamp and one failed one, in either order. The simulator
moves the light to between 60% and 140% of its usual level at random times.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import trange

from benchmarks.common import print_table
from surgwf_ros.data.simulator.camera import Camera
from surgwf_ros.data.simulator.script import ClampCycle, Plan, Script
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.pringle.alerts import Kind
from surgwf_ros.pringle.blocking import Blocking
from surgwf_ros.pringle.perfusion import Perfusion

FIRST_SEED = 700_000  # Neither trained nor tuned on.
CLAMPED_S = (90, 150)
REPERFUSION_S = (60, 100)
PREPARATION_S = 90.0  # Watched before the first Knotting, for the baseline.
AFTERMATH_S = 40.0  # Watched after the last release, for the colour's return.
DARK = 0.5  # The simulator's ischaemia above which the liver is plainly blocked.


@dataclass(frozen=True)
class Sample:
    time_s: float
    blocking: Blocking
    alert_onset_s: float | None  # Of the active blocking alert.
    perfusion: Perfusion
    ischaemia: float  # The truth, 0 to 1.


@dataclass(frozen=True)
class Clamping:
    """One true cycle, with what the monitor said during it and until the next."""

    cycle: ClampCycle
    during: list[Sample]
    after: list[Sample]

    @property
    def called_effective(self) -> bool:
        return any(sample.blocking is Blocking.EFFECTIVE for sample in self.during)

    @property
    def alert_delay_s(self) -> float | None:
        """An alert that still stands from the failed clamp before is not about this one."""
        onsets = _onsets(self.during, since_s=self.cycle.start_s)
        return min(onsets) - self.cycle.tight_s if onsets else None

    @property
    def alerted_after_release(self) -> bool:
        return bool(_onsets(self.after, since_s=self.cycle.end_s))

    @property
    def inherited_alert(self) -> bool:
        """Whether an earlier clamp's alert outlasted this one's Knotting."""
        onsets = _onsets([sample for sample in self.during if sample.time_s > self.cycle.tight_s])
        return any(onset_s < self.cycle.start_s for onset_s in onsets)

    @property
    def recovery_delay_s(self) -> float | None:
        """How long after the release a liver that had read ischaemic read perfused."""
        if not any(sample.perfusion is Perfusion.ISCHAEMIC for sample in self.during):
            return None
        perfused = (sample for sample in self.after if sample.perfusion is Perfusion.PERFUSED)
        return next((sample.time_s - self.cycle.end_s for sample in perfused), None)


def _onsets(samples: list[Sample], since_s: float = 0.0) -> list[float]:
    onsets = (sample.alert_onset_s for sample in samples)
    return [onset_s for onset_s in onsets if onset_s is not None and onset_s >= since_s]


def make_script(seed: int) -> Script:
    random = np.random.default_rng(seed)
    outcomes = (True, False) if seed % 2 else (False, True)
    return Script(
        seed, [Plan(random.uniform(*CLAMPED_S), random.uniform(*REPERFUSION_S), o) for o in outcomes]
    )


def watch(pipeline: Pipeline, script: Script) -> Iterator[Sample]:
    pipeline.new_case()
    camera = Camera(script)
    first_s = max(0.0, script.cycles[0].start_s - PREPARATION_S)
    times = np.arange(first_s, script.cycles[-1].end_s + AFTERMATH_S, 1 / pipeline.options.rate_hz).tolist()
    for state in pipeline.process_all((time_s, camera.render(time_s)) for time_s in times):
        time_s = state.observation.time_s
        alerts = (alert for alert in state.pringle.active_alerts if alert.kind is Kind.BLOCKING_INEFFECTIVE)
        onset_s = next((alert.onset_s for alert in alerts), None)
        perfusion = pipeline._case._monitor._liver.perfusion  # Only the clamp clock reads it.
        yield Sample(time_s, state.pringle.blocking, onset_s, perfusion, script.ischaemia(time_s))


def split(script: Script, samples: list[Sample]) -> Iterator[Clamping]:
    next_starts = [cycle.start_s for cycle in script.cycles[1:]] + [np.inf]
    for cycle, next_s in zip(script.cycles, next_starts, strict=True):
        during = [sample for sample in samples if cycle.start_s <= sample.time_s < cycle.end_s]
        after = [sample for sample in samples if cycle.end_s <= sample.time_s < next_s]
        yield Clamping(cycle, during, after)


def count(flags: Sequence[bool]) -> str:
    return f"{sum(flags)} of {len(flags)}"


def delays(seconds: Sequence[float | None]) -> str:
    found = [delay for delay in seconds if delay is not None]
    text = f"{len(found)} of {len(seconds)}"
    return f"{text}, median {np.median(found):.0f} s, worst {max(found):.0f} s" if found else text


def figures(clampings: list[Clamping]) -> list[tuple[str, str]]:
    good = [clamping for clamping in clampings if clamping.cycle.effective]
    failed = [clamping for clamping in clampings if not clamping.cycle.effective]
    blocked = [sample for clamping in good for sample in clamping.during if sample.ischaemia > DARK]
    flowing = [sample for clamping in failed for sample in clamping.during]
    return [
        ("Failed clamps ever called effective", count([c.called_effective for c in failed])),
        ("Failed clamps alerted, after Knotting ended", delays([c.alert_delay_s for c in failed])),
        ("Good clamps alerted", count([c.alert_delay_s is not None for c in good])),
        ("Good clamps alerted after their release", count([c.alerted_after_release for c in good])),
        ("Good clamps under the last one's alert", count([c.inherited_alert for c in good])),
        ("Good clamps called effective", count([c.called_effective for c in good])),
        (
            "Frames of a blocked liver read perfused",
            count([s.perfusion is Perfusion.PERFUSED for s in blocked]),
        ),
        ("… read ischaemic", count([s.perfusion is Perfusion.ISCHAEMIC for s in blocked])),
        (
            "Frames under a failed clamp read ischaemic",
            count([s.perfusion is Perfusion.ISCHAEMIC for s in flowing]),
        ),
        ("Releases borne out by the colour", delays([c.recovery_delay_s for c in good])),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operations", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--rate", type=float, default=1.0)
    parser.add_argument("--model", default="")
    arguments = parser.parse_args()
    pipeline = Pipeline(Options(rate_hz=arguments.rate, model=arguments.model), offline=True)
    clampings: list[Clamping] = []
    for seed in trange(arguments.first_seed, arguments.first_seed + arguments.operations, disable=None):
        script = make_script(seed)
        for clamping in split(script, list(watch(pipeline, script))):
            clampings.append(clamping)
            kind = "good" if clamping.cycle.effective else "failed"
            alerted = clamping.alert_delay_s is not None
            print(
                f"<!-- {seed} {kind}: effective {clamping.called_effective}, alerted {alerted} -->",
                flush=True,
            )
    print_table(["figure", "value"], figures(clampings))


if __name__ == "__main__":
    main()
