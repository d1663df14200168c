"""The monitor's parameters."""

import difflib
from collections.abc import Callable, Sequence

from pydantic import Field
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from surgwf_ros.case.options import JournalOptions
from surgwf_ros.case.running import RunningCase
from surgwf_ros.errors import InputError
from surgwf_ros.inference.options import Options
from surgwf_ros.nodes.parameter_files import check_parameter_files
from surgwf_ros.pringle.limits import ADJUSTABLE, Limits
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
        descriptor = ParameterDescriptor(read_only=name not in ADJUSTABLE, dynamic_typing=True)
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


def follow_limit_changes(node: Node, case: RunningCase, publish: Callable[[], None]) -> None:
    """Hand each change of a limit to the case. A resumed case may bring changes of its own."""
    node.set_parameters([Parameter(name, value=getattr(case.limits, name)) for name in ADJUSTABLE])

    def limits_among(parameters: list[Parameter]) -> dict[str, object]:
        return {parameter.name: parameter.value for parameter in parameters if parameter.name in ADJUSTABLE}

    def check(parameters: list[Parameter]) -> SetParametersResult:
        try:
            case.check_limits(limits_among(parameters))
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def apply(parameters: list[Parameter]) -> None:
        case.change_limits(limits_among(parameters))
        publish()

    node.add_on_set_parameters_callback(check)
    node.add_post_set_parameters_callback(apply)
