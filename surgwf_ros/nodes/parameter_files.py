"""Refuse a parameter file that ROS would silently ignore."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from surgwf_ros.errors import InputError
from surgwf_ros.settings import read_yaml


def check_parameter_files(arguments: Sequence[str], node_name: str, limits: Collection[str]) -> None:
    """Each file must have a section for this node, and the `limits` must not all lie in sections for others."""
    for flag, value in pairwise(arguments):
        if flag != "--params-file":
            continue
        sections = dict(_sections(read_yaml(Path(value), as_text=True)))
        ours = [key for key in sections if _matches(key, node_name)]
        with_limits = [key for key, names in sections.items() if any(name in limits for name in names)]
        if not ours or (with_limits and not set(with_limits) & set(ours)):
            keys = ", ".join(with_limits or sections) or "no node"
            raise InputError(
                f"{value} sets parameters for {keys}, but this node is {node_name}; use that key, or /**"
            )


def _sections(node: Any, key: str = "") -> Iterator[tuple[str, Collection[str]]]:
    """Yield each node's key, which may be spread over nested mappings, with its parameters' names."""
    if not isinstance(node, dict):
        return
    for name, child in node.items():
        if name == "ros__parameters":
            yield key, child
        else:
            yield from _sections(child, f"{key}/{name.strip('/')}")


def _matches(key: str, node_name: str) -> bool:
    """Match as rclpy does: * stands for one part of a name, and ** for any number."""
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    pattern = "".join(wildcards.get(part, f"/{re.escape(part)}") for part in key.split("/")[1:])
    return re.fullmatch(pattern, node_name) is not None
