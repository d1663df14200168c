import pytest
from support import surgwf

from surgwf_ros.data.loading import load_dataset
from surgwf_ros.data.simulator.camera import Camera
from surgwf_ros.data.simulator.script import Script
from surgwf_ros.errors import InputError


def test_scripts_cover_every_path_and_darken_only_under_a_good_clamp():
    scripts = [Script(seed) for seed in range(20)]
    assert {scene.path for script in scripts for scene in script.scenes} == {
        None,
        *scripts[0].ontology.path_ids,
    }
    for script in scripts:
        for cycle in script.cycles:
            assert 10 <= round(cycle.tight_s - cycle.start_s, 1) <= 25
            assert 6 <= round(cycle.end_s - cycle.release_s, 1) <= 15
            assert script.ischaemia(cycle.tight_s + 60) == pytest.approx(float(cycle.effective))


def test_a_seed_fixes_every_frame():
    first, again, other = (Camera(Script(seed)).render(33.3) for seed in (5, 5, 6))
    assert (first == again).all()
    assert (first != other).any()


def test_simulate_writes_a_data_set_that_loads(tmp_path):
    surgwf("simulate", "--out", tmp_path, "--cases", 3, "--fps", 0.1)
    dataset = load_dataset(tmp_path / "dataset.yaml")
    assert [case.split for case in dataset.cases] == ["train", "val", "test"]
    assert dataset.cases[0].labels.keys() == {
        "phase",
        "step",
        "task",
        "activity",
        "effective",
        "blocking",
    }
    assert dataset.cases[0].boxes
    with pytest.raises(InputError, match="--overwrite"):
        surgwf("simulate", "--out", tmp_path)
