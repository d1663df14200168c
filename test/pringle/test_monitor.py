import pytest
from hypothesis import given
from hypothesis import strategies as st
from theatre import BLIND, FINISH, KNOT, PREPARE, RELEASE, RESECT, Theatre

from surgwf_ros.case.state import Observation
from surgwf_ros.case.workflow import Workflow
from surgwf_ros.errors import InputError
from surgwf_ros.pringle.alerts import Kind, Priority
from surgwf_ros.pringle.blocking import Blocking
from surgwf_ros.pringle.evidence import Evidence
from surgwf_ros.pringle.record import Clamp


@pytest.mark.parametrize("hz", [1, 5, 30])
def test_cycles_run_from_knotting_to_the_end_of_releasing_with_no_alert(hz):
    theatre = Theatre(hz, reperfusion_min_s=60)
    assert theatre.see(PREPARE, 3).clamp is Clamp.UNKNOWN
    assert theatre.see(PREPARE, 20).clamp is Clamp.OPEN
    for cycle in (1, 2, 3):
        state = theatre.see(KNOT, 10, RESECT, 100, RELEASE, 6)
        assert (state.clamp, state.cycle) == (Clamp.CLOSED, cycle)
        assert 116 <= state.clamp_elapsed_s <= 120
        assert theatre.see(RESECT, 90).clamp is Clamp.OPEN
    assert 3 * 116 <= theatre.see(FINISH, 30).cumulative_s <= 3 * 122
    assert theatre.raised() == []


def test_a_few_wrong_frames_change_nothing():
    theatre = Theatre()
    assert theatre.see(PREPARE, 20, KNOT, 1, PREPARE, 10, RELEASE, 1, PREPARE, 10).cycle == 0
    assert theatre.see(KNOT, 5, RELEASE, 1, KNOT, 5, RESECT, 30, RELEASE, 1, RESECT, 30).clamp is Clamp.CLOSED
    assert theatre.raised() == []


@pytest.mark.parametrize(
    ("script", "clamp"),
    [
        ((PREPARE, 20, RESECT, 300, PREPARE, 20, RESECT, 300), Clamp.UNKNOWN),
        ((PREPARE, 20, RELEASE, 10, PREPARE, 5), Clamp.UNKNOWN),
        ((PREPARE, 20, KNOT, 5, PREPARE, 5), Clamp.CLOSED),
        ((KNOT, 10, RESECT, 90, RELEASE, 8, RESECT, 20, BLIND, 12, RESECT, 20), Clamp.UNKNOWN),
        ((KNOT, 10, RESECT, 90, BLIND, 8, RESECT, 20), Clamp.CLOSED),
        ((KNOT, 10, RESECT, 90, *(BLIND, 3, RESECT, 0.4) * 4, RESECT, 20), Clamp.CLOSED),
        ((KNOT, 10, RESECT, 90, KNOT, 6, RELEASE, 6, RESECT, 20), Clamp.CLOSED),
        ((KNOT, 10, RESECT, 90, KNOT, 10, RESECT, 5), Clamp.CLOSED),
        ((KNOT, 10, RESECT, 90, FINISH, 60), Clamp.CLOSED),
    ],
)
def test_a_doubtful_event_is_asked_about_once(script, clamp):
    theatre = Theatre()
    assert theatre.see(*script).clamp is clamp
    assert [alert.kind for alert in theatre.heard] == [Kind.CLAMP_UNCERTAIN]


def test_a_long_mixed_manoeuvre_with_the_clamp_off_can_only_be_a_knotting():
    theatre = Theatre()
    assert theatre.see(PREPARE, 20, KNOT, 6, RELEASE, 6, RESECT, 20).clamp is Clamp.CLOSED
    assert theatre.raised() == []


def test_an_unsure_release_keeps_the_clock_running():
    theatre = Theatre()
    theatre.see(KNOT, 10, RESECT, 60)
    assert theatre.see(RELEASE, 8, RESECT, 5, confidence=0.5).clamp is Clamp.CLOSED
    assert theatre.raised() == [Kind.CLAMP_UNCERTAIN]


def test_knotting_that_began_in_a_gap_is_dated_into_it():
    assert Theatre().see(PREPARE, 30, BLIND, 9, KNOT, 6).clamp_elapsed_s >= 15


def test_knotting_is_dated_to_when_the_unfiltered_network_saw_it():
    theatre = Theatre()
    theatre.see(PREPARE, 30)
    assert theatre.see(KNOT, 5, lag_s=3).clamp_elapsed_s == pytest.approx(9.5)


def test_the_warning_comes_two_minutes_ahead_and_the_limit_is_announced_again():
    theatre = Theatre()
    assert theatre.see(PREPARE, 20, KNOT, 10, RESECT, 765).active_alerts == ()
    assert [a.kind for a in theatre.see(RESECT, 5).active_alerts] == [Kind.CLAMP_TIME_WARNING]
    (alert,) = theatre.see(RESECT, 120).active_alerts
    assert (alert.kind, alert.concern.priority) == (Kind.CLAMP_TIME_EXCEEDED, Priority.HIGH)
    before = theatre.see().clamp_elapsed_s
    theatre.case.acknowledge(alert.id)
    assert theatre.see().active_alerts[0].acknowledged
    assert theatre.see().clamp_elapsed_s == before
    (again,) = theatre.see(RESECT, 120).active_alerts
    assert (again.id, again.acknowledged, again.announcements) == (alert.id, False, 2)
    assert theatre.see(RELEASE, 8, FINISH, 20).active_alerts == ()


