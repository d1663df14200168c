import cv2
import numpy as np
import pytest

from surgwf_ros.frames.rate import RateGate
from surgwf_ros.frames.usability import Condition, ViewCheck, judge
from surgwf_ros.frames.view import find_view


def test_bars_go_even_with_text_in_them(camera):
    framed = np.full((1080, 1920, 3), 16, np.uint8)
    framed[:, 240:1680] = cv2.resize(camera.render(50), (1440, 1080))
    cv2.putText(framed, "FORCEPS", (10, 900), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (255, 255, 255), 3)
    view = find_view(framed)
    assert view.box == pytest.approx((0.125, 0, 0.875, 1), abs=0.01)
    assert view.from_source(view.to_source((0.1, 0.2, 0.3, 0.4))) == pytest.approx((0.1, 0.2, 0.3, 0.4))


def test_a_circular_mask_is_cropped_and_does_not_count_as_black():
    view = find_view(cv2.circle(np.zeros((720, 1280, 3), np.uint8), (640, 360), 300, (190, 70, 60), -1))
    assert view.rgb.shape[:2] == pytest.approx((600, 600), abs=40)
    assert judge(view.thumbnail) is Condition.GOOD


@pytest.mark.parametrize(("stereo", "time_s"), [("left", 50), ("right", 300)])
def test_stereo_takes_one_half(camera, stereo, time_s):
    pair = np.hstack([camera.render(50), camera.render(300)])
    assert (find_view(pair, stereo).rgb == camera.render(time_s)).all()


@pytest.mark.parametrize(
    ("colour", "condition"),
    [
        ((9, 9, 9), "BLACK"),
        ((255, 250, 250), "BLOWN_OUT"),
        ((60, 130, 160), "OUT_OF_BODY"),
        ((99, 99, 99), "GREY"),
    ],
)
def test_plain_pictures(colour, condition):
    assert judge(np.full((32, 32, 3), colour, np.uint8)) is Condition[condition]


@pytest.mark.parametrize("name", ["3/133400", "3/133700", "5/39300"])
def test_real_views_of_the_theatre_are_out_of_body(shared, name):
    rgb = cv2.imread(str(shared / "data" / "cholec80" / f"{name}.jpg"))[..., ::-1]
    assert judge(find_view(rgb).thumbnail) is Condition.OUT_OF_BODY


def test_a_repeated_picture_freezes_and_a_new_one_thaws(camera):
    check, (still, other) = ViewCheck(), (find_view(camera.render(t)).thumbnail for t in (50, 50.2))
    assert [check(still, t).usable for t in (0, 1, 2, 9)] == [True, True, False, False]
    assert check(other, 10).usable


@pytest.mark.parametrize(("camera_hz", "rate_hz"), [(30, 30), (30, 5), (25, 5), (60, 5), (25, 10), (2, 5)])
def test_the_gate_keeps_its_rate_through_jitter(camera_hz, rate_hz):
    times = np.arange(100 * camera_hz) / camera_hz + np.random.default_rng(0).uniform(
        -0.004, 0.004, 100 * camera_hz
    )
    assert sum(map(RateGate(rate_hz).due, times)) == pytest.approx(100 * min(camera_hz, rate_hz), abs=1)


@pytest.mark.parametrize(("stereo", "time_s"), [("top", 50), ("bottom", 300)])
def test_stereo_takes_the_upper_or_lower_half(camera, stereo, time_s):
    view = find_view(np.vstack([camera.render(50), camera.render(300)]), stereo)
    assert (view.rgb == camera.render(time_s)).all()
    assert view.box == ((0, 0, 1, 0.5) if stereo == "top" else (0, 0.5, 1, 1))
