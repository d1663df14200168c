"""A recogniser that errs may start a clock or raise a question, but never ends either."""

import pytest
from theatre import BLIND, FINISH, KNOT, PREPARE, RELEASE, RESECT, Theatre

from surgwf_ros.pringle.alerts import Kind, Priority
from surgwf_ros.pringle.liver import LiverWatch, Perfusion
from surgwf_ros.pringle.record import Clamp


@pytest.fixture
def theatre():
    """Five minutes into a first cycle, which began at 20 s."""
    theatre = Theatre(1)
    theatre.see(PREPARE, 20, KNOT, 15, RESECT, 285)
    return theatre


@pytest.fixture
def liver(monkeypatch):
    """Return a call that sets what the liver's colour says."""
    return lambda perfusion: monkeypatch.setattr(LiverWatch, "perfusion", perfusion)


def priorities(state):
    return {alert.kind: alert.concern.priority for alert in state.active_alerts}


def until_case_time(theatre, time_s, role=RESECT):
    return theatre.see(role, time_s - theatre.now_s)


def test_four_seconds_of_releasing_do_not_stop_the_clock(theatre):
    assert theatre.see(RELEASE, 4, RESECT, 300).clamp is Clamp.CLOSED
    assert theatre.raised() == []


@pytest.mark.parametrize("burst_s", [5, 10, 30])
def test_a_false_release_is_asked_about_near_the_limit_and_is_high_priority_at_it(theatre, burst_s):
    state = theatre.see(RELEASE, burst_s, RESECT, 200)
    assert (state.clamp, state.provisional, state.active_alerts) == (Clamp.OPEN, True, ())
    assert state.worst_case_s == pytest.approx(theatre.now_s - 20, abs=3)
    assert until_case_time(theatre, 790).active_alerts == ()
    state = until_case_time(theatre, 800)
    assert (state.clamp, priorities(state)) == (Clamp.UNKNOWN, {Kind.CLAMP_UNCERTAIN: Priority.MEDIUM})
    theatre.case.acknowledge(state.active_alerts[0].id)
    (alert,) = until_case_time(theatre, 920).active_alerts
    assert (alert.concern.priority, alert.acknowledged) == (Priority.HIGH, False)
    assert theatre.see(RESECT, 120).active_alerts[0].announcements == alert.announcements + 1


def test_a_provisional_release_withdraws_no_alert(theatre):
    (alert,) = until_case_time(theatre, 930).active_alerts
    state = theatre.see(RELEASE, 10, RESECT, 20)
    assert [held.id for held in state.active_alerts] == [alert.id]
    theatre.case.set_clamp(False)
    assert theatre.see().active_alerts == ()


@pytest.mark.parametrize("next_phase", [PREPARE, FINISH])
def test_a_pause_bears_a_release_out_with_no_question(theatre, next_phase):
    state = theatre.see(RELEASE, 10, next_phase, 10, RESECT, 5, next_phase, 10)
    assert (state.clamp, state.provisional, state.worst_case_s) == (Clamp.OPEN, False, 0)
    theatre.see(next_phase, 1000)
    assert theatre.raised() == []


def test_bursts_of_other_phases_do_not_bear_a_release_out(theatre):
    assert theatre.see(RELEASE, 10, *(RESECT, 30, PREPARE, 6) * 10).provisional


def test_a_long_knotting_bears_a_release_out_and_a_burst_does_not(theatre):
    state = theatre.see(RELEASE, 7, RESECT, 300, KNOT, 9, RESECT, 10)
    assert (state.cycle, state.clamp_elapsed_s) == (2, pytest.approx(21, abs=2))
    assert priorities(until_case_time(theatre, 920))[Kind.CLAMP_UNCERTAIN] is Priority.HIGH
    other = Theatre(1)
    state = other.see(PREPARE, 20, KNOT, 15, RESECT, 285, RELEASE, 12, RESECT, 310, KNOT, 18, RESECT, 600)
    assert (state.worst_case_s, other.raised()) == (state.clamp_elapsed_s, [])


def test_a_likelier_release_replaces_a_false_one(theatre):
    theatre.see(RELEASE, 6, RESECT, 200, RELEASE, 12, FINISH, 30)
    state = theatre.see()
    assert (state.cycle, state.last_clamp_s, state.provisional) == (1, pytest.approx(520, abs=3), False)


def test_reperfusion_counts_from_the_release_that_replaced_a_false_one(theatre):
    state = theatre.see(RELEASE, 6, RESECT, 80, RELEASE, 12, PREPARE, 250, KNOT, 15)
    (alert,) = [alert for alert in state.active_alerts if alert.kind is Kind.REPERFUSION_SHORT]
    assert alert.concern.text.startswith("Reperfusion lasted 4:07")


def test_resection_belies_an_early_release_in_a_team_that_pauses(theatre):
    theatre.see(RELEASE, 10, PREPARE, 320, KNOT, 15, RESECT, 100)
    state = theatre.see(RELEASE, 6, RESECT, 130)
    assert (state.clamp, state.cycle, state.clamp_elapsed_s) == (Clamp.CLOSED, 2, pytest.approx(253, abs=3))


def test_the_livers_colour_bears_a_release_out(theatre, liver):
    liver(Perfusion.ISCHAEMIC)
    assert theatre.see(RESECT, 10, RELEASE, 10, RESECT, 20).provisional
    liver(Perfusion.PERFUSED)
    state = theatre.see(RESECT, 1000)
    assert (state.clamp, state.provisional, theatre.raised()) == (Clamp.OPEN, False, [])


