"""The monitor's parameters."""

import difflib
from collections.abc import Sequence

from pydantic import Field
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from surgwf_ros.case.options import JournalOptions
from surgwf_ros.errors import InputError
from surgwf_ros.inference.options import Options
from surgwf_ros.nodes.parameter_files import check_parameter_files
from surgwf_ros.pringle.limits import Limits
from surgwf_ros.settings import validate


class Parameters(Options, JournalOptions):
    image_topic: str = Field("image", min_length=1)


def describe_limits(limits: Limits) -> str:
    return ", ".join(f"{name} {getattr(limits, name):g}" for name in Limits.model_fields)


def read_parameters(node: Node, arguments: Sequence[str]) -> Parameters:
    """Declare them all, with loose types so that 900 does for 900.0, and check them together."""
    check_parameter_files(arguments, node.get_fully_qualified_name(), Limits.model_fields)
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
