"""The clamp clock under bad stamps, simulated time and a stalled model."""

import time

import numpy as np
import pytest
from rclpy.parameter import Parameter
from rig import until
from rosgraph_msgs.msg import Clock
from surgwf_ros.msg import BlockingAlert, WorkflowState

from surgwf_ros.frames.serialized import stamp_seconds
from surgwf_ros.nodes.monitor import MonitorNode
from surgwf_ros.nodes.plumbing import fill
from surgwf_ros.outputs import messages


def clamp_clock(states):
    """Return the node's time and the clamp's for each state."""
    return np.array([(stamp_seconds(s.header.stamp), s.clamp_elapsed_s) for s in states]).T


def test_useless_and_leaping_stamps_leave_the_clock_at_real_speed(rig):
    rig.monitor()
    publisher = rig.publisher()
    rig.call("set_clamp", data=True)
    heard = until(lambda: rig.pringle[-1].cycle and len(rig.pringle))
    for stamp in (
        lambda t: 0,
        lambda t: 77,
        lambda t: 77 + t / 1e9,
        lambda t: 9e8 + t,
        lambda t: 1e9 + t,
        lambda t: 5 + t,
    ):
        rig.stream(publisher, 1.2, lambda t, stamp=stamp: rig.image(stamp_s=stamp(t)))
    node_s, clamp_s = clamp_clock(rig.pringle[heard:])
    assert (np.diff(clamp_s) >= 0).all()
    assert np.ptp(node_s - clamp_s) < 0.6


def test_sped_up_stamps_speed_the_clock_up(rig):
    rig.monitor(rate_hz=1)
    publisher = rig.publisher()
    rig.call("set_clamp", data=True)
    rig.stream(publisher, 3, lambda t: rig.image(stamp_s=50 + 10 * t))
    assert 26 < rig.pringle[-1].clamp_elapsed_s < 36


def test_simulated_time_is_honoured_through_pauses_and_leaps(rig):
    rig.monitor(use_sim_time=True)
    clock = rig.node.create_publisher(Clock, "/clock", 10)
    until(clock.get_subscription_count)

    def run(start_s):
        rig.stream(
            clock, 1, lambda t: fill(Clock(), messages.Message(clock=messages.stamp(start_s + 10 * t)))
        )

    run(990)
    time.sleep(0.3)
    rig.call("set_clamp", data=True)
    for start_s in (1000, 20, 90000):
        run(start_s)
    heard = len(rig.pringle)
    until(lambda: len(rig.pringle) > heard + 3)
    elapsed = [state.clamp_elapsed_s for state in rig.pringle]
    assert elapsed == sorted(elapsed)
    assert elapsed[-1] == elapsed[-2] == pytest.approx(30, abs=5)
    assert not (rig.folder / "state").exists()


def test_a_model_that_stalls_or_raises_holds_nothing_up(rig):
    overrides = [
        Parameter(name, value=value)
        for name, value in {"state_dir": "", "clamp_limit_s": 1, "rate_hz": 20}.items()
    ]
    node = MonitorNode(cli_args=["--ros-args", "-r", f"__ns:={rig.namespace}"], parameter_overrides=overrides)
    recognise, stalled, seen = node.pipeline.recognise, [], []

    def troubled(rgb, time_s):
        seen.append(time_s)
        if len(seen) == 1:
            stalled.append(True)
            until(lambda: not stalled)
            raise RuntimeError("out of luck")
        return recognise(rgb, time_s)

    node.pipeline.recognise = troubled
    rig.executor.add_node(node)
    publisher = rig.publisher()
    until(lambda: publisher.publish(rig.image()) or stalled)
    assert rig.call("set_clamp", data=True).success
    rig.stream(publisher, 2)
    until(lambda: BlockingAlert.KIND_CLAMP_TIME_EXCEEDED in rig.active())
    stalled.clear()
    until(lambda: rig.workflow[-1].status == WorkflowState.STATUS_OK)
    assert len(seen) <= 3
    assert seen[1] - seen[0] > 1.5
    assert any("out of luck" in state.reason and state.phase.id == -1 for state in rig.workflow)
    rig.executor.remove_node(node)
    assert node.worker.stop(5)
    time.sleep(0.2)
    node.destroy_node()
