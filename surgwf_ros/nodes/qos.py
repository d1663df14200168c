"""The names and the QoS that the monitor and its clients agree on."""

from rclpy.qos import DurabilityPolicy, QoSProfile

NAMESPACE = "/surgwf"
MONITOR = "monitor"


def latched(depth: int) -> QoSProfile:
    """Reliable, and with the last `depth` messages kept for late subscribers."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
