import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surgwf_ros.data.recordings.folder import frame_number
from surgwf_ros.data.recordings.open import open_recording
from surgwf_ros.errors import InputError

SECOND = 1_700_000_000
# How a frame at a number of milliseconds is named, and the fps that a user would give.
NAMINGS = {
    "plain": (lambda ms: f"{ms // 40}", 25),
    "dotted": (lambda ms: f"video_01.{ms // 40:04}", 25),
    "suffixed": (lambda ms: f"frame{ms // 40:06}_cam2_1080p", 25),
    "after a date": (lambda ms: f"20240131_101500_{ms // 40}", 25),
    "after a stamp": (lambda ms: f"{SECOND}_{ms // 40:06}", 25),
    "decimal": (lambda ms: f"t_{ms / 1000:.3f}", 1),
    "unix seconds": (lambda ms: f"{SECOND + ms / 1000:.6f}", 25),
    "unix milliseconds": (lambda ms: f"left{SECOND * 1000 + ms}", None),
    "unix nanoseconds": (lambda ms: f"{SECOND * 10**9 + ms * 10**6}", 1e9),
    "since boot": (lambda ms: f"{5000 * 10**9 + ms * 10**6}", 1e9),
    "sec_nsec": (lambda ms: f"{SECOND + ms // 1000}_{ms % 1000 * 10**6}", None),
    "simulated sec_nsec": (lambda ms: f"{9 + ms // 1000}_{ms % 1000 * 10**6:09}", 1e9),
    "date and time": (lambda ms: f"2024-01-31_10-{15 + ms // 60000}-{ms % 60000 / 1000:06.3f}", None),
}


def times(folder, names, fps):
    for name in names:
        (folder / f"{name}.png").touch()
    return [frame.time_s for frame in open_recording(folder, fps=fps).frames()]


@settings(max_examples=100)
@given(st.sampled_from(sorted(NAMINGS)), st.sets(st.integers(2, 3000), max_size=5))
def test_each_way_of_naming_frames_gives_their_times(tmp_path_factory, naming, numbers):
    name, fps = NAMINGS[naming]
    moments = [40 * number for number in sorted({0, 1, *numbers})]
    found = times(tmp_path_factory.mktemp("frames"), map(name, moments), fps)
    assert found == pytest.approx([ms / 1000 for ms in moments], abs=1e-4)


@pytest.mark.parametrize("names", [["v1_1", "v1_2", "v2_1"], ["12_500", "12_900", "13_100"]])
def test_names_whose_numbers_disagree_are_refused(tmp_path, names):
    with pytest.raises(InputError, match=r"same frame number|in another order"):
        times(tmp_path, names, 25)


def test_one_name_alone_as_in_a_label_file():
    names = ["video01.0003.png", "case_01.0003.png", "12.5.jpg", "t_12.500.jpg", "cam2_100.jpg", "a.png"]
    assert [frame_number(name) for name in names] == [3, 3, 12.5, 12.5, 100, None]
