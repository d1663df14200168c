"""The monitor's parameters."""

import difflib

from pydantic import Field
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from surgwf_ros.case.options import JournalOptions
from surgwf_ros.errors import InputError
from surgwf_ros.inference.options import Options
from surgwf_ros.settings import validate


class Parameters(Options, JournalOptions):
    image_topic: str = Field("image", min_length=1)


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
