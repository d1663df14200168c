"""The blocking verdict from pictures, with the demo bundle and with one of format 1."""

import numpy as np
import pytest
import yaml

from surgwf_ros.bundles.bundle import load_bundle, save_bundle
from surgwf_ros.data.simulator.camera import Camera
from surgwf_ros.data.simulator.script import Plan, Script
from surgwf_ros.errors import InputError
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.pringle.blocking import Blocking


@pytest.fixture(scope="module")
def format_1(tmp_path_factory):
    """The demo bundle as format 1 stored it, with a blocking head that calls every clamp effective."""
    demo, folder = load_bundle(), tmp_path_factory.mktemp("format-1") / "old"
    weights = dict(demo.weights("heads"))
    weights["pmnet.blocking_head.3.bias"] = np.array([20, -20], np.float32)
    save_bundle(folder, demo.manifest, {"heads": weights, "statistics": demo.statistics})
    values = yaml.safe_load((folder / "bundle.yaml").read_text())
    del values["darkening"]
    (folder / "bundle.yaml").write_text(yaml.safe_dump(values | {"format_version": 1}))
    return folder


def clamp(pipeline, *, effective, light):
    """Return the states of a cycle in which the light is multiplied from the end of Knotting."""
    camera = Camera(Script(31, [Plan(130, 0, effective=effective)]))
    cycle = camera.script.cycles[0]
    states = []
    for time_s in np.arange(cycle.start_s - 70, cycle.tight_s + 90):
        rgb = camera.render(time_s) * np.where(time_s > cycle.tight_s, light, 1.0)
        states.append(pipeline.process(rgb.clip(0, 255).astype(np.uint8), float(time_s)))
    return states


def verdicts(states):
    return {state.pringle.blocking for state in states} - {Blocking.UNKNOWN}


@pytest.mark.parametrize(
    ("effective", "light", "verdict"),
    [
        (False, 0.75, Blocking.INEFFECTIVE),
        (False, (0.8, 0.85, 1.0), Blocking.INEFFECTIVE),
        (True, 0.75, Blocking.EFFECTIVE),
    ],
)
def test_a_change_of_light_after_knotting_changes_no_verdict(pipeline, effective, light, verdict):
    assert verdicts(clamp(pipeline, effective=effective, light=light)) == {verdict}


def test_a_clipped_picture_gives_no_verdict_and_says_why(pipeline):
    states = clamp(pipeline, effective=True, light=1.2)  # The simulator's own light is near its brightest.
    assert verdicts(states) == set()
    assert "too bright" in states[-1].pringle.blocking_reason


def test_the_demo_shows_a_good_clamp_and_then_a_failed_one(pipeline, camera):
    good, failed = camera.script.cycles
    times = np.arange(good.start_s - 60, failed.release_s).tolist()
    states = [pipeline.process(camera.render(time_s), time_s) for time_s in times]
    by_cycle = [verdicts(state for state in states if state.pringle.cycle == cycle) for cycle in (1, 2)]
    assert by_cycle == [{Blocking.EFFECTIVE}, {Blocking.INEFFECTIVE}]


def test_a_format_1_bundle_keeps_its_labels_and_is_not_fooled_by_dimming(format_1, pipeline):
    old = Pipeline(Options(model=str(format_1), device="cpu")).load()
    manifest = old.models.bundles[0].manifest
    assert (manifest.format_version, manifest.darkening) == (2, None)
    states, present = (clamp(each, effective=False, light=0.75) for each in (old, pipeline))
    assert [state.observation.workflow for state in states] == [
        state.observation.workflow for state in present
    ]
    assert states[-1].pringle.cycle == 1 and states[-1].observation.evidence.ineffective < 0.01
    assert verdicts(states) == set()


def test_a_darkening_scale_that_is_no_covariance_is_refused(tmp_path):
    demo = load_bundle()
    values = demo.manifest.model_dump(mode="json", by_alias=True)
    values["darkening"]["noise"] = [[0, 0, 0]] * 3
    (tmp_path / "bundle.yaml").write_text(yaml.safe_dump(values))
    with pytest.raises(InputError, match="covariance"):
        load_bundle(tmp_path)
