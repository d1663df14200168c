import pytest

from surgwf_ros.errors import InputError
from surgwf_ros.nodes.parameter_files import check_parameter_files

LIMIT = "{ros__parameters: {clamp_limit_s: 600}}"


def check(tmp_path, text):
    (tmp_path / "p.yaml").write_text(text)
    check_parameter_files(["--params-file", str(tmp_path / "p.yaml")], "/surgwf/monitor", ["clamp_limit_s"])


@pytest.mark.parametrize(
    "text",
    [
        f"/**: {LIMIT}",
        f"/surgwf/monitor: {LIMIT}",
        f"surgwf/monitor: {LIMIT}",
        f"/surgwf: {{monitor: {LIMIT}}}",
        f"/**/monitor: {LIMIT}",
        f"/*/monitor: {LIMIT}",
        f"/left/monitor: {LIMIT}\n/surgwf/*: {LIMIT}",
        f"monitor: {LIMIT}",
        f"/left/monitor: {LIMIT}",
        f"/*: {LIMIT}",
        f"surgwf_monitor: {LIMIT}\n/**: {{ros__parameters: {{use_sim_time: false}}}}",
    ],
)
def test_a_file_is_refused_exactly_if_ros_would_ignore_its_limit(ros, tmp_path, text):
    import rclpy

    try:
        check(tmp_path, text)
        accepted = True
    except InputError as error:
        assert "this node is /surgwf/monitor" in str(error)
        accepted = False
    arguments = ["--ros-args", "--params-file", str(tmp_path / "p.yaml")]
    node = rclpy.create_node("monitor", namespace="/surgwf", cli_args=arguments)
    applied = node.declare_parameter("clamp_limit_s", 900).value == 600
    node.destroy_node()
    assert accepted == applied
