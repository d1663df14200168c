"""The monitor's parameters."""

import difflib

import platformdirs
from pydantic import Field
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from surgwf_ros.errors import InputError
from surgwf_ros.inference.pipeline import Options
from surgwf_ros.settings import validate


class Parameters(Options):
    image_topic: str = Field("image", min_length=1)
    video_timeout_s: float = Field(5.0, gt=0)
    state_dir: str = str(platformdirs.user_state_path("surgwf"))
    resume_within_s: float = Field(1800.0, ge=0)


def read_parameters(node: Node) -> Parameters:
    """Declare them all, with loose types so that 900 does for 900.0, and check them together."""
    values = {}
    for name, field in Parameters.model_fields.items():
        descriptor = ParameterDescriptor(read_only=True, dynamic_typing=True)
        values[name] = node.declare_parameter(
            name, "" if field.default is None else field.default, descriptor
        ).value
    if isinstance(values["model"], list):
        values["model"] = ",".join(map(str, values["model"]))
    for name in node._parameter_overrides:  # rclpy has no public view of those that were never declared.
        if not node.has_parameter(name) and not name.startswith("qos_overrides"):
            if meant := difflib.get_close_matches(name, values, n=1, cutoff=0.75):
                raise InputError(f"there is no parameter {name}; did you mean {meant[0]}?")
            node.get_logger().warning(f"ignoring the unknown parameter {name}")
    return validate(Parameters, values, "parameter")
