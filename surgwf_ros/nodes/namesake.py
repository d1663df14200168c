"""Keep two monitors of one name from both publishing. The one that started later stops."""

import socket
import time
import uuid

from filelock import FileLock, Timeout
from rclpy.clock import Clock
from rclpy.node import Node
from std_msgs.msg import String

from surgwf_ros.errors import InputError
from surgwf_ros.resources import cache_dir

_LOCK_WAIT_S = 2.0  # Lets a monitor that is shutting down finish.
_ANNOUNCE_S = 0.5
_TOGETHER_S = 1.0  # Within this, a message's delay could hide which one is older, so their ids decide.


def instance_name(node: Node) -> str:
    """Name the node and its DDS domain, as a file name."""
    return f"domain-{node.context.get_domain_id()}{node.get_fully_qualified_name().replace('/', '-')}"


class NameClaim:
    """A lock finds a namesake on this machine before anything is published, and a heartbeat finds any other.

    The graph cannot tell, because it lists a killed monitor for longer than a respawn takes.
    """

    def __init__(self, node: Node, steady: Clock) -> None:
        self._refusal = InputError(
            f"another monitor named {node.get_fully_qualified_name()} is running; "
            "stop it, or give this one another namespace"
        )
        self._lock = FileLock(cache_dir("locks") / f"{socket.gethostname()}-{instance_name(node)}")
        try:
            self._lock.acquire(_LOCK_WAIT_S)
        except Timeout:
            raise self._refusal from None
        except OSError:
            pass  # A full disk must not keep a monitor from starting. The heartbeat still works.
        self._id = uuid.uuid4().hex
        self._started_s = time.monotonic()
        self._publisher = node.create_publisher(String, "~/_heartbeat", 1)
        node.create_subscription(String, "~/_heartbeat", self._on_heartbeat, 2)
        node.create_timer(_ANNOUNCE_S, self._announce, clock=steady)

    def release(self) -> None:
        self._lock.release()

    def _announce(self) -> None:
        self._publisher.publish(String(data=f"{self._id} {time.monotonic() - self._started_s:.3f}"))

    def _on_heartbeat(self, heartbeat: String) -> None:
        try:
            other_id, age = heartbeat.data.split()
            lead_s = float(age) - (time.monotonic() - self._started_s)
        except ValueError:
            return
        older = other_id < self._id if abs(lead_s) <= _TOGETHER_S else lead_s > 0
        if older:
            raise self._refusal
