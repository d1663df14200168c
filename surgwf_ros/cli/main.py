"""Run a command, and turn what a user can mend into one line."""

import atexit
import logging
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Callable
from importlib import import_module

from surgwf_ros.cli.arguments import parse
from surgwf_ros.errors import BAD_INPUT, InputError
from surgwf_ros.process import tune_for_frames, tune_for_training

_INTERRUPTED = 130
_RUN_UNTIL_STOPPED = ("live.monitor", "live.watch", "live.display", "live.replay", "live.demo")
_ROS_MODULES = (
    "rclpy",
    "rcl_interfaces",
    "sensor_msgs",
    "std_msgs",
    "std_srvs",
    "diagnostic_msgs",
    "surgwf_ros.msg",
    "surgwf_ros.srv",
)


def _on_stop_signals(handler: Callable[..., None] | signal.Handlers) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def _ignore(*_: object) -> None:
    """Unlike SIG_IGN, this draws no traceback for a signal that has already arrived."""


def _interrupt(*_: object) -> None:
    # Launch follows a terminal's SIGINT with its own, which must not break the clean-up.
    _on_stop_signals(_ignore)
    atexit.register(_on_stop_signals, signal.SIG_IGN)  # Python drops its own handlers as it exits.
    raise KeyboardInterrupt


def _missing(error: ModuleNotFoundError) -> str:
    fix = "activate the virtual environment that has the package's dependencies before you run or launch it"
    if error.name in _ROS_MODULES:
        fix += ', and source your ROS 2 workspace or, on Linux x86-64, run `pip install ".[ros]"` in the checkout'
    return f"{sys.executable} cannot import {error.name}; {fix}"


def _log_to_stderr() -> logging.Logger:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("surgwf: %(message)s"))
    log = logging.getLogger("surgwf_ros")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    return log


def run(arguments: Namespace) -> None:
    module, function = arguments.run.split(".")
    getattr(import_module(f"surgwf_ros.cli.{module}"), function)(arguments)


def main() -> None:
    arguments = parse(sys.argv[1:])
    _on_stop_signals(_interrupt)
    if arguments.run == "training.train":
        tune_for_training()
    else:
        tune_for_frames()
    for switch in ("HF_HUB_DISABLE_TELEMETRY", "PYDANTIC_DISABLE_PLUGINS"):
        os.environ.setdefault(switch, "1")
    log = _log_to_stderr()
    try:
        run(arguments)
        return
    except (InputError, OSError) as error:
        problem = str(error)
    except ModuleNotFoundError as error:
        problem = _missing(error)
    except (KeyboardInterrupt, ImportError) as error:
        # A compiled module turns an interrupt during its import into an ImportError.
        if isinstance(error, ImportError) and signal.getsignal(signal.SIGINT) is not _ignore:
            raise
        if arguments.run in _RUN_UNTIL_STOPPED:
            return
        log.error("interrupted")
        sys.exit(_INTERRUPTED)
    log.error("%s", problem)
    sys.exit(BAD_INPUT)
