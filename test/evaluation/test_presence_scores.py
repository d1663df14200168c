import numpy as np
import pytest
from ivtmetrics import Recognition

from surgwf_ros.evaluation.presence_scores import FrameScores, average_precisions, map_scores, triplet_parts


def test_map_agrees_with_ivtmetrics():
    random = np.random.default_rng(0)
    reference = Recognition(100)
    names = [f"i{row[1]},v{row[2]},t{row[3]}" for row in reference.bank]
    cases = []
    for frames in (30, 45):
        truth = random.random((frames, 100)) < 0.02
        truth[np.arange(100) % frames, np.arange(100)] = True
        triplets = FrameScores(truth, (random.random(truth.shape) + 0.3 * truth).round(2))
        cases.append({"triplet": triplets, **triplet_parts(triplets, names)})
        reference.update(truth.astype(int), triplets.scores)
        reference.video_end()
    components = {"triplet": "ivt", "instrument": "i", "verb": "v", "target": "t"}
    expected = {kind: 100 * reference.compute_video_AP(code)["mAP"] for kind, code in components.items()}
    assert map_scores(cases) == pytest.approx(expected)


def test_a_class_counts_only_in_the_cases_that_show_it():
    scores = np.array([[0.9, 0.9], [0.1, 0.1]])
    first, second = np.array([[1, 0], [0, 0]], bool), np.array([[0, 1], [1, 0]], bool)
    assert np.isnan(average_precisions(first, scores)[1])
    cases = [{"instrument": FrameScores(truth, scores)} for truth in (first, second)]
    assert map_scores(cases) == {"instrument": pytest.approx((75 + 100) / 2)}
