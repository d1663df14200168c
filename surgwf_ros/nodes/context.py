"""Start and stop ROS, and send the package's log to a node's."""

import logging
import os
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import rclpy
from rclpy.exceptions import NameValidationException
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from surgwf_ros.errors import InputError

_SPARE_DOMAINS = range(
    60, 100
)  # Labs tend to take low numbers, and those over 101 can clash with other ports.


@contextmanager
def ros(arguments: Sequence[str] = ()) -> Iterator[None]:
    """Run ROS. Signals stay with Python, which ends a command the same way with or without ROS."""
    try:
        rclpy.init(args=["surgwf", *arguments], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"--ros-args: {str(error).split(', at ')[0]}") from None
    try:
        yield
    except NameValidationException as error:
        raise InputError(str(error).rstrip("^ ")) from None
    finally:
        rclpy.try_shutdown()


def keep_to_this_machine() -> None:
    """Keep this process and its children on loopback, and off the lab's DDS domain. Call it before `ros`."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(random.choice(_SPARE_DOMAINS))
    os.environ.pop("ROS_STATIC_PEERS", None)


class _NodeLogHandler(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._log = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy allows each line of code one severity.
        if record.levelno >= logging.ERROR:
            self._log.error(record.getMessage())
        elif record.levelno >= logging.WARNING:
            self._log.warning(record.getMessage())
        else:
            self._log.info(record.getMessage())


def log_through(node: Node) -> None:
    """Let what the ROS-free layers log reach /rosout. The command's own last line stays on stderr."""
    for layer in ("networks", "runtimes", "case", "inference"):
        log = logging.getLogger(f"surgwf_ros.{layer}")
        log.handlers = [_NodeLogHandler(node)]
        log.propagate = False
