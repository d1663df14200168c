"""What a training job comes to for its data: the cases to hold out, the networks, and the manifest."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from surgwf_ros.bundles.bundle import Bundle
from surgwf_ros.bundles.manifest import BlockingSpec, Manifest, Provenance
from surgwf_ros.data.dataset import Dataset
from surgwf_ros.errors import InputError
from surgwf_ros.networks.encoder import with_pretrained_normalisation
from surgwf_ros.runtimes.backends import Backend
from surgwf_ros.training.corpus import Corpus
from surgwf_ros.training.features import CaseFeatures
from surgwf_ros.training.presets import Preset
from surgwf_ros.training.splits import make_folds, seen
from surgwf_ros.training.transfer import inherit_sizes

log = logging.getLogger(__name__)
_WIDEST_STRIDE_S = 5.0
_SETTLE_S = 30.0  # A liver takes about this long after Knotting to show whether it darkens.


@dataclass(frozen=True)
class Job:
    dataset: Dataset
    preset: Preset
    out: Path
    backend: Backend
    preset_name: str = ""
    seed: int = 0
    source: Bundle | None = None  # To transfer from.
    embed_encoder: bool = False


class Plan:
    def __init__(self, job: Job) -> None:
        self.job = job
        if job.source:
            self.preset = inherit_sizes(job.preset, job.source)
        else:
            encoder = with_pretrained_normalisation(job.preset.encoder)
            self.preset = job.preset.model_copy(update={"encoder": encoder})
        self.recipe = self.preset.recipe
        self.end_to_end = self.recipe.mode == "end-to-end"
        self.cases = job.dataset.split("train", "val")
        self._choose_cases()
        self._choose_heads()

    def _choose_cases(self) -> None:
        """Set the cases that the final network trains on, and the folds that are held out in turn."""
        everything = range(len(self.cases))
        validation = [index for index in everything if self.cases[index].split == "val"]
        if len(validation) == len(self.cases):
            raise InputError(f"{self.job.dataset.path} has no train cases")
        self.domain_folds = make_folds(self.cases, self.recipe.folds)
        if self.end_to_end and not validation:  # Fine-tuning once for each fold would take too long.
            validation = make_folds(self.cases, 5)[-1]
            log.info(
                "no val split, so holding out %s", ", ".join(self.cases[index].id for index in validation)
            )
        self.train = [index for index in everything if index not in validation]
        self.validation, self.trial_folds = validation, [] if validation else self.domain_folds

    def _choose_heads(self) -> None:
        """Keep the recognisers for which the preset has a network and the data has labels."""
        ontology, heads = self.job.dataset.ontology, self.preset.heads
        labelled = {name for index in self.train for name, track in self.cases[index].labels.items() if track}
        phases = bool(heads.pmnet and "phase" in labelled)
        hierarchy = bool(heads.hierarchy and labelled & {*ontology.hierarchy})
        if not (phases or hierarchy):
            raise InputError(
                f"the preset {self.job.preset_name} has no network for the levels that the train cases label"
            )
        if hierarchy and ontology.hierarchy[-1] not in labelled:
            raise InputError(
                f"no train case labels the {ontology.hierarchy[-1]}; label it, or leave it out of the ontology"
            )
        self.ontology = ontology.only(phases=phases, hierarchy=hierarchy)
        self.boxed = phases and "box" in labelled
        self.spec = heads.model_copy(
            update={
                "pmnet": heads.pmnet if phases else None,
                "hierarchy": heads.hierarchy if hierarchy else None,
                "centre": 0.0 if self.end_to_end else heads.centre,  # A changing encoder has no running mean.
            }
        )

    def without(self, fold: Sequence[int]) -> list[int]:
        return [index for index in self.train if index not in fold]

    def fit_stride(self, features: Sequence[CaseFeatures]) -> None:
        """Never sample history finer than the data's coarse frame spacing, which would give that spacing away."""
        spacing_s = np.percentile(np.concatenate([[0], *(np.diff(case.times) for case in features)]), 80)
        if spacing_s > 1.2 * self.spec.stride_s:
            self.spec = self.spec.model_copy(
                update={"stride_s": min(round(float(spacing_s), 2), _WIDEST_STRIDE_S)}
            )

    def manifest(self, corpus: Corpus, encoder_sha256: str) -> Manifest:
        job = self.job
        targets = {name: values[corpus.frames_of(self.train)] for name, values in corpus.targets.items()}
        blocking = None
        if self.spec.pmnet and {0, 1} <= set(targets["blocking"]):
            phases = targets["phase"][(targets["blocking"] >= 0) & (targets["phase"] >= 0)]
            # A few frames that spill over a phase's edge do not make that phase one to judge in.
            judged = np.flatnonzero(np.bincount(phases) > 0.02 * len(phases)).tolist()
            settles = bool(set(judged) - set(self.ontology.manoeuvres))
            blocking = BlockingSpec(phases=tuple(judged), settle_s=_SETTLE_S * settles)
        inherited = job.source.manifest.training if job.source else None
        training = Provenance(
            description=f"{len(self.cases)} {'simulated ' * job.dataset.simulated}cases from {job.dataset.path.name}"
            + (f", starting from {job.source.id}" if job.source else ""),
            simulated=job.dataset.simulated,
            preset=Path(job.preset_name).stem,
            seed=job.seed,
            cases=(
                *(inherited.cases if inherited else ()),
                *(
                    seen(case, "train" if index in self.train else "val")
                    for index, case in enumerate(self.cases)
                ),
            ),
        )
        return Manifest(
            training=training,
            encoder=self.preset.encoder,
            encoder_sha256=encoder_sha256,
            features=corpus.width,
            heads=self.spec,
            filter=self.preset.filter,
            blocking=blocking,
            gated=bool(self.spec.hierarchy and self.spec.hierarchy.gate and {0, 1} <= set(targets["gate"])),
            ontology=self.ontology,
        )
