"""The wiring of /clock and of the worker thread."""

import time
from contextlib import ExitStack

import pytest
from rclpy.parameter import Parameter
from rclpy.time import Time
from rig import until
from rosgraph_msgs.msg import Clock
from surgwf_ros.msg import BlockingAlert, WorkflowState

from surgwf_ros.data.recordings.video import Video
from surgwf_ros.errors import InputError
from surgwf_ros.inference.models import Models
from surgwf_ros.inference.observer import Observer
from surgwf_ros.nodes import replay
from surgwf_ros.nodes.monitor import MonitorNode
from surgwf_ros.nodes.worker import Worker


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


@pytest.fixture
def start_monitor(rig):
    """Return a call that runs a monitor in this process, where its model can be made to fail."""
    nodes = []

    def start():
        overrides = [Parameter("state_dir", value=""), Parameter("rate_hz", value=20)]
        arguments = ["--ros-args", "-r", f"__ns:={rig.namespace}"]
        nodes.append(MonitorNode(cli_args=arguments, parameter_overrides=overrides))
        rig.executor.add_node(nodes[0])

    yield start
    rig.executor.remove_node(nodes[0])
    time.sleep(0.2)
    assert nodes[0].close()


def test_an_answer_is_published_though_dds_loses_the_call_that_wakes_the_node(
    rig, start_monitor, monkeypatch
):
    create = Worker.__init__
    monkeypatch.setattr(Worker, "__init__", lambda worker, options, _: create(worker, options, lambda: None))
    start_monitor()
    assert rig.answer(rig.publisher()).status == WorkflowState.STATUS_OK


def test_a_replay_stops_when_a_living_monitor_leaves_a_frame_unanswered(
    rig, start_monitor, clip, monkeypatch
):
    observe, released = Observer.observe, []
    monkeypatch.setattr(
        Observer, "observe", lambda *arguments: until(lambda: released) and observe(*arguments)
    )
    monkeypatch.setattr(replay, "_LONGEST_ANSWER_S", 2.0)
    start_monitor()
    with ExitStack() as cleanup:
        node = replay.ReplayNode(namespace=rig.namespace)
        cleanup.callback(node.destroy_node)
        cleanup.callback(released.append, True)
        node.wait(for_monitor=True)
        with pytest.raises(InputError, match="has not answered a frame for 2 s"):
            node.play(Video(clip), 0, progress=False)


def test_a_model_that_stalls_or_raises_holds_nothing_up(rig, start_monitor, monkeypatch):
    observe, stalled, seen = Observer.observe, [], []

    def troubled(observer, rgb, time_s):
        seen.append(time_s)
        if len(seen) == 1:
            stalled.append(True)
            until(lambda: not stalled)
            raise RuntimeError("out of luck")
        return observe(observer, rgb, time_s)

    monkeypatch.setattr(Observer, "observe", troubled)
    start_monitor()
    publisher = rig.publisher()
    until(lambda: publisher.publish(rig.image()) or stalled)
    rig.stream(publisher, 1)
    assert rig.call("correct_clamp", clamped=True, seconds_ago=1000.0).success
    until(lambda: BlockingAlert.KIND_CLAMP_TIME_EXCEEDED in rig.active())
    stalled.clear()
    until(lambda: rig.workflow[-1].status == WorkflowState.STATUS_OK)
    assert len(seen) <= 3  # No backlog was built.
    assert any("out of luck" in state.reason and state.phase.id == -1 for state in rig.workflow)


def test_a_model_that_keeps_failing_is_loaded_again(rig, start_monitor, monkeypatch):
    load, loaded = Models.load, []

    def break_the_first(models):
        load(models)
        loaded.append(models)
        if models is loaded[0]:
            models.encoders = {key: encoder._replace(runner=None) for key, encoder in models.encoders.items()}

    monkeypatch.setattr(Models, "load", break_the_first)
    start_monitor()
    publisher = rig.publisher()
    assert "inference failed" in rig.answer(publisher).reason
    until(lambda: rig.answer(publisher).status == WorkflowState.STATUS_OK)
