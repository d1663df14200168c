import platform
import sys
from importlib.util import find_spec

# Where ROS can be had, its absence is a failure and not a reason to skip.
if not find_spec("rclpy") and (sys.platform, platform.machine()) != ("linux", "x86_64"):
    collect_ignore_glob = ["test_*.py"]
