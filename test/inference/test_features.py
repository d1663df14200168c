from itertools import count, islice

import numpy as np
import pytest

from surgwf_ros.errors import InputError
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.inference.pipeline import Options, Pipeline


@pytest.fixture
def offline(loaded):
    return Pipeline(Options(device="cpu"), offline=True).load()


def test_two_lanes_give_the_answers_of_one_frame_at_a_time(pipeline, offline, camera):
    pictures = [camera.render(200 + min(t, 20)) for t in range(24)]  # It freezes at the end.
    pictures[5], pictures[9] = np.zeros_like(pictures[0]), FrameError("damaged")
    watched = [state.observation for state in offline.process_all(enumerate(pictures))]
    assert watched.pop(9).workflow.reason == "damaged"
    single = [pipeline.process(rgb, t).observation for t, rgb in enumerate(pictures) if t != 9]
    assert [(o.time_s, o.workflow.reason) for o in watched] == [(o.time_s, o.workflow.reason) for o in single]
    assert {o.workflow.reason for o in single} == {"", "the picture is black", "the picture is frozen"}
    found, expected = (p._observer.recognisers[0].logits["phase"] for p in (offline, pipeline))
    assert found == pytest.approx(expected, abs=1e-3)


def test_only_a_few_frames_are_read_ahead(offline, camera):
    times = count()
    assert len([*islice(offline.process_all((t, camera.render(t)) for t in times), 3)]) == 3
    assert next(times) < 10


def test_frames_out_of_order_are_refused(pipeline, camera):
    with pytest.raises(InputError, match="in order"):
        list(pipeline.process_all((t, camera.render(t)) for t in (1, 2, 0)))
