"""Try a network on cases that it has not seen, to weigh it against the linear probe."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from sklearn.metrics import jaccard_score

from surgwf_ros.bundles.bundle import Arrays
from surgwf_ros.bundles.manifest import Manifest
from surgwf_ros.inference.decoder import Decoder, make_filter
from surgwf_ros.networks.heads import Heads
from surgwf_ros.training.confidence import HeldOutAnswers
from surgwf_ros.training.corpus import Corpus, chunks

_STANDARD_ERRORS = 2  # The gain that a smaller share must show, since a few cases are noisy.


class HeldOutCase:
    """One case's logits from the networks alone and from the probes alone. Any mix is computed from them."""

    def __init__(self, heads: Heads, corpus: Corpus, case: int, manifest: Manifest, dynamics: Arrays) -> None:
        frames = corpus.frames_of([case])
        self._manifest = manifest
        self._dynamics = dynamics
        self._times = corpus.times[frames].tolist()
        self._truth = {name: values[frames] for name, values in corpus.targets.items()}
        self._network_logits = self._run(heads, corpus, frames, probe_share=0.0)
        self._probe_logits = self._run(heads, corpus, frames, probe_share=1.0)

    @torch.no_grad()
    def _run(self, heads: Heads, corpus: Corpus, frames: np.ndarray, *, probe_share: float) -> Arrays:
        heads.set_shares(dict.fromkeys(heads.probes, probe_share))
        batches = []
        for part in chunks(frames):
            rows = torch.from_numpy(corpus.rows[corpus.windows[part]])
            batches.append(heads(rows[..., : corpus.width], rows[..., corpus.width :]))
        outputs = [torch.cat(parts).numpy() for parts in zip(*batches, strict=True)]
        return dict(zip(self._manifest.heads.outputs, outputs, strict=True))

    def _logits(self, name: str, share: float) -> np.ndarray:
        return (1 - share) * self._network_logits[name] + share * self._probe_logits[name]

    def score(self, name: str, share: float) -> float:
        """Add the filtered accuracy and mean Jaccard of `phase` or `path`, over its labelled frames."""
        labelled = self._truth[name] >= 0
        if not labelled.any():
            return 0.0
        belief = make_filter(name, self._manifest, self._dynamics)
        answers = []
        for time_s, logits, is_labelled in zip(self._times, self._logits(name, share), labelled, strict=True):
            if is_labelled or name == "phase":  # Live, the path's filter skips pauses, which have no label.
                belief.update(time_s, logits)
            answers.append(belief.best)
        truth = self._truth[name][labelled]
        predicted = np.array(answers)[labelled]
        return float(np.mean(truth == predicted) + jaccard_score(truth, predicted, average="macro"))

    def answer(self, shares: Mapping[str, float], answers: HeldOutAnswers) -> None:
        """Decode the case as the monitor would, and add each frame to `answers`."""
        decoder = Decoder(self._manifest, self._dynamics)
        answers.next_case()
        outputs = {name: self._logits(name, shares.get(name, 0.0)) for name in self._network_logits}
        for frame, time_s in enumerate(self._times):
            logits = {name: values[frame] for name, values in outputs.items()}
            workflow = decoder.update(time_s, logits)
            ineffective = None
            if "blocking" in logits:
                ineffective = decoder.ineffective(workflow.label("phase").id, logits["blocking"])
            answers.add(workflow, ineffective, {name: values[frame] for name, values in self._truth.items()})


def choose_share(cases: Sequence[HeldOutCase], name: str, shares: Sequence[float]) -> float:
    """Give the probe the largest share, unless a smaller one scores clearly better."""
    shares = sorted(shares, reverse=True)
    if len(shares) == 1:
        return shares[0]
    scores = np.array([[case.score(name, share) for case in cases] for share in shares])
    gains = scores - scores[0]
    mean_gains = gains.mean(axis=1)
    errors = gains.std(axis=1, ddof=1) / np.sqrt(len(cases)) if len(cases) > 1 else 0.0
    clear_gains = np.where(mean_gains > _STANDARD_ERRORS * errors, mean_gains, 0.0)
    return shares[int(clear_gains.argmax())]
