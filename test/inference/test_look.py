import numpy as np
import pytest

from surgwf_ros.inference.look import CLIPPED, NO_LIVER, NO_REFERENCE, measure_look

LIVER, FAT = np.array([120, 60, 50]), np.array([180, 150, 80])
LEFT_HALF = np.tile(np.where(np.arange(8) < 4, 0.8, 0.05), (8, 1)).astype(np.float32)


def picture(gains=1.0, liver_columns=16):
    colours = np.where((np.arange(32) < liver_columns)[None, :, None], LIVER, FAT)
    texture = np.random.default_rng(0).normal(1, 0.04, (32, 32, 1))
    pixels = colours * texture
    pixels[14:17] = 150  # An instrument crosses both tissues.
    return (pixels * gains).clip(0, 255).round().astype(np.uint8)


@pytest.mark.parametrize("gains", [1, 0.6, 1.3, (0.85, 1, 1.2)])
def test_exposure_and_white_balance_cancel(gains):
    assert measure_look(picture(gains), LEFT_HALF).contrast == pytest.approx(np.log(LIVER / FAT), abs=0.03)


def test_a_view_that_cannot_be_measured_says_why():
    assert measure_look(picture(1.6), LEFT_HALF) == CLIPPED
    assert measure_look(picture(liver_columns=32)[:14].repeat(2, axis=0), LEFT_HALF) == NO_REFERENCE
    assert measure_look(picture(), np.full((8, 8), 0.05, np.float32)) == NO_LIVER
    assert measure_look(picture(0), LEFT_HALF) == NO_LIVER
