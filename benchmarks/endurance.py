"""Replay eight hours of one simulated operation into the node, and watch its memory and time per frame.

python -m benchmarks.endurance [--hours 8] [--rate 1]
"""

import argparse
from collections.abc import Iterator

from benchmarks.common import print_table
from benchmarks.live import cpu_seconds, monitor_command, running
from surgwf_ros.data.recordings.base import Frame
from surgwf_ros.data.simulator.export import SimulatedRecording
from surgwf_ros.data.simulator.script import Plan, Script
from surgwf_ros.nodes.context import ros
from surgwf_ros.nodes.replay import ReplayNode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=8)
    parser.add_argument("--rate", type=float, default=1.0)
    arguments, rows = parser.parse_args(), []
    per_hour = round(3600 * arguments.rate)
    script = Script(600_000, [Plan(850, 320, number % 5 > 0) for number in range(4 * arguments.hours)])
    with running(*monitor_command({"rate_hz": arguments.rate})) as monitor, ros():

        class Watched(SimulatedRecording):
            def frames(self) -> Iterator[Frame]:
                used_s = cpu_seconds(monitor)
                for number, frame in enumerate(super().frames(), start=1):
                    yield frame
                    if number % per_hour == 0:
                        before_s, used_s = used_s, cpu_seconds(monitor)
                        rows.append(
                            [
                                number // per_hour,
                                round(monitor.memory_info().rss / 1e6),
                                f"{1000 * (used_s - before_s) / per_hour:.1f}",
                            ]
                        )
                        if len(rows) == arguments.hours:
                            return

        replay = ReplayNode()
        replay.wait(for_monitor=True)
        replay.play(Watched(script, arguments.rate), speed=0)
    print_table(["hour", "memory (MB)", "CPU time a frame (ms)"], rows)


if __name__ == "__main__":
    main()
