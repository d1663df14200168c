import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore

from surgwf_ros.frames.decode import IMAGE, FrameError, decode
from surgwf_ros.frames.serialized import read_image, stamp_seconds

RGB = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)


@pytest.fixture(scope="module")
def data():
    store = get_typestore(Stores.ROS2_JAZZY)
    stamp = store.types["builtin_interfaces/msg/Time"](3, 500_000_000)
    image = store.types[IMAGE](
        store.types["std_msgs/msg/Header"](stamp, "left"), 20, 30, "rgb8", 0, 90, RGB.ravel()
    )
    return bytes(store.serialize_cdr(image, IMAGE))


def test_the_pixels_are_read_in_place(data):
    image = read_image(data, IMAGE)
    assert (stamp_seconds(image.header.stamp), image.header.frame_id) == (3.5, "left")
    assert np.array_equal(decode(image), RGB)
    assert np.shares_memory(decode(image), np.frombuffer(data, np.uint8))


@pytest.mark.parametrize("length", [0, 3, 10, 30, 200])
def test_a_cut_message_is_refused(data, length):
    with pytest.raises(FrameError, match="not a valid"):
        read_image(data[:length], IMAGE)
