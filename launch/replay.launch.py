"""Feed a monitor from a recording, under /surgwf_replay so that it cannot drive a live planner."""

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription


def nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    common = {
        "package": "surgwf_ros",
        "executable": "surgwf",
        "namespace": given["namespace"],
        "output": "screen",
    }
    fixed = {"image_topic": "image", "state_dir": ParameterValue("", value_type=str)}
    model = {"model": ParameterValue(given["model"], value_type=str)} if given["model"] else {}
    options = [f"--{name}={given[name]}" for name in ("speed", "topic", "fps") if given[name]]
    return [
        Node(
            **common,
            name="monitor",
            arguments=["monitor"],
            parameters=[source for source in (given["params_file"], fixed | model) if source],
            on_exit=Shutdown(),
        ),
        Node(
            **common,
            name="replay",
            arguments=["replay", given["recording"], "--wait-for-monitor", *options],
            on_exit=Shutdown(),
        ),
    ]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("recording", description="A bag, a video or a folder of frames."),
            DeclareLaunchArgument("model", default_value="", description="Bundles, comma-separated."),
            DeclareLaunchArgument("params_file", default_value="", description="See config/monitor.yaml."),
            DeclareLaunchArgument("speed", default_value="1", description="0 is as fast as possible."),
            DeclareLaunchArgument("topic", default_value="", description="The bag's image topic."),
            DeclareLaunchArgument("fps", default_value="", description="For a folder of frames."),
            DeclareLaunchArgument(
                "namespace", default_value="surgwf_replay", description="Under any pushed one."
            ),
            OpaqueFunction(function=nodes),
        ]
    )
