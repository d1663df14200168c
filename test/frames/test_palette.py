import numpy as np
import pytest

from surgwf_ros.frames.palette import Palette, colour_shares
from surgwf_ros.frames.usability import Condition, judge

GREEN, BLUE, WHITE = (
    np.full((32, 32, 3), colour, np.uint8) for colour in ((60, 170, 70), (40, 60, 190), (200, 205, 210))
)


def learn(frames, **counts):
    pictures = {"green": GREEN, "blue": BLUE, "white": WHITE}
    shares = [colour_shares(pictures[name]) for name, count in counts.items() for _ in range(count)]
    return Palette.learn(np.array(shares), frames)


def test_a_phantoms_colour_is_learned_and_glimpses_of_the_theatre_are_not():
    palette = learn(100, green=85, blue=3, white=12)
    assert (palette.names, palette.is_usual) == (["green"], True)
    assert [judge(picture, [palette]) for picture in (GREEN, BLUE, WHITE)] == [
        Condition.NOT_RED,
        Condition.OUT_OF_BODY,
        Condition.OUT_OF_BODY,
    ]


@pytest.mark.parametrize(("counts", "picture"), [({"green": 10}, GREEN), ({"white": 30}, WHITE)])
def test_a_minority_colour_is_usable_but_not_usual(counts, picture):
    palette = learn(100, **counts)
    assert palette.accepts(picture) and not palette.is_usual
