"""The view and the buttons, around a running case on a fake clock."""

import asyncio
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from theatre import BLIND, KNOT, PREPARE, RELEASE, RESECT, Theatre

from surgwf_ros.case.forecast import TimeLeft
from surgwf_ros.case.workflow import UNKNOWN, Label
from surgwf_ros.display.board import Board
from surgwf_ros.display.buttons import Press, carry_out
from surgwf_ros.display.forecast import forecast_view
from surgwf_ros.display.history import LevelHistory
from surgwf_ros.errors import InputError
from surgwf_ros.outputs.forecast_message import Forecast
from surgwf_ros.outputs.messages import header, pringle_message


class Screen:
    """It stands where the node does, between a board and a case."""

    def __init__(self, **options):
        self.theatre = Theatre(hz=1, **options)
        self.board = Board("/rig", lambda: self.theatre.now_s)

    def see(self, *script):
        self.board.on_pringle(pringle_message(self.theatre.see(*script), 0.0))
        return self.board.view().live

    def press(self, button, **details):
        seen = {"case_id": self.theatre.case.id, "made_s": self.theatre.now_s}
        asyncio.run(carry_out(Press(button=button, **seen | details), self.board, self))
        return self.see()

    async def correct_clamp(self, clamped, seconds_ago):
        return self.theatre.case.set_clamp(clamped, seconds_ago)

    async def acknowledge_alert(self, alert_id):
        return self.theatre.case.acknowledge(alert_id)

    async def new_case(self, case_id):
        return self.theatre.case.start_next(case_id)


def test_the_clock_says_in_words_how_it_stands_to_the_limit():
    screen = Screen()
    screen.see()
    assert screen.press("on", seconds_ago=100.5).clamp.clock.note == "13:20 left of 15:00"
    assert screen.see(RESECT, 680).clamp.clock.look == "near"
    clock = screen.see(RESECT, 130).clamp.clock
    assert (clock.look, clock.digits, clock.note) == ("over", "15:10", "0:10 over the limit of 15:00")
    screen.press("off")
    clock = screen.see(PREPARE, 70).clamp.clock
    assert (clock.label, clock.digits, clock.note) == ("reperfusion", "1:10", "3:50 to the minimum of 5:00")


def test_a_release_that_only_the_camera_saw_is_unconfirmed_with_its_worst_case():
    clamp = Screen().see(PREPARE, 20, KNOT, 10, RESECT, 300, RELEASE, 6, RESECT, 30).clamp
    assert (clamp.state, clamp.clock.look) == ("clamp open, unconfirmed", "unconfirmed")
    assert clamp.worst_case.startswith("may have been on for 5:4")


def test_a_question_with_no_clock_running_puts_the_worst_case_in_the_clocks_place():
    clamp = Screen().see(PREPARE, 20, KNOT, 10, RESECT, 300, RELEASE, 6, RESECT, 500).clamp
    assert (clamp.state, clamp.clock.label) == ("clamp unknown", "may have been on for")
    assert clamp.clock.digits.startswith("13:3")
    assert [alert.is_question for alert in clamp.alerts] == [True]


def test_a_resumed_case_says_so(tmp_path):
    first = Screen(folder=tmp_path)
    assert first.see(KNOT, 10, RESECT, 20).notes == []
    assert Screen(folder=tmp_path, start=first.theatre.stop()).see().notes == ["resumed after a restart"]


def test_a_silent_monitor_leaves_no_clock_and_takes_no_press():
    screen = Screen()
    assert screen.board.view().silence == "waiting for the monitor"
    assert screen.see(KNOT, 10).fresh_s < 3
    screen.theatre.now_s += 2.5
    assert (screen.board.view().live, screen.board.view().silence) == (None, "the monitor is silent")
    with pytest.raises(InputError, match="not answering"):
        screen.press("off")


@pytest.mark.parametrize(
    "script",
    [
        pytest.param((KNOT, 10, RESECT, 300), id="running"),
        pytest.param((KNOT, 5, RESECT, 20), id="asked about a brief start"),
        pytest.param((KNOT, 10, RESECT, 300, RELEASE, 6, RESECT, 200), id="provisional release"),
        pytest.param((KNOT, 10, RESECT, 300, RELEASE, 6, RESECT, 550), id="asked about the release"),
        pytest.param((RESECT, 100), id="asked about resection with no clock"),
    ],
)
def test_undo_runs_the_clock_from_the_start_that_off_erased(script):
    screen = Screen()
    screen.see(PREPARE, 20, *script)
    worst_case_s = screen.board.pringle.worst_case_s
    assert screen.press("off").clamp.state == "clamp open"
    offered = screen.see(RESECT, 55).undo
    after = screen.press("undo")
    assert (after.clamp.clock.digits, after.clamp.cycle, after.undo) == (offered, "cycle 1", "")
    assert screen.board.pringle.clamp_elapsed_s == pytest.approx(worst_case_s + 55)


