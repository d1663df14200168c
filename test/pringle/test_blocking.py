import json
from pathlib import Path

import numpy as np
import pytest
from pydantic import TypeAdapter
from theatre import BLIND, KNOT, PREPARE, RELEASE, RESECT, Theatre, later

from surgwf_ros.bundles.manifest import DarkeningSpec
from surgwf_ros.pringle.alerts import Kind
from surgwf_ros.pringle.blocking import Blocking, BlockingJudge
from surgwf_ros.pringle.darkening import DarkeningScale
from surgwf_ros.pringle.evidence import Evidence, Look, Region, RegionSource
from surgwf_ros.pringle.liver import LiverWatch, Perfusion
from surgwf_ros.pringle.record import CaseRecord

OWN = np.array([-0.3, -0.7, -0.5])
SHIFT = np.array([-0.4, -0.4, -0.1])
SCALE = DarkeningScale(DarkeningSpec(shift=SHIFT.tolist(), noise=(0.03**2 * np.eye(3)).tolist()))
GREY = {"settle_s": 30, "darkening": SCALE, "no_verdict": "the picture is grey"}
SMOKE = (-0.1, 0.3, 0.3)


def look(level, tint=0.0, light=1.0):
    reference = np.log(light * np.array([200, 140, 110]))
    return Look(tuple((OWN + level * SHIFT + tint).tolist()), tuple(reference.tolist()))


def liver(level, **changes):
    """The evidence of a bundle with a darkening scale."""
    return {"settle_s": 30, "darkening": SCALE, "look": look(level, **changes)}


def network(ineffective, level, **changes):
    """The evidence of a bundle that finds the liver, but has only its network to judge with."""
    return {"settle_s": 30, "ineffective": ineffective, "look": look(level, **changes)}


def clamped(hz=5, before=None, **options):
    theatre = Theatre(hz, **options)
    theatre.see(PREPARE, 40, KNOT, 12, **(before or liver(0)))
    return theatre


class Watch:
    """A LiverWatch alone, at one frame a second."""

    def __init__(self):
        self.record = CaseRecord()
        self.liver = LiverWatch(self.record)

    def see(self, role, seconds, **evidence):
        for _ in range(seconds):
            self.record.now_s += 1
            if role != BLIND:
                self.liver.observe(self.record.now_s, Evidence(role, **evidence), 1.0, tightening=False)
        return self.liver.perfusion


@pytest.mark.parametrize("hz", [1, 5, 30])
@pytest.mark.parametrize(
    ("level", "verdict"), [(1, Blocking.EFFECTIVE), (0.4, Blocking.UNKNOWN), (0, Blocking.INEFFECTIVE)]
)
def test_the_colour_decides_whatever_the_light_and_the_network_do(hz, level, verdict):
    state = clamped(hz).see(RESECT, 45, ineffective=level, **liver(level, light=0.6))
    assert state.blocking is verdict


def test_ineffective_blocking_is_raised_once_with_its_region_and_retightening_reopens_it():
    box = (0.1, 0.2, 0.3, 0.4)
    theatre = clamped(before=liver(0) | {"region": Region(RegionSource.LEARNED, box, (150, 70, 60))})
    failing = liver(0) | {"region": Region(RegionSource.LEARNED, box, (146, 70, 60))}
    assert theatre.see(RESECT, 35, **failing).blocking is Blocking.UNKNOWN
    (alert,) = theatre.see(RESECT, 200, **failing).active_alerts
    assert alert.concern.region.box == box
    assert alert.concern.colour_change == pytest.approx((-4, 0, 0), abs=0.1)
    state = theatre.see(KNOT, 10, **failing)
    assert (state.cycle, state.blocking) == (1, Blocking.UNKNOWN)
    state = theatre.see(RESECT, 45, **liver(1))
    assert (state.blocking, state.active_alerts) == (Blocking.EFFECTIVE, ())
    assert theatre.see(RESECT, 5, **liver(0)).blocking is Blocking.EFFECTIVE
    assert theatre.raised() == [Kind.BLOCKING_INEFFECTIVE]


def test_a_clamp_that_slips_is_alerted():
    theatre = clamped()
    assert theatre.see(RESECT, 200, **liver(1)).blocking is Blocking.EFFECTIVE
    assert theatre.see(RESECT, 16, **liver(0)).blocking is Blocking.UNKNOWN
    assert theatre.see(RESECT, 16, **liver(0)).blocking is Blocking.INEFFECTIVE


