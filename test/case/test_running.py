"""Time, staleness and replay, on a fake clock."""

import numpy as np
import pytest
from theatre import BLIND, FINISH, KNOT, RELEASE, RESECT, Theatre

from surgwf_ros.case.options import CaseOptions
from surgwf_ros.case.running import RunningCase
from surgwf_ros.case.state import Observation
from surgwf_ros.case.workflow import Status, Workflow
from surgwf_ros.errors import InputError
from surgwf_ros.pringle.alerts import Kind
from surgwf_ros.pringle.record import Clamp


def test_it_says_what_it_waits_for_before_the_first_frame():
    theatre = Theatre(loaded=False)
    theatre.see(BLIND, 60)
    assert theatre.state().observation.workflow == Workflow(Status.UNKNOWN, "loading the model")
    theatre.case.model_loaded("model", watches_clamp=True)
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


BAD_STAMPS = [
    lambda t: 0,
    lambda t: 77,
    lambda t: 77 + t / 1e9,
    lambda t: 77 + t // 1,
    lambda t: t + 9e8 * (t > 5),
    lambda t: t % 7,
    lambda t: t / 3,
    lambda t: 1.1 * t,
    lambda t: 10 * t,
]


@pytest.mark.parametrize("stamp", BAD_STAMPS)
def test_frames_are_due_at_the_rate_whatever_the_stamps_do(stamp):
    theatre, due_s = Theatre(), []
    for number in range(1800):
        theatre.now_s = number / 30
        if theatre.admit(stamp(theatre.now_s)).due:
            due_s.append(theatre.now_s)
    assert len(due_s) == pytest.approx(300, abs=6)
    assert np.diff(due_s).max() <= 1.25
    assert np.diff(due_s[100:]) == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize("seed", range(5))
def test_a_slow_start_and_stalls_in_decoding_change_no_choice_of_frames(seed):
    theatre, random, due = Theatre(), np.random.default_rng(seed), []
    delays_s = np.where(random.random(900) < 0.02, random.uniform(0.1, 0.8, 900), 0.005)
    delays_s[0] = 0.43
    for number, delay_s in enumerate(delays_s):
        theatre.now_s = max(theatre.now_s + 0.002, number / 30 + delay_s)
        if theatre.admit(1.8e9 + number / 30).due:
            due.append(number)
    assert due == list(range(0, 900, 6))


@pytest.mark.parametrize("stamp", BAD_STAMPS)
def test_the_clock_runs_in_real_time_whatever_the_stamps_do_and_after_they_stop(stamp):
    theatre = Theatre()
    theatre.case.set_clamp(True)
    assert theatre.see(RESECT, 20, stamp=stamp).clamp_elapsed_s == pytest.approx(20)
    assert theatre.state().age_s <= 0.1
    assert theatre.see(BLIND, 100).clamp_elapsed_s == pytest.approx(120)


def test_a_flushed_buffer_adds_no_time():
    theatre = Theatre()
    theatre.case.set_clamp(True)
    theatre.see(RESECT, 10, BLIND, 10)
    for number in range(300):
        theatre.now_s += 0.001
        theatre.answer(theatre.admit(10 + number / 30))
    assert theatre.see(BLIND, 5).clamp_elapsed_s == pytest.approx(25.3)


def test_jitter_in_delivery_costs_no_frame():
    theatre, random = Theatre(30), np.random.default_rng(0)
    frames = []
    for number in range(600):
        theatre.now_s = max(theatre.now_s, number / 30 + random.uniform(0, 0.04))
        frames.append(theatre.admit(100 + number / 30))
    assert sum(frame.due for frame in frames) >= 597


def test_sped_up_stamps_speed_the_clock_up_on_request():
    theatre = Theatre(follow_stamps=True)
    theatre.case.set_clamp(True)
    assert theatre.see(RESECT, 20, stamp=lambda t: 10 * t).clamp_elapsed_s == pytest.approx(200, abs=3)


def test_a_pause_in_a_replay_is_no_case_time_but_leaves_no_label_fresh():
    theatre = Theatre()
    theatre.answer(theatre.admit_replayed(0))
    theatre.case.set_clamp(True)
    theatre.see(BLIND, 1000)
    assert theatre.state().observation.workflow.status is Status.NO_VIDEO
    theatre.answer(theatre.admit_replayed(0.2))
    assert theatre.see().clamp_elapsed_s == pytest.approx(0.2)
    assert (theatre.state().observation.workflow.status, theatre.raised()) == (Status.OK, [])


@pytest.mark.parametrize("finished", [True, False])
def test_the_teams_clock_runs_after_a_replay_that_ended_or_was_killed(finished):
    theatre = Theatre()
    theatre.answer(theatre.admit_replayed(0))
    if finished:
        theatre.case.end_replay()
    theatre.see(BLIND, 20)
    theatre.case.set_clamp(True)
    assert theatre.see(BLIND, 30).clamp_elapsed_s == pytest.approx(30)


def test_an_idle_unclamped_case_closes_itself_once():
    theatre = Theatre(1)
    first_id = theatre.see(KNOT, 15, RESECT, 100, RELEASE, 10, FINISH, 30, BLIND, 7190).case_id
    state = theatre.see(BLIND, 20)
    assert (state.case_id != first_id, state.cycle, state.cumulative_s) == (True, 0, 0)
    assert theatre.see(BLIND, 8000).case_id == state.case_id


def test_a_clamped_case_never_closes_itself():
    theatre = Theatre(1, close_after_idle_s=100)
    theatre.case.set_clamp(True)
    assert theatre.see(BLIND, 1000).clamp is Clamp.CLOSED


def test_a_model_that_cannot_be_loaded_is_named_and_the_clock_goes_on():
    theatre = Theatre(loaded=False)
    assert not theatre.case.outlasts_failure_of("model")
    theatre.case.set_clamp(True)
    assert theatre.case.outlasts_failure_of("model")
    theatre.case.model_failed("the disk is gone")
    assert theatre.see(BLIND, 20).clamp_elapsed_s == pytest.approx(20)
    assert theatre.state().observation.workflow == Workflow(Status.UNKNOWN, "the disk is gone")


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
