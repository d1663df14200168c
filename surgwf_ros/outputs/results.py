"""Write the files of `surgwf analyze` that grow frame by frame."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from surgwf_ros.outputs.checksum import check_unedited
from surgwf_ros.outputs.files import DRAFT, partial_path, remove_results
from surgwf_ros.outputs.overlay import draw_overlay
from surgwf_ros.outputs.report.snapshots import Snapshot, Snapshots
from surgwf_ros.outputs.run import FrameResult, with_tables


@dataclass(frozen=True)
class Extras:
    """What to write beside the four usual files."""

    bag: bool = False
    overlay: bool = False
    cut: bool = False
    images: bool = False

    def names(self) -> list[str]:
        """Name every file that will be written."""
        names = ["timeline.csv", "alerts.csv", DRAFT, "report.html"]
        if self.bag:
            names.append("workflow_bag")
        if self.overlay:
            names.append("overlay.mp4")
        if self.cut:
            names.append("effective.mp4")
        return names


RESULT_NAMES = tuple(Extras(bag=True, overlay=True, cut=True).names())
_WRITTEN_AFTERWARDS = (DRAFT, "report.html", "effective.mp4")


def write_results(
    results: Iterator[FrameResult], folder: Path, extras: Extras, rate_hz: float
) -> list[Snapshot]:
    """Write the tables, and the bag and the overlay if asked. Return the pictures for the report."""
    check_unedited(folder / DRAFT)
    results = with_tables(results, folder)
    snapshots = Snapshots()
    overlay_path = folder / "overlay.mp4"
    with ExitStack() as stack:
        # rosbags and PyAV are slow to import, so they wait until they are needed.
        bag = None
        if extras.bag:
            from surgwf_ros.outputs.bag_writer import WorkflowBag

            bag = stack.enter_context(WorkflowBag(folder / "workflow_bag"))
        video = None
        if extras.overlay:
            from surgwf_ros.data.recordings.video import VideoWriter

            video = stack.enter_context(VideoWriter(partial_path(overlay_path), rate_hz))
        for result in results:
            state = result.state
            if bag:
                bag.write(result)
            if video:
                video.write(draw_overlay(state.observation, state.pringle), state.observation.time_s)
            if extras.images:
                snapshots.consider(state)
    if extras.overlay:
        partial_path(overlay_path).replace(overlay_path)
    earlier = [name for name in RESULT_NAMES if name in _WRITTEN_AFTERWARDS or name not in extras.names()]
    remove_results(folder / name for name in earlier)
    return snapshots.kept
