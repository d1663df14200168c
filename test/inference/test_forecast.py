"""The forecaster, fed with labels as a recogniser would show them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surgwf_ros.bundles.bundle import load_bundle
from surgwf_ros.case.workflow import Label
from surgwf_ros.data.labels.tracks import Track
from surgwf_ros.data.simulator.export import true_labels
from surgwf_ros.data.simulator.script import Script
from surgwf_ros.inference.decoder import Decoder
from surgwf_ros.inference.forecast import Forecaster, choose_forecast
from surgwf_ros.ontology import Ontology, load_ontology
from surgwf_ros.training.forecast import fit_forecast

PRINGLE = load_ontology("pringle")
PREPARING, KNOTTING, RESECTING, RELEASING, POSTPROCESSING = range(5)
CYCLE = [(KNOTTING, 20), (RESECTING, 900), (RELEASING, 10)]
PAUSE = [(RESECTING, 300)]
OPERATION = [(PREPARING, 600), *CYCLE, *PAUSE, *CYCLE, *PAUSE, *CYCLE, (POSTPROCESSING, 400)]


def timeline(visits):
    track = Track()
    start_s = 0.0
    for label, length_s in visits:
        track.add(start_s, start_s + length_s, PRINGLE.phases[label].name)
        start_s += length_s
    return track


def varied(random):
    return [(label, length_s * random.lognormal(0, 0.2)) for label, length_s in OPERATION]


def learn(cases):
    random = np.random.default_rng(0)
    return fit_forecast([timeline(varied(random)) for _ in range(cases)], PRINGLE)


STATISTICS = learn(40)


class Watcher:
    def __init__(self, statistics=STATISTICS, ontology=PRINGLE):
        self.forecaster = Forecaster(ontology, statistics)
        self.time_s = 0.0

    def see(self, visits, *, confidence=1.0, rival=0, step_s=5.0):
        """Show each label for its time, and return the last forecast."""
        for label, length_s in visits:
            filtered = confidence * np.eye(5)[label] + (1 - confidence) * np.eye(5)[rival]
            for offset_s in np.arange(0, length_s, step_s):
                forecast = self.forecaster.update(
                    self.time_s + offset_s, Label(label, "", confidence), filtered
                )
            self.time_s += length_s
        return forecast


def test_a_repeating_phase_is_told_by_what_came_before_and_by_its_cycle():
    watcher = Watcher()
    clamped = watcher.see([*OPERATION[:2], (RESECTING, 105)])
    assert (clamped.elapsed_s, clamped.start_seen) == (100, True)
    assert clamped.future.likeliest_next == RELEASING
    assert clamped.future.current_left.median_s == pytest.approx(800, rel=0.1)
    assert clamped.future.case_left.median_s == pytest.approx(3670, rel=0.1)
    pause = watcher.see([(RESECTING, 795), (RELEASING, 10), (RESECTING, 105)])
    assert pause.future.likeliest_next == KNOTTING
    assert pause.future.current_left.median_s == pytest.approx(200, rel=0.15)
    last = watcher.see([(RESECTING, 195), *CYCLE, *PAUSE, (KNOTTING, 20), (RESECTING, 105)])
    assert last.future.case_left.median_s == pytest.approx(1210, rel=0.1)
    closing = watcher.see([(RESECTING, 795), (RELEASING, 10), (POSTPROCESSING, 100)]).future
    assert closing.likeliest_next is None
    assert closing.end_probability > 0.9


def test_the_intervals_cover_about_80_percent_of_new_operations():
    random = np.random.default_rng(1)
    future = Watcher().see([*OPERATION[:2], (RESECTING, 5)]).future
    operations = [[length_s for _, length_s in varied(random)] for _ in range(500)]
    for left, truths_s in (
        (future.current_left, [lengths_s[2] for lengths_s in operations]),
        (future.case_left, [sum(lengths_s[2:]) for lengths_s in operations]),
    ):
        assert 0.7 < np.mean([left.low_s <= truth_s <= left.high_s for truth_s in truths_s]) < 0.93


def test_a_burst_of_error_restarts_nothing():
    clean = Watcher().see([*OPERATION[:2], (RESECTING, 410)])
    errors = [(RESECTING, 200), (POSTPROCESSING, 10), (PREPARING, 10), (RESECTING, 190)]
    assert Watcher().see([*OPERATION[:2], *errors]) == clean
    no_way_back = [(RESECTING, 200), (POSTPROCESSING, 100), (RESECTING, 110)]
    assert Watcher().see([*OPERATION[:2], *no_way_back]) == clean


def test_doubt_about_the_present_widens_the_interval():
    sure = Watcher().see([*OPERATION[:2], (RESECTING, 100)])
    unsure = Watcher().see([*OPERATION[:2], (RESECTING, 100)], confidence=0.7, rival=POSTPROCESSING)
    assert unsure.probabilities == pytest.approx((0, 0, 0.7, 0, 0.3))
    assert unsure.future.case_left.low_s < 500 < 3000 < sure.future.case_left.low_s
    assert unsure.future.end_probability == pytest.approx(0.3, abs=0.03)


def test_a_monitor_started_in_mid_operation_allows_for_any_cycle_and_any_age():
    forecast = Watcher().see(
        [(PREPARING, 10), (RESECTING, 50)]
    )  # A filter begins by expecting the first phase.
    assert (forecast.elapsed_s, forecast.start_seen) == (55, False)
    future = forecast.future
    assert future.current_left.low_s < 100 < 600 < future.current_left.high_s
    assert future.case_left.low_s < 1200 < 3000 < future.case_left.high_s
    assert min(future.next_probabilities[KNOTTING], future.next_probabilities[RELEASING]) > 0.2


@pytest.mark.parametrize(("gap_s", "elapsed_s", "start_seen"), [(30, 135, True), (600, 5, False)])
def test_a_long_gap_may_hide_a_cycle(gap_s, elapsed_s, start_seen):
    watcher = Watcher()
    watcher.see([*OPERATION[:2], (RESECTING, 100)])
    watcher.time_s += gap_s
    forecast = watcher.see([(RESECTING, 10)])
    assert (forecast.elapsed_s, forecast.start_seen) == (elapsed_s, start_seen)


@pytest.mark.parametrize("statistics", [{}, learn(0), learn(9)])
def test_too_few_cases_give_the_present_and_no_future(statistics):
    forecast = Watcher(statistics).see([(PREPARING, 100), (RESECTING, 65)])
    assert (forecast.future, forecast.elapsed_s) == (None, 60)
    assert "needs 10" in forecast.reason
    known = Watcher(learn(10)).see([(PREPARING, 100)])
    assert known.future
    assert choose_forecast([forecast, None, known]) is known


def test_a_phase_unlike_any_in_training_has_no_future():
    assert Watcher().see([(PREPARING, 4000)], step_s=50).future is None
    never_clamped = fit_forecast([timeline([(PREPARING, 100), (RESECTING, 500)])] * 10, PRINGLE)
    forecast = Watcher(never_clamped).see([(PREPARING, 100), (KNOTTING, 10)])
    assert (forecast.future, forecast.reason) == (None, "too few training cases have a phase like this one")


def test_a_forbidden_change_is_never_forecast():
    ontology = Ontology(phases=PRINGLE.phases, transitions={"Preparing": ("Knotting",)})
    future = Watcher(ontology=ontology).see([(PREPARING, 10)]).future
    assert np.flatnonzero(future.next_probabilities).tolist() == [KNOTTING]


def test_the_frame_rate_does_not_change_the_forecast():
    visits = [(PREPARING, 40), (KNOTTING, 20), (RESECTING, 30)]
    slow, fast = (Watcher().see(visits, step_s=step_s).future for step_s in (1, 1 / 32))
    assert slow.case_left.median_s == pytest.approx(fast.case_left.median_s, abs=3)


def test_a_model_without_phases_forecasts_its_steps():
    demo = load_bundle()
    ontology = demo.manifest.ontology.only(phases=False, hierarchy=True)
    heads = demo.manifest.heads.model_copy(update={"pmnet": None})
    manifest = demo.manifest.model_copy(update={"ontology": ontology, "heads": heads})
    steps = fit_forecast([true_labels(Script(seed))["step"] for seed in range(12)], ontology)
    decoder = Decoder(manifest, {**demo.statistics, **steps})
    logits = {name: np.zeros(2) for name in heads.outputs}
    logits["gate"] = np.array([0.0, 9.0])
    logits["path"] = 9.0 * np.eye(len(ontology.path_ids))[0]
    for time_s in range(10):
        workflow = decoder.update(time_s, logits)
    forecast = workflow.forecast
    step = workflow.label("step")
    assert (forecast.level, forecast.names[step.id]) == ("step", step.name)
    assert forecast.probabilities[step.id] == step.confidence
    assert forecast.future.likeliest_next == step.id + 1


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 0.2, 4, 45, 59, 700]), st.integers(0, 4), st.floats(0, 1), st.integers(0, 4)
        ),
        max_size=30,
    )
)
def test_any_stream_of_labels_gives_a_sound_forecast(frames):
    forecaster = Forecaster(PRINGLE, STATISTICS)
    time_s = 0.0
    for step_s, label, confidence, leader in frames:
        time_s += step_s
        forecast = forecaster.update(time_s, Label(label, "", confidence), np.eye(5)[leader])
        assert sum(forecast.probabilities) == pytest.approx(1)
        assert forecast.probabilities[label] == confidence
        assert 0 <= forecast.elapsed_s <= time_s
        assert bool(forecast.reason) != bool(forecast.future)
        if future := forecast.future:
            assert sum(future.next_probabilities) + future.end_probability == pytest.approx(1)
            for left in (future.current_left, future.case_left):
                assert 0 < left.low_s < left.median_s < left.high_s < np.inf
            assert future.current_left.median_s <= future.case_left.median_s + 1e-6
