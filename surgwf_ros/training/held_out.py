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


class HeldOutCase:
    """One case's logits from the networks alone and from the probes alone. Any mix of them follows."""

    @torch.no_grad()
    def __init__(self, heads: Heads, corpus: Corpus, case: int, manifest: Manifest, dynamics: Arrays) -> None:
        frames = corpus.frames_of([case])
        self._manifest, self._dynamics, self._times = manifest, dynamics, corpus.times[frames].tolist()
        self._truth = {name: values[frames] for name, values in corpus.targets.items()}
        self._sides = []
        for share in (0.0, 1.0):
            heads.set_shares(dict.fromkeys(heads.probes, share))
            batches = (torch.from_numpy(corpus.rows[corpus.windows[part]]) for part in chunks(frames))
            outputs = [heads(rows[..., : corpus.width], rows[..., corpus.width :]) for rows in batches]
            joined = (torch.cat(parts).numpy() for parts in zip(*outputs, strict=True))
            self._sides.append(dict(zip(manifest.heads.outputs, joined, strict=True)))

    def _logits(self, name: str, share: float) -> np.ndarray:
        return (1 - share) * self._sides[0][name] + share * self._sides[1][name]

    def merit(self, name: str, share: float) -> float:
        """Add the filtered accuracy and mean Jaccard of `phase` or `path`, over its labelled frames."""
        belief, labelled, answers = (
            make_filter(name, self._manifest, self._dynamics),
            self._truth[name] >= 0,
            [],
        )
        for time_s, logits, known in zip(self._times, self._logits(name, share), labelled, strict=True):
            if known or name == "phase":
                belief.update(time_s, logits)
            answers.append(belief.best)
        truth, predicted = self._truth[name][labelled], np.array(answers)[labelled]
        return (
            float(np.mean(truth == predicted) + jaccard_score(truth, predicted, average="macro"))
            if len(truth)
            else 0.0
        )

    def answer(self, shares: Mapping[str, float], answers: HeldOutAnswers) -> None:
        decoder = Decoder(self._manifest, self._dynamics)
        answers.next_case()
        outputs = {name: self._logits(name, shares.get(name, 0.0)) for name in self._sides[0]}
        for frame, time_s in enumerate(self._times):
            logits = {name: values[frame] for name, values in outputs.items()}
            workflow = decoder.update(time_s, logits)
            ineffective = (
                decoder.ineffective(workflow.label("phase").id, logits["blocking"])
                if "blocking" in logits
                else None
            )
            answers.add(workflow, ineffective, {name: values[frame] for name, values in self._truth.items()})


def choose_share(cases: Sequence[HeldOutCase], name: str, shares: Sequence[float]) -> float:
    """Take the largest share unless another beats it by two standard errors, since a few cases are noisy."""
    shares = sorted(shares, reverse=True)
    if len(shares) == 1:
        return shares[0]
    merits = np.array([[case.merit(name, share) for case in cases] for share in shares])
    gains = merits - merits[0]
    errors = gains.std(axis=1, ddof=1) / np.sqrt(len(cases)) if len(cases) > 1 else 0.0
    return shares[int(np.argmax(gains.mean(axis=1) * (gains.mean(axis=1) > 2 * errors)))]
