"""Surgical workflow recognition and Pringle manoeuvre monitoring."""

from pkgutil import extend_path

# Lets a checkout see the generated `msg` and `srv`. A colcon build replaces this file.
__path__ = extend_path(__path__, __name__)
