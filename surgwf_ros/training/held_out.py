"""Try the trained parts on cases that they have not seen."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from sklearn.metrics import jaccard_score

from surgwf_ros.bundles.bundle import Arrays
from surgwf_ros.bundles.manifest import Manifest
from surgwf_ros.inference.decoder import Decoder, make_filter
from surgwf_ros.inference.factors import path_factors
from surgwf_ros.networks.heads import Heads
from surgwf_ros.ontology import Ontology
from surgwf_ros.training.confidence import HeldOutAnswers
from surgwf_ros.training.corpus import Corpus, chunks


class Trial(NamedTuple):
    """Trained heads, the cases that they learned from, and those that were kept from them."""

    heads: Heads
    train: Sequence[int]
    held_out: Sequence[int]


@torch.no_grad()
def probe_logits(heads: Heads, name: str, corpus: Corpus, frames: np.ndarray) -> np.ndarray:
    batches = (torch.from_numpy(corpus.rows[part][:, : corpus.width]) for part in chunks(frames))
    return torch.cat([heads.probe(name, heads.features(batch)) for batch in batches]).numpy()


def track_labels(
    name: str, logits: np.ndarray, corpus: Corpus, frames: np.ndarray, manifest: Manifest, dynamics: Arrays
) -> tuple[np.ndarray, np.ndarray]:
    """Filter one case's logits. Return the true and the predicted classes of its labelled frames."""
    truth = corpus.targets[name][frames]
    labelled = truth >= 0
    # Live, the path's filter skips pauses, which have no label.
    used = labelled if name == "path" else np.ones_like(labelled)
    answers = make_filter(name, manifest, dynamics).track(corpus.times[frames[used]], logits[used])
    return truth[labelled], answers[labelled[used]]


def _path_parts(ontology: Ontology) -> np.ndarray:
    """Return each path's class at every level, and then its instrument, verb and target, (paths, parts)."""
    parts = [*np.array(ontology.path_ids).T, *(factor.argmax(1) for factor in path_factors(ontology))]
    return np.stack(parts, axis=1)


class HeldOutCase:
    """One case's logits from the networks alone and from the probes alone. Any mix is computed from them."""

    def __init__(self, heads: Heads, corpus: Corpus, case: int, manifest: Manifest, dynamics: Arrays) -> None:
        self._id = corpus.cases[case].case.id
        self._corpus = corpus
        self._frames = corpus.frames_of([case])
        self._dynamics = dynamics
        self._network_logits = dict(zip(manifest.heads.outputs, self._run_networks(heads), strict=True))
        self._probe_logits = {name: probe_logits(heads, name, corpus, self._frames) for name in heads.probes}

    @torch.no_grad()
    def _run_networks(self, heads: Heads) -> list[np.ndarray]:
        corpus = self._corpus
        heads.set_shares(dict.fromkeys(heads.probes, 0.0))
        batches = []
        for part in chunks(self._frames):
            rows = torch.from_numpy(corpus.rows[corpus.windows[part]])
            batches.append(heads(rows[..., : corpus.width], rows[..., corpus.width :]))
        return [torch.cat(parts).numpy() for parts in zip(*batches, strict=True)]

    def _logits(self, name: str, share: float) -> np.ndarray:
        if name not in self._probe_logits:
            return self._network_logits[name]
        return (1 - share) * self._network_logits[name] + share * self._probe_logits[name]

    def track(self, name: str, share: float, manifest: Manifest) -> tuple[np.ndarray, np.ndarray]:
        """Return the true and the filtered classes of `phase`, `path` or `gate`."""
        logits = self._logits(name, share)
        return track_labels(name, logits, self._corpus, self._frames, manifest, self._dynamics)

    def score(self, name: str, share: float, manifest: Manifest) -> float:
        """Add the filtered accuracy and the mean Jaccard. A path also scores for each of its parts that is right."""
        truth, predicted = self.track(name, share, manifest)
        if len(truth) == 0:
            return 0.0
        score = np.mean(truth == predicted) + jaccard_score(truth, predicted, average="macro")
        if name == "path":
            parts = _path_parts(manifest.ontology)
            score += np.mean(parts[truth] == parts[predicted])
        return float(score)

    def answer(self, shares: Mapping[str, float], manifest: Manifest, answers: HeldOutAnswers) -> None:
        """Decode the case as the monitor would, and add each frame to `answers`."""
        corpus = self._corpus
        decoder = Decoder(manifest, self._dynamics)
        answers.next_case(self._id)
        outputs = {name: self._logits(name, shares.get(name, 0.0)) for name in self._network_logits}
        for row, frame in enumerate(self._frames):
            logits = {name: values[row] for name, values in outputs.items()}
            workflow = decoder.update(float(corpus.times[frame]), logits)
            ineffective = None
            if "blocking" in logits:
                ineffective = decoder.ineffective(workflow.label("phase").id, logits["blocking"])
            answers.add(
                workflow, ineffective, {name: values[frame] for name, values in corpus.targets.items()}
            )
