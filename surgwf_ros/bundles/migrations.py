"""Bring the values of an older bundle.yaml up to the present format."""

from typing import Any


def from_format_1(values: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has no darkening scale, and none can be made without the training cases."""
    return values | {"format_version": 2, "darkening": None}