def test_a_liver_that_never_darkened_bears_nothing_out(theatre, liver):
    liver(Perfusion.PERFUSED)
    assert theatre.see(RESECT, 10, RELEASE, 10, RESECT, 100).provisional


def test_a_liver_that_stays_dark_undoes_a_release_even_in_a_pause(theatre, liver):
    liver(Perfusion.ISCHAEMIC)
    state = theatre.see(RESECT, 10, RELEASE, 10, PREPARE, 20, RESECT, 80)
    assert (state.clamp, state.cycle, state.clamp_elapsed_s) == (Clamp.CLOSED, 1, pytest.approx(422, abs=3))


def test_a_liver_that_darkens_with_no_clock_is_asked_about_at_once(theatre, liver):
    theatre.see(RELEASE, 10, PREPARE, 400)
    liver(Perfusion.ISCHAEMIC)
    assert "dark" in theatre.see(PREPARE, 70).active_alerts[0].concern.text


def test_a_releasing_too_brief_to_act_on_counts_once_it_is_borne_out(theatre):
    state = theatre.see(RELEASE, 4, PREPARE, 20)
    assert (state.clamp, state.provisional, theatre.raised()) == (Clamp.OPEN, False, [])


@pytest.mark.parametrize(
    "later", [(), (KNOT, 5), (RELEASE, 6), (KNOT, 3, RELEASE, 3), (BLIND, 8), (PREPARE, 30)]
)
def test_an_unanswered_question_escalates_whatever_doubtful_event_follows(later):
    theatre = Theatre(1)
    theatre.see(PREPARE, 100, RESECT, 200, *later)
    assert priorities(until_case_time(theatre, 950))[Kind.CLAMP_UNCERTAIN] is Priority.MEDIUM
    assert priorities(until_case_time(theatre, 1000))[Kind.CLAMP_UNCERTAIN] is Priority.HIGH


@pytest.mark.parametrize("role", [RESECT, BLIND])
def test_a_start_missed_in_reperfusion_is_high_priority_by_its_limit(theatre, role):
    theatre.see(RELEASE, 10, PREPARE, 300)
    assert theatre.see(role, 50).worst_case_s >= 50
    assert theatre.see().provisional or theatre.see().clamp is Clamp.UNKNOWN
    assert priorities(theatre.see(role, 850))[Kind.CLAMP_UNCERTAIN] is Priority.HIGH


def test_taking_the_scope_out_at_the_end_raises_no_question(theatre):
    theatre.see(RELEASE, 10, FINISH, 60, BLIND, 20, FINISH, 30, BLIND, 2000)
    assert set(theatre.raised()) == {Kind.MONITORING_LOST}


def test_a_team_that_resects_unclamped_is_asked_once():
    theatre = Theatre(1)
    theatre.see(PREPARE, 20, RESECT, 20)
    theatre.case.set_clamp(False)
    assert not theatre.see(RESECT, 3000).provisional
    assert theatre.raised() == [Kind.CLAMP_UNCERTAIN]


def test_on_in_answer_to_a_question_dates_from_the_earliest_start():
    theatre = Theatre(1)
    theatre.see(PREPARE, 100, RESECT, 200)
    theatre.case.set_clamp(True)
    state = theatre.see()
    assert (state.clamp_elapsed_s, state.active_alerts) == (pytest.approx(230), ())


def test_on_in_answer_to_a_false_knotting_keeps_a_start_that_was_missed_before_it(theatre):
    theatre.see(RELEASE, 10, PREPARE, 300, RESECT, 400, KNOT, 5, RESECT, 10)
    theatre.case.set_clamp(True)
    assert theatre.see().clamp_elapsed_s == pytest.approx(445, abs=2)


def test_a_clock_that_stopped_late_makes_no_reperfusion_look_short(theatre):
    theatre.see(RELEASE, 4, PREPARE, 310, KNOT, 15, RESECT, 10)
    assert (theatre.see().cycle, theatre.raised()) == (2, [])


def test_on_with_a_time_is_believed_over_the_question():
    theatre = Theatre(1)
    theatre.see(PREPARE, 100, RESECT, 200)
    theatre.case.set_clamp(True, 50)
    assert theatre.see().worst_case_s == pytest.approx(50)


def test_on_after_a_provisional_release_carries_the_cycle_on(theatre):
    theatre.see(RELEASE, 8, RESECT, 192)
    theatre.case.set_clamp(True)
    state = theatre.see()
    assert (state.cycle, state.clamp_elapsed_s) == (1, pytest.approx(500, abs=3))


@pytest.mark.parametrize(("wait_s", "cycle", "elapsed_s"), [(5, 1, 305), (55, 1, 355), (320, 2, 0)])
def test_on_soon_after_off_carries_the_cycle_on(theatre, wait_s, cycle, elapsed_s):
    theatre.case.set_clamp(False)
    theatre.see(RESECT, wait_s)
    theatre.case.set_clamp(True)
    state = theatre.see()
    assert (state.cycle, state.clamp_elapsed_s) == (cycle, pytest.approx(elapsed_s, abs=3))


def test_off_in_answer_to_a_brief_knotting_leaves_no_trace_in_the_times():
    theatre = Theatre(1)
    theatre.see(PREPARE, 100, KNOT, 5, PREPARE, 10)
    theatre.case.set_clamp(False)
    state = theatre.see(PREPARE, 100, KNOT, 15, RESECT, 10)
    assert (state.cumulative_s, theatre.raised()) == (state.clamp_elapsed_s, [Kind.CLAMP_UNCERTAIN])
