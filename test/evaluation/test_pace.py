"""The rate at which `analyze` runs."""

import pytest

from surgwf_ros.bundles.bundle import load_bundle, save_bundle
from surgwf_ros.evaluation.pace import analysis_pipeline
from surgwf_ros.inference.pipeline import Options
from surgwf_ros.outputs.results import Extras


@pytest.mark.parametrize(
    ("given", "extras", "rate_hz"),
    [
        ({}, Extras(), 2.5),
        ({"rate_hz": 5}, Extras(), 5),
        ({}, Extras(bag=True), 5),
        ({}, Extras(overlay=True), 5),
    ],
)
def test_activities_take_half_the_live_rate_unless_more_is_asked_for(given, extras, rate_hz):
    assert analysis_pipeline(Options(**given), extras).options.rate_hz == rate_hz


@pytest.mark.parametrize(("stride_s", "rate_hz"), [(4, 1), (1, 1), (0.5, 2), (0.1, 5)])
def test_phases_take_the_model_s_stride_within_bounds(stride_s, rate_hz, tmp_path):
    demo = load_bundle()
    changes = {
        "heads": demo.manifest.heads.model_copy(update={"hierarchy": None, "stride_s": stride_s}),
        "ontology": demo.manifest.ontology.only(phases=True, hierarchy=False),
    }
    parts = {"heads": demo.weights("heads"), "statistics": demo.statistics}
    bundle = save_bundle(tmp_path / "bundle", demo.manifest.model_copy(update=changes), parts)
    assert analysis_pipeline(Options(model=str(bundle.folder)), Extras()).options.rate_hz == rate_hz
