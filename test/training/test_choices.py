import numpy as np
import pytest
from scipy.special import expit

from surgwf_ros.case.workflow import Label, Workflow
from surgwf_ros.inference.decoder import log_odds
from surgwf_ros.training.choices import best_option
from surgwf_ros.training.confidence import HeldOutAnswers


def test_an_option_wins_only_by_a_gain_that_the_cases_agree_on():
    scores = np.array([[0.5, 0.5, 0.5], [0.9, 0.4, 0.5], [0.55, 0.56, 0.54]])
    assert best_option(scores, standard_errors=2) == 2
    assert best_option(scores, standard_errors=0) == 1
    assert best_option(scores, standard_errors=2, least_gain=0.06) == 0


def test_a_sure_filter_that_is_mostly_wrong_gets_a_low_confidence():
    answers = HeldOutAnswers()
    for case in "abcd":
        answers.next_case(case)
        for frame in range(20):
            answers.add(Workflow(labels={"activity": Label(0, "a", 1.0)}), None, {"activity": frame % 4})
    assert answers.scores_by_case() == {"activity": dict.fromkeys("abcd", 25.0)}
    as_tried, with_more_cases = (
        expit(np.dot(answers.calibration(growth)["activity"], [log_odds(1.0), 1])) for growth in (1, 4 / 3)
    )
    assert as_tried == pytest.approx(0.25, abs=0.08)
    assert as_tried < with_more_cases < 0.4
