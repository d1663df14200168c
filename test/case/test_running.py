"""Time, staleness and replay, on a fake clock."""

import pytest
from theatre import BLIND, RESECT, Theatre

from surgwf_ros.case.options import CaseOptions
from surgwf_ros.case.running import RunningCase
from surgwf_ros.case.state import Observation
from surgwf_ros.case.workflow import Status, Workflow
from surgwf_ros.errors import InputError
from surgwf_ros.pringle.alerts import Kind


def test_it_says_what_it_waits_for_before_the_first_frame():
    theatre = Theatre()
    theatre.case.model_ready = False
    theatre.see(BLIND, 60)
    assert theatre.state().observation.workflow == Workflow(Status.UNKNOWN, "loading the model")
    theatre.case.model_ready = True
    theatre.case.video_problem = "nobody publishes /image"
    state = theatre.state()
    assert state.observation.workflow == Workflow(Status.NO_VIDEO, "nobody publishes /image")
    assert state.age_s is None


def test_an_answer_ages_and_then_loses_its_labels_while_the_clock_runs():
    theatre = Theatre()
    theatre.case.set_clamp(True)
    theatre.see(RESECT, 2, BLIND, 4)
    fresh = theatre.state()
    assert (fresh.observation.workflow.status, fresh.age_s) == (Status.OK, pytest.approx(4))
    theatre.see(BLIND, 14)
    stale = theatre.state()
    assert stale.observation.workflow == Workflow(Status.NO_VIDEO, "no frame has come for 5 s")
    assert stale.observation.source == fresh.observation.source
    assert stale.pringle.clamp_elapsed_s == pytest.approx(20)
    assert Kind.MONITORING_LOST in theatre.raised()


def test_a_stalled_model_is_told_from_missing_video_and_holds_up_no_alert():
    theatre = Theatre(clamp_limit_s=5)
    theatre.case.set_clamp(True)
    theatre.admit()
    theatre.see(BLIND, 6)
    assert theatre.state().observation.workflow == Workflow(Status.UNKNOWN, "inference has stalled")
    assert Kind.CLAMP_TIME_EXCEEDED in theatre.raised()
    theatre.see(RESECT, 1)
    assert theatre.state().observation.workflow.status is Status.OK


def test_frames_are_due_at_the_rate():
    theatre, due = Theatre(), 0
    for number in range(300):
        theatre.now_s = number / 30
        due += theatre.admit().due
    assert due == 50


@pytest.mark.parametrize(
    "stamp", [lambda t: 0, lambda t: 77, lambda t: 77 + t / 1e9, lambda t: t + 9e8 * (t > 5), lambda t: t % 7]
)
def test_useless_and_leaping_stamps_leave_the_clock_at_real_speed(stamp):
    theatre = Theatre()
    theatre.case.set_clamp(True)
    assert theatre.see(RESECT, 20, stamp=stamp).clamp_elapsed_s == pytest.approx(20, abs=0.3)


def test_sped_up_stamps_speed_the_clock_up():
    theatre = Theatre()
    theatre.case.set_clamp(True)
    assert theatre.see(RESECT, 20, stamp=lambda t: 10 * t).clamp_elapsed_s == pytest.approx(200, abs=3)


def test_a_slow_machine_adds_no_time_to_a_replay():
    theatre = Theatre()
    for stamp_s in (100, 100.2, 160):
        frame = theatre.admit_replayed(stamp_s)
        theatre.see(BLIND, 30)
        theatre.answer(frame)
    state = theatre.state()
    assert state.pringle.case_time_s == pytest.approx(60)
    assert state.observation.source.recording_s == 160


def test_a_replays_repeats_and_frames_for_viewers_are_passed_over():
    theatre = Theatre()
    assert theatre.admit_replayed(1).due
    assert theatre.admit_replayed(1) is None
    assert theatre.admit(1.04, "replay") is None


@pytest.mark.parametrize("frame_id", ["replay", "surgwf_replay", "surgwf_replay/extra"])
def test_no_frame_id_makes_a_frame_replayed(frame_id):
    assert Theatre().admit(5, frame_id).source.recording_s is None


def test_the_next_case_inherits_no_clock_alert_or_late_answer():
    theatre = Theatre()
    theatre.case.set_clamp(True, 1000)
    first_id, frame = theatre.case.id, theatre.admit()
    theatre.case.start_next(" second ")
    theatre.answer(frame)
    state = theatre.state()
    assert (state.pringle.case_id, state.pringle.cycle, state.pringle.active_alerts) == ("second", 0, ())
    assert state.age_s is None
    assert [(alert.case_id, alert.active) for alert in state.alerts] == [(first_id, True), (first_id, False)]


@pytest.mark.parametrize("case_id", ["x" * 201, "a\nb"])
def test_a_bad_case_id_is_refused_and_closes_nothing(case_id):
    theatre = Theatre()
    theatre.case.set_clamp(True)
    with pytest.raises(InputError, match="case_id"):
        theatre.case.start_next(case_id)
    assert theatre.see().cycle == 1


def test_an_alert_that_falls_due_in_a_recordings_gap_is_on_time():
    case = RunningCase(CaseOptions(clamp_limit_s=100, clamp_warning_s=0))
    case.set_clamp(True)
    case.observe(Observation(500, Workflow()))
    onsets = {alert.kind: alert.onset_s for alert in case.take_state().pringle.active_alerts}
    assert onsets[Kind.CLAMP_TIME_EXCEEDED] == pytest.approx(100, abs=1)
