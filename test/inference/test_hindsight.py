from itertools import product

import numpy as np
import pytest

from surgwf_ros.bundles.manifest import FilterSpec
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.inference.filter import Filter, learn_dynamics
from surgwf_ros.inference.hindsight import smooth
from surgwf_ros.outputs.hindsight import make_draft, write_draft
from surgwf_ros.outputs.run import describe
from surgwf_ros.outputs.timeline import Timeline

DYNAMICS = learn_dynamics([(np.repeat([0, 1, 2], 6), np.ones(18))], 3, 0.1)


@pytest.mark.parametrize("seed", range(5))
def test_smoothing_agrees_with_summing_over_every_sequence(seed):
    random = np.random.default_rng(seed)
    gaps = np.array([1.0, *random.choice([0.25, 1.0, 7.0], 4)])
    logits = random.normal(0, 2, (5, 3))
    chain = Filter(DYNAMICS, FilterSpec(stages=1), stride_s=1.0)
    marginals = np.zeros((5, 3))
    for sequence in product(range(3), repeat=5):
        weight, before = 1.0, chain.initial.ravel()
        for state, gap_s, frame in zip(sequence, gaps, logits, strict=True):
            weight *= (before @ chain.transition(gap_s))[state] * chain.likelihood(frame, gap_s)[state]
            before = np.eye(3)[state]
        marginals[range(5), sequence] += weight
    assert smooth(chain, gaps.cumsum(), logits).tolist() == marginals.argmax(1).tolist()


def draft_of(pipeline, pictures):
    timeline = Timeline()
    for state in pipeline.process_all(pictures):
        describe(pipeline, state).add_to(timeline)
    return make_draft(pipeline.hindsight, timeline.finish())


def test_a_short_gap_is_bridged_and_a_long_one_is_not(pipeline, camera):
    times = [0, 1, 2, 3, 4, 5, 100, 101]
    pictures = [(t, FrameError("cut") if t == 3 else camera.render(5 + n)) for n, t in enumerate(times)]
    draft = draft_of(pipeline, pictures)
    tracks = draft.tracks
    assert [segment[:2] for segment in tracks["phase"]] == [(0, 6), (100, 102)]
    assert tracks["effective"].at(np.array([3.5])).tolist() == [""]
    assert str(draft.to_check[0]) == "0:06 to 1:40: the model gave no label"


def test_a_recording_with_no_answer_has_no_segments(pipeline, tmp_path):
    draft = draft_of(pipeline, [(0.0, np.zeros((64, 64, 3), np.uint8))])
    for _ in range(2):  # It holds nobody's work, so it may be replaced.
        write_draft(tmp_path / "labels.csv", draft, pipeline.models.ontology)
    assert (
        tmp_path / "labels.csv"
    ).read_text() == "start,end,phase,step,task,activity,source,doubt,check,checksum\n"


@pytest.mark.parametrize("spec", [FilterSpec(stages=3, margin=0.4), FilterSpec(enabled=False)])
@pytest.mark.parametrize("frames", [0, 1, 200])
def test_tracking_a_whole_case_gives_the_live_labels(spec, frames):
    random = np.random.default_rng(frames)
    times = random.choice([0.25, 1.0, 7.0], frames).cumsum()
    logits = random.normal(0, 2, (frames, 3))
    live, expected = Filter(DYNAMICS, spec, stride_s=1.0), []
    for time_s, frame in zip(times, logits, strict=True):
        live.update(time_s, frame)
        expected.append(live.best)
    assert Filter(DYNAMICS, spec, stride_s=1.0).track(times, logits).tolist() == expected
