"""The commands that need ROS."""

import tempfile
from argparse import Namespace
from pathlib import Path

from surgwf_ros.process import importing


def monitor(arguments: Namespace) -> None:
    with importing():
        from surgwf_ros.nodes.monitor import run_monitor

    run_monitor(arguments.ros, arguments.namespace)


def watch(arguments: Namespace) -> None:
    from surgwf_ros.nodes.watch import run_watch

    run_watch(arguments.ros, arguments.namespace)


def display(arguments: Namespace) -> None:
    from surgwf_ros.display.access import load_token
    from surgwf_ros.nodes.display import run_display

    token = load_token(arguments.token_file) if arguments.token_file else ""
    run_display(arguments.ros, arguments.namespace, host=arguments.host, port=arguments.port, token=token)


def clamp(arguments: Namespace) -> None:
    from surgwf_ros.nodes.team import say_clamp

    print(
        say_clamp(
            arguments.ros, arguments.namespace, clamped=arguments.state == "on", seconds_ago=arguments.ago
        )
    )


def new_case(arguments: Namespace) -> None:
    from surgwf_ros.nodes.team import start_new_case

    print(start_new_case(arguments.ros, arguments.namespace, arguments.id))


def replay(arguments: Namespace) -> None:
    from surgwf_ros.data.recordings.open import open_recording
    from surgwf_ros.nodes.context import ros
    from surgwf_ros.nodes.replay import ReplayNode

    recording = open_recording(
        [arguments.recording, *arguments.then], topic=arguments.topic, fps=arguments.fps
    )
    next(recording.pictures(1))  # An unreadable recording is refused before any wait.
    with ros(arguments.ros):
        node = ReplayNode(arguments.to, arguments.namespace)
        node.wait(for_monitor=arguments.wait_for_monitor)
        node.play(recording, arguments.speed)


def demo(arguments: Namespace) -> None:
    from surgwf_ros.nodes.demo import run_demo
    from surgwf_ros.outputs.files import check_free

    out = arguments.out or Path(tempfile.mkdtemp(prefix="surgwf-demo-"))
    check_free(out, ["report.html"], overwrite=arguments.overwrite)
    run_demo(out / "report.html", arguments.speed)
