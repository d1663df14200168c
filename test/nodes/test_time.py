"""The wiring of /clock and of the worker thread."""

import time

import pytest
from rclpy.parameter import Parameter
from rclpy.time import Time
from rig import until
from rosgraph_msgs.msg import Clock
from surgwf_ros.msg import BlockingAlert, WorkflowState

from surgwf_ros.inference.observer import Observer
from surgwf_ros.nodes.monitor import MonitorNode


def test_simulated_time_is_honoured_through_pauses_and_leaps(rig):
    rig.monitor(use_sim_time=True)
    clock = rig.node.create_publisher(Clock, "/clock", 10)
    until(clock.get_subscription_count)

    def run(start_s):
        rig.stream(clock, 1, lambda t: Clock(clock=Time(seconds=start_s + 10 * t).to_msg()))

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


def test_a_model_that_stalls_or_raises_holds_nothing_up(rig, monkeypatch):
    observe, stalled, seen = Observer.observe, [], []

    def troubled(observer, rgb, time_s):
        seen.append(time_s)
        if len(seen) == 1:
            stalled.append(True)
            until(lambda: not stalled)
            raise RuntimeError("out of luck")
        return observe(observer, rgb, time_s)

    monkeypatch.setattr(Observer, "observe", troubled)
    overrides = [Parameter("state_dir", value=""), Parameter("rate_hz", value=20)]
    node = MonitorNode(cli_args=["--ros-args", "-r", f"__ns:={rig.namespace}"], parameter_overrides=overrides)
    rig.executor.add_node(node)
    publisher = rig.publisher()
    until(lambda: publisher.publish(rig.image()) or stalled)
    rig.stream(publisher, 1)
    assert rig.call("correct_clamp", clamped=True, seconds_ago=1000.0).success
    until(lambda: BlockingAlert.KIND_CLAMP_TIME_EXCEEDED in rig.active())
    stalled.clear()
    until(lambda: rig.workflow[-1].status == WorkflowState.STATUS_OK)
    assert len(seen) <= 3  # No backlog was built.
    assert any("out of luck" in state.reason and state.phase.id == -1 for state in rig.workflow)
    rig.executor.remove_node(node)
    time.sleep(0.2)
    assert node.close()