@pytest.mark.parametrize(
    ("first", "then", "left"), [(0.05, 0.65, Blocking.UNKNOWN), (0.95, 0.35, Blocking.INEFFECTIVE)]
)
def test_mixed_evidence_withdraws_effective_but_not_ineffective(first, then, left):
    theatre = clamped(before=network(None, 0))
    assert theatre.see(RESECT, 60, **network(first, 1)).blocking is not Blocking.UNKNOWN
    assert theatre.see(RESECT, 60, **network(then, 1)).blocking is left


@pytest.mark.parametrize(
    ("role", "evidence", "reason"),
    [
        (BLIND, {}, "no video"),
        (RESECT, GREY, "grey"),
        (RESECT, liver(1, tint=SMOKE), "smoke"),
        (RESECT, liver(1) | {"look": None, "no_look": "too bright"}, "too bright"),
    ],
)
def test_effective_expires_with_its_evidence_and_has_to_be_earned_again(role, evidence, reason):
    theatre = clamped()
    theatre.see(RESECT, 60, **liver(1))
    assert theatre.see(role, 10, **evidence).blocking is Blocking.EFFECTIVE
    state = theatre.see(role, 6, **evidence)
    assert state.blocking is Blocking.UNKNOWN
    assert reason in state.blocking_reason
    assert theatre.see(RESECT, 5, **liver(1)).blocking is Blocking.UNKNOWN
    assert theatre.see(RESECT, 7, **liver(1)).blocking is Blocking.EFFECTIVE


def test_ineffective_outlasts_a_loss_of_video():
    theatre = clamped()
    theatre.see(RESECT, 60, **liver(0))
    assert theatre.see(BLIND, 300, RESECT, 3, **liver(1)).blocking is Blocking.INEFFECTIVE


def test_the_reason_is_the_true_one():
    assert "time to darken" in clamped().see(RESECT, 10, **liver(0)).blocking_reason
    assert "mixed" in clamped().see(RESECT, 60, **liver(0.4)).blocking_reason
    assert "before the first clamping" in Theatre().see(KNOT, 12, RESECT, 60, **liver(1)).blocking_reason
    headless = Theatre().see(KNOT, 12, RESECT, 5, no_verdict="no blocking head")
    assert headless.blocking_reason == "no blocking head"
    assert headless.blocking is Blocking.UNKNOWN
    theatre = Theatre()
    theatre.case.set_clamp(True)
    assert "no video" in theatre.see(BLIND, 1).blocking_reason
    assert "only during Knotting" in theatre.see(RESECT, 20).blocking_reason
    assert (
        "this phase" in clamped(before=network(None, 0)).see(RESECT, 40, **network(None, 1)).blocking_reason
    )


@pytest.mark.parametrize(
    ("evidence", "verdict", "reason"),
    [
        (network(0.02, 1), Blocking.EFFECTIVE, ""),
        (network(0.02, 0, light=0.75), Blocking.UNKNOWN, "light"),
        (network(0.02, 0), Blocking.UNKNOWN, "no darker"),
        (network(0.98, 0, light=0.75), Blocking.INEFFECTIVE, ""),
    ],
)
def test_a_network_reassures_only_when_the_picture_bears_it_out(evidence, verdict, reason):
    state = clamped(before=network(None, 0)).see(RESECT, 90, **evidence)
    assert state.blocking is verdict
    assert reason in state.blocking_reason


@pytest.mark.parametrize(("light", "verdict"), [(190, Blocking.EFFECTIVE), (150, Blocking.UNKNOWN)])
@pytest.mark.parametrize("settle_s", [0, 30])
def test_a_network_that_cannot_find_the_liver_does_not_reassure_in_dimmed_light(settle_s, light, verdict):
    theatre = Theatre()
    theatre.see(PREPARE, 40, light=200, settle_s=settle_s)
    theatre.see(KNOT, 12, ineffective=0.05, light=light, settle_s=settle_s)
    state = theatre.see(RESECT, 200, ineffective=0.05 if settle_s else None, light=light, settle_s=settle_s)
    assert state.blocking is verdict
    assert ("light" in state.blocking_reason) == (verdict is Blocking.UNKNOWN)


