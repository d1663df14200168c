import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Before anything starts DDS or opens a cache: stay on loopback, and away from the user's own state.
SCRATCH = Path(tempfile.mkdtemp(prefix="surgwf-test-"))
os.environ.setdefault(
    "HF_HOME", str(Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "huggingface"))
)
os.environ.pop("ROS_STATIC_PEERS", None)
os.environ |= {
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    "ROS_DOMAIN_ID": str(20 + os.getpid() % 30),
    "ROS_LOG_DIR": str(SCRATCH / "log"),
    "XDG_STATE_HOME": str(SCRATCH / "state"),
    "XDG_CACHE_HOME": str(SCRATCH / "cache"),
}
settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("quick")


def pytest_unconfigure():
    shutil.rmtree(SCRATCH, ignore_errors=True)


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("SURGWF_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("the real data is absent; set SURGWF_SHARED")
    return folder.resolve()


@pytest.fixture(scope="session")
def camera():
    from surgwf_ros.data.simulator.camera import Camera
    from surgwf_ros.data.simulator.script import demo_script

    return Camera(demo_script())


@pytest.fixture(scope="session")
def loaded():
    from surgwf_ros.inference.pipeline import Options, Pipeline

    return Pipeline(Options(device="cpu")).load()


@pytest.fixture
def pipeline(loaded):
    """The demo bundle on the compiled runtime, at the start of a case."""
    loaded.new_case(stereo="none")
    return loaded


@pytest.fixture(scope="session")
def clip(tmp_path_factory, camera):
    """40 s around the demo case's first Knotting, as a video at 5 frames a second with its labels."""
    from support import write_excerpt

    return write_excerpt(
        tmp_path_factory.mktemp("clip"), "clip", camera, camera.script.cycles[0].start_s - 16, 40, fps=5
    )


@pytest.fixture(scope="session")
def small_dataset(tmp_path_factory):
    """Four excerpts around a Knotting: a good and a failed clamp to train on, one for val and one for test."""
    import yaml
    from support import write_excerpt

    from surgwf_ros.data.simulator.camera import Camera
    from surgwf_ros.data.simulator.script import Plan, Script

    folder, cases = tmp_path_factory.mktemp("dataset"), []
    for number, split in enumerate(("train", "train", "val", "test")):
        script = Script(7000 + number, [Plan(80, 0, effective=number % 2 == 0)])
        video = write_excerpt(folder, f"c{number}", Camera(script), script.cycles[0].start_s - 25, 70, fps=1)
        cases.append(
            {"id": f"c{number}", "recording": video.name, "labels": f"c{number}.csv", "split": split}
        )
    (folder / "dataset.yaml").write_text(
        yaml.safe_dump({"ontology": ["pringle", "rlls"], "simulated": True, "cases": cases})
    )
    return folder / "dataset.yaml"


@pytest.fixture(scope="session")
def ros():
    rclpy = pytest.importorskip("rclpy")

    rclpy.init()
    yield
    rclpy.shutdown()


@pytest.fixture
def rig(ros, loaded, camera, tmp_path):
    from rig import Rig

    rig = Rig(tmp_path, camera)
    yield rig
    rig.close()
    print(rig.log)  # Shown if the test fails.
    assert "Traceback" not in rig.log
