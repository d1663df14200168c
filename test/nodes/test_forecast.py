"""The forecast topic."""

import pytest
from rig import until
from surgwf_ros.msg import Forecast

from surgwf_ros.bundles.bundle import load_bundle, save_bundle
from surgwf_ros.data.simulator.export import true_labels
from surgwf_ros.data.simulator.script import Script
from surgwf_ros.nodes.qos import latched
from surgwf_ros.training.forecast import fit_forecast


@pytest.fixture
def forecasting_bundle(tmp_path):
    """The demo bundle, with the timelines of twenty simulated operations."""
    demo = load_bundle()
    timelines = [true_labels(Script(seed))["phase"] for seed in range(20)]
    statistics = {**demo.statistics, **fit_forecast(timelines, demo.manifest.ontology)}
    parts = {"heads": demo.weights("heads"), "statistics": statistics}
    return save_bundle(tmp_path / "bundle", demo.manifest, parts).folder


def test_the_forecast_comes_and_goes_with_the_labels(rig, forecasting_bundle):
    rig.monitor(model=forecasting_bundle, video_timeout_s=1)
    heard = []
    rig.node.create_subscription(Forecast, "forecast", heard.append, latched(50))
    first = until(lambda: heard)[0]
    assert (first.known, first.current.id, first.case_left.median_s) == (False, -1, -1)

    state = rig.answer(rig.publisher())
    forecast = until(lambda: [message for message in heard if message.header == state.header])[0]
    assert forecast.known, forecast.reason
    assert (forecast.level, forecast.current, forecast.next.name) == ("phase", state.phase, "Knotting")
    assert forecast.names[state.phase.id] == "Preparing"
    assert forecast.probabilities[state.phase.id] == pytest.approx(state.phase.confidence)
    assert 0 < forecast.current_left.median_s < forecast.case_left.low_s < forecast.case_left.high_s

    until(lambda: not heard[-1].known)
    stale = heard[-1]
    assert (stale.elapsed_s, stale.next.id, stale.case_left.high_s, len(stale.probabilities)) == (
        -1,
        -1,
        -1,
        0,
    )
    assert stale.reason