@pytest.mark.parametrize("hz", [1, 5])
@pytest.mark.parametrize("seconds", [6, 12])
def test_a_verdict_from_knotting_alone_uses_all_of_it_and_is_kept_for_the_cycle(hz, seconds):
    theatre = Theatre(hz)
    theatre.see(PREPARE, 20)
    theatre.see(KNOT, seconds, ineffective=0.9)
    assert theatre.see(RESECT, 300).blocking is Blocking.INEFFECTIVE


@pytest.mark.parametrize(("role", "evidence"), [(BLIND, {}), (RESECT, {"no_verdict": "the picture is grey"})])
def test_effective_from_knotting_alone_ends_for_good_when_the_liver_goes_unseen(role, evidence):
    theatre = Theatre()
    theatre.see(PREPARE, 20, light=200)
    theatre.see(KNOT, 12, ineffective=0.1, light=200)
    assert theatre.see(RESECT, 300).blocking is Blocking.EFFECTIVE
    assert theatre.see(role, 20, **evidence).blocking is Blocking.UNKNOWN
    assert theatre.see(RESECT, 60).blocking is Blocking.UNKNOWN


def test_the_baseline_survives_a_restart_but_effective_does_not(tmp_path):
    theatre = clamped(folder=tmp_path)
    assert theatre.see(RESECT, 60, **liver(1)).blocking is Blocking.EFFECTIVE
    resumed = Theatre(folder=tmp_path, start=later(theatre.stop(), 30))
    assert (resumed.see().cycle, resumed.see().blocking) == (1, Blocking.UNKNOWN)
    assert resumed.see(RESECT, 15, **liver(1)).blocking is Blocking.EFFECTIVE


def test_an_undated_effective_from_an_old_journal_is_not_believed():
    line = json.loads((Path(__file__).parents[1] / "case" / "journal-v1.jsonl").read_text())
    stored = line["case"]["cycles"][-1]["blocking"] | {"verdict": 1}
    assert TypeAdapter(BlockingJudge).validate_python(stored).verdict_at(0) is Blocking.UNKNOWN


def test_perfusion_needs_no_cycle_and_is_steady_and_fresh():
    watch = Watch()
    assert watch.see(PREPARE, 10, **liver(0)) is Perfusion.UNKNOWN
    assert watch.see(PREPARE, 30, **liver(0)) is Perfusion.PERFUSED
    assert watch.see(RESECT, 20, **liver(1)) is Perfusion.ISCHAEMIC
    assert watch.see(RESECT, 4, **liver(0)) is Perfusion.UNKNOWN
    assert watch.see(RESECT, 20, **liver(0.35)) is Perfusion.UNKNOWN
    assert watch.see(RESECT, 20, **liver(1, tint=SMOKE)) is Perfusion.UNKNOWN
    assert watch.see(RESECT, 6, **liver(0)) is Perfusion.PERFUSED
    assert watch.see(BLIND, 5) is Perfusion.UNKNOWN
    assert watch.see(RESECT, 2, **liver(0)) is Perfusion.UNKNOWN


def test_a_clock_that_stopped_wrongly_teaches_no_baseline():
    watch = Watch()
    watch.see(PREPARE, 30, **liver(0))
    watch.record.start_cycle(watch.record.now_s)
    watch.see(RELEASE, 4, **liver(1))
    watch.record.end_cycle(watch.record.now_s)
    assert watch.see(PREPARE, 900, **liver(1)) is Perfusion.ISCHAEMIC


def test_a_missed_knotting_teaches_no_baseline():
    watch = Watch()
    watch.see(PREPARE, 30, **liver(0))
    watch.see(RESECT, 60, **liver(1))
    assert watch.see(PREPARE, 900, **liver(1)) is Perfusion.ISCHAEMIC


def test_a_monitor_started_under_the_clamp_learns_nothing_from_bursts_of_error():
    watch = Watch()
    for _ in range(10):
        watch.see(PREPARE, 8, **liver(1))
        assert watch.see(RESECT, 10, **liver(1)) is Perfusion.UNKNOWN


def test_a_back_dated_clamp_takes_its_frames_out_of_the_baseline():
    watch = Watch()
    watch.see(PREPARE, 30, **liver(0))
    watch.see(PREPARE, 100, **liver(1))
    watch.record.start_cycle(30)
    assert watch.see(RESECT, 10, **liver(1)) is Perfusion.ISCHAEMIC
