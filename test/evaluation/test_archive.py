"""Many recordings at once, and results that stay one patient's."""

import json
import shutil

import pytest
from support import read_csv, surgwf, write_excerpt

from surgwf_ros.errors import InputError
from surgwf_ros.outputs.bag_writer import WorkflowBag
from surgwf_ros.outputs.run import describe


@pytest.fixture(scope="module")
def videos(loaded, camera, tmp_path_factory):
    """One recording before the first Knotting, and one of it."""
    folder = tmp_path_factory.mktemp("videos")
    starts = {"early": 5, "=knot": camera.script.cycles[0].start_s - 4}
    return [write_excerpt(folder, name, camera, start_s, 16, fps=1) for name, start_s in starts.items()]


def test_an_archive_gets_one_table_carries_on_past_a_bad_file_and_resumes(videos, tmp_path):
    late = tmp_path / "late.mp4"
    late.write_bytes(b"not a video")
    command = ("analyze", videos[0], late, videos[1], "--out", tmp_path / "out")
    with pytest.raises(InputError, match="1 of 3 recordings failed"):
        surgwf(*command)
    early, bad, knot = read_csv(tmp_path / "out" / "cases.csv")
    assert (early["phase_Preparing_s"], early["cycles"], knot["cycles"]) == ("16.0", "0", "1")
    assert (bad["status"], bad["cycles"], "not a readable video" in bad["problem"]) == ("failed", "", True)
    finished_ns = (tmp_path / "out" / "early" / "timeline.csv").stat().st_mtime_ns
    (tmp_path / "out" / "_knot" / "report.html").unlink()  # As if the run had been killed there.
    shutil.copy(videos[0], late)
    surgwf(*command)
    rows = read_csv(tmp_path / "out" / "cases.csv")
    assert (rows[0], rows[1]["phase_Preparing_s"], rows[2]) == (early, "16.0", knot)
    assert (tmp_path / "out" / "early" / "timeline.csv").stat().st_mtime_ns == finished_ns
    assert (tmp_path / "out" / "_knot" / "report.html").exists()
    with pytest.raises(InputError, match="3 of 3"):  # Other settings neither reuse nor replace those results.
        surgwf(*command, "--clamp-limit-s", 60)


def test_an_archive_s_results_are_scored_as_a_folder_of_cases(videos, tmp_path, capsys):
    (tmp_path / "truth").mkdir()
    for name in ("a", "b"):
        shutil.copy(videos[0], tmp_path / f"{name}.mp4")
        shutil.copy(videos[0].with_suffix(".csv"), tmp_path / "truth" / f"{name}.csv")
    surgwf("analyze", *tmp_path.glob("*.mp4"), "--out", tmp_path / "out")
    capsys.readouterr()
    surgwf("score", tmp_path / "truth", tmp_path / "out", "--json")
    cases = json.loads(capsys.readouterr().out)["levels"]["phase"]["cases"]
    assert {name: scores["accuracy"] for name, scores in cases.items()} == {"a": 100, "b": 100}


def test_overwriting_leaves_nothing_of_the_earlier_patient(videos, tmp_path):
    surgwf("analyze", videos[0], "--out", tmp_path, "--bag", "--overlay", "--cut")
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="would replace"):
        surgwf("analyze", tmp_path / "overlay.mp4", "--out", tmp_path, "--overwrite")
    with pytest.raises(InputError, match="no such file"):
        surgwf("analyze", tmp_path / "missing.mp4", "--out", tmp_path, "--overwrite")
    assert (tmp_path / "effective.mp4").exists()
    surgwf("analyze", videos[1], "--out", tmp_path, "--overwrite")
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"timeline.csv", "alerts.csv", "labels.csv", "report.html", "notes.txt"}


def test_each_case_of_a_bag_is_scored_on_its_own(pipeline, camera, tmp_path, capsys):
    (tmp_path / "truth").mkdir()
    with WorkflowBag(tmp_path / "bag") as bag:
        for number, (case_id, phase) in enumerate((("right", "Preparing"), ("wrong", "Resecting"))):
            (tmp_path / "truth" / f"{case_id}.csv").write_text(f"start_s,end_s,phase\n0,4,{phase}\n")
            pipeline.new_case(case_id)
            for second in range(4):
                bag.write(
                    describe(pipeline, pipeline.process(camera.render(10 + second), second), 100 * number)
                )
    surgwf("score", tmp_path / "truth", tmp_path / "bag", "--json")
    cases = json.loads(capsys.readouterr().out)["levels"]["phase"]["cases"]
    assert {name: scores["accuracy"] for name, scores in cases.items()} == {"right": 100, "wrong": 0}
    with pytest.raises(InputError, match="holds the cases right, wrong"):
        surgwf("score", tmp_path / "truth" / "right.csv", tmp_path / "bag")
