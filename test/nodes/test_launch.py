"""The launch files under the real `ros2 launch`, which comes only with a distribution."""

import json
import re
import shutil
import signal
from urllib.request import urlopen

import psutil
import pytest
from rig import Rig, until
from support import ROOT
from surgwf_ros.msg import PringleState, WorkflowState

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="needs the `ros2` command of a distribution")
LAUNCH = ["ros2", "launch", "surgwf_ros"]


@pytest.fixture
def launched(ros, loaded, camera, tmp_path, monkeypatch, request):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))  # No test resumes the case of another.
    rig = Rig(tmp_path, camera, request.param)
    yield rig
    rig.close()


@pytest.mark.parametrize("launched", ["/surgwf"], indirect=True)
def test_the_monitor_publishes_and_is_respawned_with_its_clock(launched, clip, tmp_path):
    (tmp_path / "p.yaml").write_text("/**: {ros__parameters: {clamp_limit_s: 600, image_topic: /overridden}}")
    launch = launched.spawn(
        [*LAUNCH, "monitor.launch.py", "image:=/camera", f"params_file:={tmp_path}/p.yaml"]
    )
    launched.call("set_clamp", data=True)
    psutil.Process(launch.pid).children()[0].send_signal(signal.SIGKILL)
    until(lambda: "resumed" in launched.log)
    heard = len(launched.workflow)
    until(lambda: len(launched.workflow) > heard)  # States sent before we discover it would not reach us.
    assert launched.run("replay", clip, "--speed", 0, "--to", "/camera").wait(120) == 0
    assert sum(state.status == WorkflowState.STATUS_OK for state in launched.workflow) >= 200
    assert (launched.pringle[-1].clamp, launched.pringle[-1].clamp_limit_s) == (
        PringleState.CLAMP_CLOSED,
        600,
    )


@pytest.mark.parametrize("launched", ["/surgwf_replay"], indirect=True)
def test_replay_runs_in_its_own_namespace_and_ends(launched, clip):
    launched.spawn([*LAUNCH, "replay.launch.py", f"recording:={clip}", "speed:=0"]).wait(120)
    assert "Knotting" in {state.phase.name for state in launched.workflow}


@pytest.mark.parametrize("launched", ["/surgwf"], indirect=True)
def test_bad_input_ends_the_launch(launched):
    launched.spawn([*LAUNCH, "monitor.launch.py", "model:=/no/such"]).wait(60)
    assert launched.log.count("/no/such is not a bundle") == 1


@pytest.mark.parametrize("launched", ["/left"], indirect=True)
def test_the_display_is_launched_on_request_and_follows_the_namespace(launched):
    file = ROOT / "launch" / "monitor.launch.py"
    launched.spawn(["ros2", "launch", file, "namespace:=left", "display:=true", "display_port:=0"])
    address = until(lambda: re.search(r"Display: (\S+)\n", launched.log))[1]

    def live_view():
        with urlopen(f"{address}api/view") as response:
            view = json.load(response)
        return view["live"] and view

    assert until(live_view)["rig"] == "/left"


INCLUDING_TWICE = """
from launch import LaunchDescription
from launch.actions import GroupAction, IncludeLaunchDescription
from launch_ros.actions import PushRosNamespace


def generate_launch_description():
    return LaunchDescription([
        GroupAction([IncludeLaunchDescription({file!r}, launch_arguments=[("namespace", "left")])]),
        GroupAction([PushRosNamespace("right"), IncludeLaunchDescription({file!r})]),
    ])
"""


@pytest.mark.parametrize("launched", ["/left"], indirect=True)
def test_two_rigs_keep_two_clocks_by_argument_and_by_pushed_namespace(launched, camera, tmp_path):
    (tmp_path / "both.launch.py").write_text(
        INCLUDING_TWICE.format(file=str(ROOT / "launch" / "monitor.launch.py"))
    )
    launched.spawn(["ros2", "launch", tmp_path / "both.launch.py"])
    right = Rig(tmp_path, camera, "/right/surgwf")
    try:
        launched.call("correct_clamp", clamped=True, seconds_ago=500.0)
        assert right.call("set_clamp", data=True).message == "cycle 1: clamped for 0:00"
        right.call("set_clamp", data=False)
        until(lambda: right.pringle and right.pringle[-1].clamp == PringleState.CLAMP_OPEN)
        heard = len(launched.pringle)
        assert until(lambda: launched.pringle[heard:])[-1].clamp_elapsed_s > 500
    finally:
        right.close()
