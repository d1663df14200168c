import numpy as np
import pytest
from scipy.special import expit

from surgwf_ros.bundles.bundle import load_bundle
from surgwf_ros.case.workflow import Label, Workflow
from surgwf_ros.inference.decoder import log_odds
from surgwf_ros.training.choices import best_option, choose_parts
from surgwf_ros.training.confidence import HeldOutAnswers
from surgwf_ros.training.presets import load_preset


def test_an_option_wins_only_by_a_gain_that_the_cases_agree_on():
    scores = np.array([[0.5, 0.5, 0.5], [0.9, 0.4, 0.5], [0.55, 0.56, 0.54]])
    assert best_option(scores, standard_errors=2) == 2
    assert best_option(scores, standard_errors=0) == 1
    assert best_option(scores, standard_errors=2, least_gain=0.06) == 0


class ProbeNeedsQuickFilter:
    """A held-out case on which the probe is best, but not through the preset's filter."""

    def score(self, name, share, manifest):
        if share == 1:
            return 0.9 if name in manifest.filters else 0.3
        return 0.5


def test_a_filter_that_does_not_suit_the_probe_does_not_hand_the_evidence_to_the_network():
    manifest = load_bundle().manifest.model_copy(update={"filters": {}, "gated": False})
    chosen = choose_parts([ProbeNeedsQuickFilter()] * 3, manifest, load_preset("default").recipe)
    assert chosen.training.probe_shares == {"phase": 1, "path": 1}
    assert chosen.filters.keys() == {"phase", "path"}


class GateFinds(ProbeNeedsQuickFilter):
    """A held-out case with ten frames of pause, of which the gate finds some."""

    def __init__(self, found):
        self.found = found

    def track(self, *_):
        frames = np.arange(100)
        return frames >= 10, frames >= self.found


@pytest.mark.parametrize(("found", "kept"), [(0, False), (1, False), (5, True)])
def test_a_gate_that_hardly_ever_closes_is_dropped(found, kept):
    chosen = choose_parts([GateFinds(found)] * 3, load_bundle().manifest, load_preset("default").recipe)
    assert chosen.gated == kept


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
