import numpy as np
import pytest
from support import surgwf

from surgwf_ros.data.loading import load_dataset
from surgwf_ros.data.simulator.camera import Camera
from surgwf_ros.data.simulator.conditions import Blood, Smoke
from surgwf_ros.data.simulator.export import true_labels
from surgwf_ros.data.simulator.script import Decoy, Script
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


def test_the_light_changes_by_up_to_40_percent_and_so_does_its_balance():
    camera = Camera(Script(2))
    gains = np.array([camera.lighting.gains(time_s) for time_s in range(int(camera.script.duration_s))])
    assert gains.mean(1).min() < 0.7 and gains.mean(1).max() > 1.3
    assert np.ptp(gains[:, 0] / gains[:, 2]) > 0.1


def test_smoke_and_blood_come_and_go():
    script, clear = Script(2), np.full((288, 384, 3), 100, np.uint8)
    whole_world = np.array([[0.4, 0, 0], [0, 0.4, 0]])
    smoke, blood, times = Smoke(script), Blood(script), range(0, int(script.duration_s), 5)
    assert 0.05 < np.mean([smoke.draw(clear, time_s).mean() > 105 for time_s in times]) < 0.4
    assert 0.05 < np.mean([blood.draw(clear, time_s, whole_world).min() < 80 for time_s in times]) < 0.4


def test_decoys_are_labelled_as_resection_and_leave_the_clamp_as_it_was():
    seen = set()
    for script in map(Script, range(4)):
        labels = true_labels(script)
        for scene in (scene for scene in script.scenes if scene.decoy):
            seen.add(scene.decoy)
            middle_s = (scene.start_s + scene.end_s) / 2
            phase, activity = (labels[level].at(np.array([middle_s]))[0] for level in ("phase", "activity"))
            assert phase == "Resecting"
            assert ("suture" in activity) == (scene.decoy is Decoy.SUTURE)
            assert script.tightness(scene.end_s) == pytest.approx(script.tightness(scene.start_s - 0.01))
            if scene.decoy is Decoy.ADJUSTMENT:
                assert 0.5 < script.tightness(middle_s) < 0.9
    assert seen == set(Decoy)
