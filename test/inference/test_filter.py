import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surgwf_ros.bundles.manifest import FilterSpec
from surgwf_ros.inference.filter import Filter, learn_dynamics
from surgwf_ros.inference.window import window_indices
from surgwf_ros.networks.specs import HeadsSpec

DYNAMICS = learn_dynamics([(np.repeat([0, 1, -1, 2], 100), np.ones(400))], 3, 1e-3, forbidden=[(2, 0)])


def test_rates_are_per_second_and_zero_only_where_forbidden():
    assert DYNAMICS[0, 1] == pytest.approx(1.5 / 100, rel=0.01)
    assert (DYNAMICS[:3] > 0).tolist() == [[False, True, True], [True, False, True], [False, True, False]]


def test_the_frame_rate_does_not_change_the_belief():
    beliefs = []
    for hz in (1, 5, 30):
        belief = Filter(DYNAMICS, FilterSpec(), stride_s=1.0)
        for n in range(40 * hz + 1):
            belief.update(n / hz, np.array([0.3, 0, 0]) if n <= 30 * hz else np.array([0, 0.4, 0]))
        beliefs.append(belief.probabilities)
    assert np.ptp(beliefs, axis=0).max() < 0.04


def test_one_frame_after_a_long_gap_counts_as_one_stride():
    belief = Filter(DYNAMICS, FilterSpec(), stride_s=1.0)
    belief.update(0, np.zeros(3))
    belief.update(100, np.array([0, 0, 0.5]))
    assert belief.probabilities.max() < 0.8


@given(st.lists(st.floats(0.01, 30), min_size=1, max_size=60), st.sampled_from([0.2, 1.0, 3.0]))
def test_a_window_is_ordered_recent_and_closed_by_its_frame(steps, stride_s):
    times, spec = np.cumsum(steps), HeadsSpec(stride_s=stride_s)
    windows = window_indices(times, times, spec)
    assert (windows[:, -1] == np.arange(len(times))).all()
    assert (np.diff(windows) >= 0).all()
    assert (times - times[windows[:, 0]] <= 20 * stride_s).all()
    half = 1 + len(times) // 2
    assert (window_indices(times[:half], times[:half], spec) == windows[:half]).all()