def test_undo_does_not_join_two_cycles_for_a_doubt_that_nobody_was_asked_about():
    screen = Screen()
    screen.see(PREPARE, 20, KNOT, 10, RESECT, 100, RELEASE, 6, RESECT, 100, KNOT, 10, RESECT, 30)
    before = screen.board.pringle
    assert before.worst_case_s > before.clamp_elapsed_s
    screen.press("off")
    assert screen.press("undo").clamp.cycle == "cycle 2"
    assert screen.board.pringle.cumulative_s == pytest.approx(before.cumulative_s)


def test_undo_is_offered_only_for_a_minute_and_only_if_off_changed_something():
    screen = Screen()
    screen.see(PREPARE, 20)
    assert screen.press("off").undo == ""
    screen.press("on", seconds_ago=10)
    screen.press("off")
    assert screen.press("off").undo == "0:10"  # From a second screen, say.
    assert screen.see(PREPARE, 60).undo == ""
    with pytest.raises(InputError, match='no "off" to undo'):
        screen.press("undo")
    screen.press("on")
    screen.press("off")
    assert screen.press("new_case").undo == ""


@pytest.mark.parametrize(
    ("details", "problem"), [({"case_id": "the last"}, "another case"), ({"made_s": 2.0}, "too slow")]
)
def test_a_press_on_an_old_view_is_refused(details, problem):
    screen = Screen()
    screen.see(KNOT, 10)
    with pytest.raises(InputError, match=problem):
        screen.press("off", **details)
    assert screen.see().clamp.state == "clamp closed"


def test_alerts_come_by_priority_and_only_those_seen_are_acknowledged():
    screen = Screen(clamp_limit_s=60, clamp_warning_s=0)
    lost = screen.see(KNOT, 10, BLIND, 20).clamp.alerts[-1]
    assert "cannot be watched" in lost.text
    screen.see(BLIND, 40)
    alerts = screen.press("acknowledge", alerts=[(lost.id, lost.announcements)]).clamp.alerts
    assert (alerts[0].priority, alerts[0].acknowledged) == ("high", False)
    assert [alert.id for alert in alerts if alert.acknowledged] == [lost.id]
    screen.see(BLIND, 120)
    with pytest.raises(InputError, match="have changed"):
        screen.press("acknowledge", alerts=[(lost.id, lost.announcements)])


def test_a_forecast_is_given_with_its_intervals_or_with_the_reason_for_none():
    unknown = Forecast(header(0), 0.0, "case", 0.0, reason="too few cases")
    assert (forecast_view(unknown).tiles, forecast_view(unknown).note) == ([], "no forecast: too few cases")
    view = forecast_view(
        replace(
            unknown,
            known=True,
            level="phase",
            current=Label(2, "Resecting"),
            elapsed_s=65.0,
            end_probability=0.7,
            current_left=TimeLeft(median_s=40, low_s=10, high_s=100),
            case_left=TimeLeft(median_s=600, low_s=240, high_s=1500),
        )
    )
    assert [(tile.label, tile.value, tile.note) for tile in view.tiles] == [
        ("next", "the end", "70% likely"),
        ("phase ends in", "40 s", "10–100 s"),
        ("case ends in", "10 min", "4–25 min"),
    ]
    assert view.note.startswith("Resecting for at least 1:05")


def test_the_time_for_which_the_monitor_was_down_is_unknown_in_the_ribbon():
    resecting = Label(2, "Resecting")
    history = LevelHistory()
    history.change(0, UNKNOWN, resecting)
    history.confirm(25, resecting)
    history.confirm(70, UNKNOWN)
    history.confirm(75, resecting)
    history.change(75, UNKNOWN, resecting)
    history.confirm(100, resecting)
    ribbon = [(segment.name, segment.share) for segment in history.ribbon(100)]
    assert ribbon == [("Resecting", 0.25), ("", 0.5), ("Resecting", 0.25)]


@given(
    st.lists(st.sampled_from([UNKNOWN, Label(0, "a"), Label(1, "b")]), min_size=20, max_size=20),
    st.booleans(),
)
def test_the_ribbon_gives_each_label_its_time_whether_states_or_events_come_first(labels, states_first):
    history = LevelHistory()
    for second, (previous, label) in enumerate(zip([UNKNOWN, *labels], labels, strict=False)):
        if states_first:
            history.confirm(second, label)
        if label != previous:
            history.change(second, previous, label)
        history.confirm(second, label)
    history.confirm(20, labels[-1])
    shown = [segment.name for segment in history.ribbon(20) for _ in range(round(20 * segment.share))]
    assert shown == [label.name for label in labels]