def test_short_reperfusion_and_the_total():
    theatre = Theatre(cumulative_limit_s=150)
    theatre.see(KNOT, 10, RESECT, 60, RELEASE, 8, RESECT, 100, KNOT, 10, RESECT, 60)
    assert theatre.raised() == [Kind.REPERFUSION_SHORT, Kind.CUMULATIVE_EXCEEDED]


def test_lens_wipes_do_not_chatter_but_a_long_loss_is_told():
    theatre = Theatre()
    theatre.see(KNOT, 10, *(RESECT, 20, BLIND, 4) * 5, RESECT, 10)
    assert theatre.raised() == []
    state = theatre.see(*(BLIND, 12, RESECT, 0.4) * 5)
    assert Kind.MONITORING_LOST in [alert.kind for alert in state.active_alerts]
    assert state.clamp_elapsed_s >= theatre.now_s - 1
    assert Kind.MONITORING_LOST not in [alert.kind for alert in theatre.see(RESECT, 6).active_alerts]
    assert theatre.raised().count(Kind.MONITORING_LOST) == 1


def test_on_never_shortens_and_recognition_never_stops_the_teams_clock():
    theatre = Theatre()
    theatre.case.set_clamp(True, 100)
    theatre.case.set_clamp(True, 10)
    state = theatre.see(RESECT, 20, RELEASE, 10, RESECT, 10)
    assert (state.clamp, state.clamp_elapsed_s) == (Clamp.CLOSED, pytest.approx(140))
    assert theatre.raised() == [Kind.CLAMP_UNCERTAIN]
    theatre.case.set_clamp(False, 10)
    state = theatre.see()
    assert (state.last_clamp_s, state.reperfusion_s, state.active_alerts) == (
        pytest.approx(130),
        pytest.approx(10),
        (),
    )


def test_after_off_only_a_new_knotting_starts_a_cycle():
    theatre = Theatre()
    theatre.see(PREPARE, 20, KNOT, 2)
    theatre.case.set_clamp(False)
    assert theatre.see(KNOT, 15, PREPARE, 10).cycle == 0
    assert theatre.see(KNOT, 6).cycle == 1


def test_on_dated_before_a_wrong_release_restores_the_cycle():
    theatre = Theatre()
    theatre.see(PREPARE, 20, KNOT, 10, RESECT, 60, RELEASE, 8, RESECT, 30)
    theatre.case.set_clamp(True, 60)
    assert (theatre.see().cycle, theatre.see().clamp_elapsed_s) == (1, pytest.approx(110, abs=2))


@pytest.mark.parametrize("seconds", [-1, float("nan"), 1e9])
def test_a_bad_correction_is_refused(seconds):
    with pytest.raises(InputError, match="seconds_ago"):
        Theatre().case.set_clamp(True, seconds)


OF_THE_LIMIT = (Kind.CLAMP_TIME_EXCEEDED, Kind.CLAMP_UNCERTAIN)
EVENTS = st.one_of(
    st.tuples(
        st.sampled_from([PREPARE, KNOT, RESECT, RELEASE, FINISH, BLIND]), st.integers(1, 14), st.floats(0, 1)
    ),
    st.tuples(st.sampled_from(["on", "off", "leap", "late", "acknowledge"]), st.integers(0, 90), st.just(0)),
)


@given(st.lists(EVENTS, min_size=10, max_size=50))
def test_no_order_of_events_shrinks_a_duration_or_loses_an_alert(events):
    theatre = Theatre(1, clamp_limit_s=40, clamp_warning_s=10, reperfusion_min_s=20, cumulative_limit_s=100)
    case, before = theatre.case, theatre.see()
    for event, amount, odds in events:
        if event in ("on", "off"):
            case.set_clamp(event == "on", amount)
        elif event == "leap":
            theatre.now_s += amount
            case.tick()
        elif event == "late":
            case.observe(Observation(theatre.now_s - amount, Workflow(), Evidence(KNOT)))
        elif event == "acknowledge":
            for alert in before.active_alerts:
                case.acknowledge(alert.id)
        else:
            theatre.see(event, amount, ineffective=odds)
        state = theatre.see()
        assert min(state.clamp_elapsed_s, state.cumulative_s, state.reperfusion_s, state.last_clamp_s) >= 0
        if state.cycle == before.cycle and state.clamp is Clamp.CLOSED:
            assert state.clamp_elapsed_s >= before.clamp_elapsed_s
        assert event == "off" or state.cumulative_s >= before.cumulative_s - 1e-9
        assert {a for a in {a.id: a for a in theatre.heard}.values() if a.active} == set(state.active_alerts)
        kinds = {alert.kind for alert in state.active_alerts}
        assert state.worst_case_s >= state.clamp_elapsed_s
        if state.clamp is Clamp.CLOSED:
            assert (Kind.CLAMP_TIME_EXCEEDED in kinds) == (state.clamp_elapsed_s >= 40)
        if state.worst_case_s >= 40:
            assert Priority.HIGH in [
                a.concern.priority for a in state.active_alerts if a.kind in OF_THE_LIMIT
            ]
        if (
            before.clamp is Clamp.CLOSED
            and state.cycle == before.cycle
            and event in (KNOT, RESECT, RELEASE, BLIND)
        ):
            assert state.worst_case_s >= before.clamp_elapsed_s  # None of these can bear a release out.
        if event == "on":
            assert (state.clamp, Kind.CLAMP_UNCERTAIN in kinds) == (Clamp.CLOSED, False)
        if event == "off":
            assert (state.clamp, state.worst_case_s) == (Clamp.OPEN, 0)
        assert (Kind.CUMULATIVE_EXCEEDED in kinds) == (state.cumulative_s >= 100)
        assert state.blocking is not Blocking.INEFFECTIVE or Kind.BLOCKING_INEFFECTIVE in kinds
        before = state
