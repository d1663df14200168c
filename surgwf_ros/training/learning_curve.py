"""How held-out accuracy grows with the number of training cases."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy

import numpy as np

from surgwf_ros.bundles.manifest import Manifest
from surgwf_ros.training.adaptation import FeatureSources
from surgwf_ros.training.corpus import Corpus
from surgwf_ros.training.held_out import Trial, probe_logits, track_labels
from surgwf_ros.training.presets import Recipe
from surgwf_ros.training.probes import fit_probes
from surgwf_ros.training.statistics import fit_dynamics

_POINTS = 4


def learning_curve(
    trials: Sequence[Trial], corpus: Corpus, manifest: Manifest, recipe: Recipe, sources: FeatureSources
) -> dict[str, dict[int, float]]:
    """Score the filtered probes, which are quick to fit again, on each trial's held-out cases."""
    most = min(len(trial.train) for trial in trials)
    counts = sorted({int(np.ceil(most * (point + 1) / _POINTS)) for point in range(_POINTS)})
    scores: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for number, trial in enumerate(trials):
        heads = deepcopy(trial.heads)
        for count in counts:
            train = np.roll(trial.train, -number)[:count].tolist()  # Each trial starts with another case.
            fit_probes(heads, corpus, train, trial.held_out, recipe, sources)
            dynamics = fit_dynamics(corpus, train, manifest)
            for name in heads.probes:
                for case in trial.held_out:
                    frames = corpus.frames_of([case])
                    logits = probe_logits(heads, name, corpus, frames)
                    truth, predicted = track_labels(name, logits, corpus, frames, manifest, dynamics)
                    if len(truth):
                        scores[name][count].append(100 * float(np.mean(truth == predicted)))
    return {
        "phase" if name == "phase" else manifest.ontology.hierarchy[-1]: {
            count: round(float(np.mean(found)), 1) for count, found in sorted(curve.items())
        }
        for name, curve in scores.items()
    }
