"""Run the monitor and, on request, its display. Start each again if it dies."""

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription

BAD_INPUT = 2  # Starting again would only repeat the error.


def monitor(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    # An argument overrides the parameter file only if it was given.
    arguments = {
        parameter: ParameterValue(given[argument], value_type=str)
        for argument, parameter in (("image", "image_topic"), ("model", "model"))
        if given[argument]
    }
    return [
        Node(
            package="surgwf_ros",
            executable="surgwf",
            arguments=["monitor"],
            namespace=given["namespace"],
            name="monitor",
            parameters=[source for source in (given["params_file"], arguments) if source],
            output="screen",
            respawn=True,
            respawn_delay=1.0,
            on_exit=lambda event, _: Shutdown(reason="bad input") if event.returncode == BAD_INPUT else None,
        )
    ]


def display(context: LaunchContext) -> list[Node]:
    """Its failure never ends the monitor. It tries again, as a port or an address may become free."""
    given = context.launch_configurations
    options = [
        f"--{name.replace('_', '-')}={given[f'display_{name}']}"
        for name in ("port", "host", "token_file")
        if given[f"display_{name}"]
    ]
    return [
        Node(
            package="surgwf_ros",
            executable="surgwf",
            arguments=["display", *options],
            namespace=given["namespace"],
            name="display",
            output="screen",
            respawn=True,
            respawn_delay=2.0,
        )
    ]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "image", default_value="", description="The image topic, raw or compressed."
            ),
            DeclareLaunchArgument("model", default_value="", description="Bundles, comma-separated."),
            DeclareLaunchArgument("params_file", default_value="", description="See config/monitor.yaml."),
            DeclareLaunchArgument("namespace", default_value="surgwf", description="Under any pushed one."),
            DeclareLaunchArgument("display", default_value="false", description="Serve the theatre's page."),
            DeclareLaunchArgument("display_port", default_value="", description="Each rig needs its own."),
            DeclareLaunchArgument("display_host", default_value="", description="Loopback by default."),
            DeclareLaunchArgument(
                "display_token_file", default_value="", description="Needed beyond loopback."
            ),
            OpaqueFunction(function=monitor),
            OpaqueFunction(function=display, condition=IfCondition(LaunchConfiguration("display"))),
        ]
    )
