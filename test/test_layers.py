"""Each layer imports only from those before it, and only the nodes import ROS."""

import ast
from importlib.util import resolve_name

import pytest
from support import ROOT

LAYERS = [
    "errors",
    "settings",
    "resources",
    "process",
    "cluster",
    "ontology",
    "frames",
    "networks",
    "bundles",
    "runtimes",
    "pringle",
    "case",
    "inference",
    "data",
    "outputs",
    "evaluation",
    "training",
    "display",
    "nodes",
    "cli",
    "__init__",
    "__main__",
]


def imported_names(source, package):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def is_ros(name):
    top, *rest = name.split(".")
    is_interface = rest[:1] in (["msg"], ["srv"]) or top.endswith(("_msgs", "_srvs", "_interfaces"))
    return is_interface or top.startswith(("rclpy", "rosidl"))


def forbidden_imports(source, layer, package):
    found = []
    for name in imported_names(source, package):
        top, *rest = name.split(".")
        if is_ros(name):
            if layer != "nodes":
                found.append(name)
        elif top == "surgwf_ros" and rest and LAYERS.index(rest[0]) > LAYERS.index(layer):
            found.append(name)
    return found


def test_the_package_keeps_to_its_layers():
    found = {}
    for path in (ROOT / "surgwf_ros").rglob("*.py"):
        parts = path.relative_to(ROOT).with_suffix("").parts
        if names := forbidden_imports(path.read_text(), parts[1], ".".join(parts[:-1])):
            found[path.name] = names
    assert found == {}


@pytest.mark.parametrize(
    "source",
    [
        "import surgwf_ros.training.train",
        "from surgwf_ros import training",
        "from ..training import train",
        "from surgwf_ros import msg",
        "from surgwf_ros.srv import NewCase",
        "from sensor_msgs.msg import Image",
        "import rcl_interfaces",
        "def late():\n    import rclpy",
    ],
)
def test_each_way_of_breaking_a_layer_is_seen(source):
    assert forbidden_imports(source, "inference", "surgwf_ros.inference")
