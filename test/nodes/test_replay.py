"""Replay, the demo and the live view."""

import os
import pty
import select
import signal
import subprocess
import sys
import time

import cv2
import numpy as np
from rig import until
from sensor_msgs.msg import Image
from support import SURGWF, agreement, read_csv, surgwf, surgwf_process, write_bag
from surgwf_ros.msg import PringleState, WorkflowState

from surgwf_ros.data.recordings.video import VideoWriter
from surgwf_ros.frames.serialized import stamp_seconds


def replayed(rig, *words):
    """Replay into the running monitor, and return the answer to each frame by its time."""
    heard = len(rig.workflow)
    assert rig.run("replay", *words).wait(120) == 0, rig.log
    answers = [
        s for s in rig.workflow[heard:] if s.header.frame_id and s.status != WorkflowState.STATUS_NO_VIDEO
    ]
    return {round(stamp_seconds(s.header.stamp), 3): s for s in answers}


def test_the_live_node_agrees_with_analyze(rig, clip, tmp_path):
    surgwf("analyze", clip, "--out", tmp_path / "out", "--device", "cpu", "--rate", 5)
    rows = read_csv(tmp_path / "out" / "timeline.csv")
    rig.monitor()
    live = replayed(rig, clip, "--speed", 0)
    assert list(live) == [float(row["time_s"]) for row in rows]
    offline = [(row["phase"], row["task"], row["activity"]) for row in rows]
    assert agreement(offline, [(s.phase.name, s.task.name, s.activity.name) for s in live.values()]) >= 0.99
    assert rig.pringle[-1].clamp == PringleState.CLAMP_CLOSED
    assert [state.recording_time_s for state in live.values()] == list(live)


def test_replay_waits_for_a_slow_model_and_loses_no_frame(rig, camera, tmp_path):
    bag = write_bag(tmp_path / "bag", [(n / 10, camera.render(50 + n / 10)) for n in range(100)])
    replay = rig.run("replay", bag, "--speed", 20)
    # An empty cache makes the model load for longer than the bag lasts.
    rig.monitor(env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cold")})
    assert replay.wait(60) == 0
    stamps = {stamp_seconds(s.header.stamp) for s in rig.workflow if s.status == WorkflowState.STATUS_OK}
    assert np.allclose(sorted(stamps), np.arange(50) / 5)


def test_replay_waits_for_a_monitor_that_is_discovered_after_a_viewer(rig, clip):
    monitor = rig.monitor()
    rig.node.create_subscription(Image, "image", lambda _: None, 1)
    monitor.send_signal(signal.SIGSTOP)
    replay = rig.run("replay", clip, "--speed", 0)
    until(lambda: rig.node.count_publishers(f"{rig.namespace}/image"))
    time.sleep(2)
    monitor.send_signal(signal.SIGCONT)
    assert replay.wait(60) == 0
    assert len({stamp_seconds(s.header.stamp) for s in rig.workflow if s.header.frame_id}) == 200


def test_replay_without_a_monitor_plays_to_a_viewer_and_says_so(rig, camera, tmp_path):
    images = []
    rig.node.create_subscription(Image, "image", images.append, 20)
    bag = write_bag(tmp_path / "bag", [(n / 10, camera.render(50 + n / 10)) for n in range(10)])
    assert rig.run("replay", bag).wait(60) == 0
    assert len(images) >= 5
    assert "found no monitor" in rig.log


def test_bars_and_frame_rates_hardly_change_the_timeline(rig, camera, tmp_path):
    rig.monitor()
    start_s, timelines = camera.script.cycles[0].start_s - 12, []
    for fps, bar in ((25, 0), (30, 64), (60, 100)):
        with VideoWriter(tmp_path / f"{fps}.mp4", fps) as video:
            for n in range(20 * fps):
                video.write(
                    cv2.copyMakeBorder(camera.render(start_s + n / fps), 0, 0, bar, bar, cv2.BORDER_CONSTANT),
                    n / fps,
                )
        rig.call("new_case")
        timelines.append(
            [
                (s.phase.name, s.task.name)
                for s in replayed(rig, tmp_path / f"{fps}.mp4", "--speed", 0).values()
            ]
        )
    assert ("Knotting" in timelines[0][-1], len(timelines[0])) == (True, 100)
    assert min(agreement(timelines[0], other) for other in timelines[1:]) >= 0.95


def test_the_demo_runs_with_no_terminal_and_writes_a_report(loaded, tmp_path):
    result = surgwf_process("demo", "--out", tmp_path, "--speed", 0, stdin=subprocess.DEVNULL, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "Display: http://127.0.0.1:" in result.stdout
    assert result.stdout.count("ALERT") == 1
    assert result.stdout.index("blocking effective") < result.stdout.index(
        "ALERT: Blocking looks ineffective"
    )
    assert "2 of 2 cycles found" in (tmp_path / "report.html").read_text()


def test_watch_has_keys_and_rings(rig):
    rig.monitor(clamp_limit_s=1)
    pid, terminal = pty.fork()
    if not pid:
        os.execve(
            sys.executable, [*SURGWF, "watch", "--namespace", rig.namespace], os.environ | {"TERM": "xterm"}
        )
    screen = bytearray()

    def shows(text):
        while select.select([terminal], [], [], 0)[0]:
            screen.extend(os.read(terminal, 65536))
        return text in screen

    try:
        until(lambda: shows(b"UNKNOWN"))
        until(lambda: os.write(terminal, b"c") and time.sleep(0.3) or shows(b"CLOSED"))  # noqa: RUF021
        until(lambda: shows(b"\a") and shows(b"the limit is"))
        os.write(terminal, b"a")
        until(lambda: shows(b"(acknowledged)"))
        os.write(terminal, b"r")
        until(lambda: shows(b"OPEN"))
        os.write(terminal, b"n")
        until(lambda: shows(b"Press y"))
        os.write(terminal, b"y")
        until(lambda: shows(b"closed case-"))
        os.write(terminal, b"\x1b[C\x1b[A\x1bORb600\r")  # The right and up arrows and F3 do nothing.
        until(lambda: shows(b"cycle 1: clamped for 10:00") and rig.pringle[-1].clamp_elapsed_s > 600)
        assert not any(alert.acknowledged for alert in rig.pringle[-1].active_alerts)
        assert rig.log.count("correct_clamp: clamp off") == 1
        assert rig.log.split("new_case")[-1].count("correct_clamp") == 1
    finally:
        os.write(terminal, b"q")
    assert os.waitpid(pid, 0)[1] == 0
