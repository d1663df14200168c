import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surgwf_ros.case.clock import CaseClock, SimulatedClock


def play(stamp, seconds=20, clock=None):
    clock = clock or CaseClock(0.0)
    for node_s in np.arange(30 * seconds + 1) / 30:
        clock.frame(stamp(node_s), node_s)
    return clock


@pytest.mark.parametrize(
    "stamp",
    [
        lambda t: 1e9 + t,
        lambda t: 0,
        lambda t: 1234.5,
        lambda t: t / 1e9,
        lambda t: t * 1e9,
        lambda t: float(int(t)),
        lambda t: t + 3600 * (t > 10),
        lambda t: t - 3600 * (t > 10),
        lambda t: min(t, 8),
    ],
)
def test_the_clock_runs_at_real_speed_whatever_the_stamps_do(stamp):
    clock = play(stamp)
    assert clock.now(20) == pytest.approx(20, abs=0.1)
    assert clock.now(50) == pytest.approx(50, abs=0.1)


@pytest.mark.parametrize("speed", [0.25, 4, 50])
def test_sped_up_stamps_are_followed_and_their_rate_bridges_a_gap(speed):
    clock = play(lambda t: speed * t)
    assert clock.now(20) == pytest.approx(20 * speed)
    assert clock.now(30) == pytest.approx(30 * speed)
    assert clock.frame(31 * speed, 31) == pytest.approx(31 * speed)


def test_jitter_in_delivery_does_not_drift():
    clock, random = CaseClock(0.0), np.random.default_rng(0)
    clock.frame(0, 0)
    for stamp_s in np.arange(1, 3000) / 5:
        node_s = stamp_s + random.uniform(0, 0.15)
        clock.now(node_s - 0.01)
        assert clock.frame(stamp_s, node_s) == pytest.approx(stamp_s)


def test_simulated_time_pauses_and_ignores_leaps():
    clock, readings = SimulatedClock(), [0, 500, 501, 502, 502, 502, 100, 101, 90000, 90001]
    times = [clock.read(reading, steady_s) for steady_s, reading in enumerate(readings)]
    assert times == pytest.approx([0, 0, 1, 2, 2, 2, 3, 4, 5, 6])


@given(st.lists(st.tuples(st.floats(0, 10), st.none() | st.floats(-1e9, 1e9) | st.floats(0, 20))))
def test_time_never_runs_backward(events):
    clock, node_s, frames, readings = CaseClock(0.0), 0.0, [0.0], [0.0]
    for step_s, stamp_s in events:
        node_s += step_s
        if stamp_s is not None:
            frames.append(clock.frame(stamp_s, node_s))
        readings.append(clock.now(node_s))
    assert frames == sorted(frames)
    assert readings == sorted(readings)
