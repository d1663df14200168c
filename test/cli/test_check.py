import json

import numpy as np
import pytest
from support import surgwf

from surgwf_ros.data.recordings.video import VideoWriter
from surgwf_ros.errors import InputError


@pytest.fixture
def dataset(tmp_path, camera):
    """Ten seconds of video, of which the last four are black, with three different label files."""
    with VideoWriter(tmp_path / "a.mp4", 1) as video:
        for second in range(10):
            rgb = camera.render(second + 30)
            video.write(rgb if second < 6 else np.zeros_like(rgb), second)
    (tmp_path / "good.csv").write_text("time,phase\n0:00,Preparing\n0:07,Knotting\n")
    (tmp_path / "odd.csv").write_text("start_ms,end_ms,phase\n0,2000,Preparing\n1000,3000,Knotting\n")
    (tmp_path / "bad.csv").write_text("start,end,phase\n0,5,Knoting\n")

    def write(*names):
        cases = "".join(f"  - {{id: {name}, recording: a.mp4, labels: {name}.csv}}\n" for name in names)
        (tmp_path / "dataset.yaml").write_text(f"ontology: pringle\ncases:\n{cases}")
        return tmp_path / "dataset.yaml"

    return write


def test_check_says_how_each_case_was_understood(dataset, capsys):
    surgwf("check", dataset("good", "odd"), "--json")
    found = json.loads(capsys.readouterr().out)
    good, odd = found["cases"]
    assert list(good["files"].values()) == [{"layout": "table", "shape": "changes", "unit": "clock times"}]
    assert good["class_s"] == {"phase": {"Preparing": 7, "Knotting": 3}}
    assert (good["duration_s"], good["labelled"], good["usable"]) == (10, {"phase": 1}, 0.6)
    assert good["problems"] == []
    assert "overlaps" in odd["problems"][0]
    assert "only 20% of it has a phase" in odd["problems"][1]
    assert "no training case shows the phase 'Resecting'" in found["problems"][0]


def test_check_goes_on_past_a_case_that_cannot_be_read(dataset, capsys):
    with pytest.raises(InputError, match="1 of 2 cases cannot be read"):
        surgwf("check", dataset("bad", "good"), "--labels-only")
    printed = capsys.readouterr().out
    assert "unknown phase 'Knoting'" in printed
    assert "phase 100%" in printed
