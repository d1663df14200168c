"""Fit a training job to its data: choose the cases to hold out and the networks, and write the manifest."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from surgwf_ros.bundles.bundle import Bundle
from surgwf_ros.bundles.manifest import BlockingSpec, Manifest, Provenance
from surgwf_ros.data.dataset import Case, Dataset
from surgwf_ros.errors import InputError
from surgwf_ros.networks.encoder import complete_spec
from surgwf_ros.resources import FEATURE_CACHE_GB
from surgwf_ros.runtimes.backends import Backend
from surgwf_ros.training.corpus import Corpus
from surgwf_ros.training.features import CaseFeatures
from surgwf_ros.training.presets import Preset
from surgwf_ros.training.splits import make_folds, seen
from surgwf_ros.training.targets import Targets
from surgwf_ros.training.transfer import inherit_sizes

log = logging.getLogger(__name__)

_END_TO_END_FOLDS = 5  # With no val split, end-to-end training holds out one of this many folds.
_COARSE_PERCENTILE = 80  # Of the gaps between frames. It finds the slower of two rates, but not the odd gap.
_STRIDE_TOLERANCE = 1.2  # Jitter alone must not widen the stride.
_WIDEST_STRIDE_S = 5.0  # Sparser data must not stretch the live window to many minutes.
# A few blocking labels that spill over a phase's edge do not make that phase one to judge in.
_MIN_BLOCKING_SHARE = 0.02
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
    procedure: str = ""
    cluster: str = ""  # Where to encode, if not in this process.
    cache_gb: float = FEATURE_CACHE_GB


def _has_both_classes(labels: np.ndarray) -> bool:
    return {0, 1} <= set(labels)


class Plan:
    def __init__(self, job: Job) -> None:
        self.job = job
        if job.source:
            self.preset = inherit_sizes(job.preset, job.source)
        else:
            encoder = complete_spec(job.preset.encoder)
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
            raise InputError(f"{self.job.dataset.path} has no train cases with a recording")
        self.domain_folds = make_folds(self.cases, self.recipe.folds)
        if self.end_to_end and not validation:  # Fine-tuning once for each fold would take too long.
            validation = make_folds(self.cases, _END_TO_END_FOLDS)[-1]
            log.info(
                "no val split, so holding out %s", ", ".join(self.cases[index].id for index in validation)
            )
        self.train = [index for index in everything if index not in validation]
        self.train_cases = [self.cases[index] for index in self.train]
        self.validation = validation
        self.trial_folds = [] if validation else self.domain_folds

    def adaptation_folds(self) -> list[list[Case]]:
        """Return the train cases that the encoder is adapted to. One from another bundle stays as it is."""
        if self.job.source or not self.preset.encoder.has_centres:
            return []
        folds = ([self.cases[index] for index in fold if index in self.train] for fold in self.domain_folds)
        return [fold for fold in folds if fold]

    def _choose_heads(self) -> None:
        """Keep the recognisers for which the preset has a network and the data has labels."""
        ontology = self.job.dataset.ontology
        heads = self.preset.heads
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
        self.has_boxes = phases and any(self.cases[index].boxes for index in self.train)
        self.spec = heads.model_copy(
            update={
                "pmnet": heads.pmnet if phases else None,
                "hierarchy": heads.hierarchy if hierarchy else None,
                "centre": 0.0 if self.end_to_end else heads.centre,  # A changing encoder has no running mean.
            }
        )

    def train_without(self, fold: Sequence[int]) -> list[int]:
        return [index for index in self.train if index not in fold]

    def fit_stride(self, features: Sequence[CaseFeatures]) -> None:
        """Widen the stride to the data's coarse frame spacing.

        A finer grid would repeat frames where the data is sparse. In PmLR50 the frame rate depends on
        the phase, so a network could read the label from those repeats.
        """
        gaps_s = np.concatenate([[0], *(np.diff(case.times) for case in features)])
        spacing_s = float(np.percentile(gaps_s, _COARSE_PERCENTILE))
        if spacing_s > _STRIDE_TOLERANCE * self.spec.stride_s:
            self.spec = self.spec.model_copy(update={"stride_s": min(round(spacing_s, 2), _WIDEST_STRIDE_S)})

    def manifest(self, corpus: Corpus, encoder_sha256: str) -> Manifest:
        frames = corpus.frames_of(self.train)
        targets = {name: values[frames] for name, values in corpus.targets.items()}
        hierarchy = self.spec.hierarchy
        return Manifest(
            training=self._provenance(),
            encoder=self.preset.encoder,
            encoder_sha256=encoder_sha256,
            features=corpus.width,
            heads=self.spec,
            filter=self.preset.filter,
            blocking=self._blocking(targets),
            gated=bool(hierarchy and hierarchy.gate and _has_both_classes(targets["gate"])),
            ontology=self.ontology,
        )

    def _blocking(self, targets: Targets) -> BlockingSpec | None:
        if not self.spec.pmnet or not _has_both_classes(targets["blocking"]):
            return None
        phases = targets["phase"][(targets["blocking"] >= 0) & (targets["phase"] >= 0)]
        judged = np.flatnonzero(np.bincount(phases) > _MIN_BLOCKING_SHARE * len(phases)).tolist()
        only_in_manoeuvres = set(judged) <= set(self.ontology.manoeuvres)
        return BlockingSpec(phases=tuple(judged), settle_s=0.0 if only_in_manoeuvres else _SETTLE_S)

    def _provenance(self) -> Provenance:
        job = self.job
        kind = "simulated cases" if job.dataset.simulated else "cases"
        description = f"{len(self.cases)} {kind} from {job.dataset.path.name}"
        cases = [
            seen(case, "train" if index in self.train else "val") for index, case in enumerate(self.cases)
        ]
        if job.source:
            description += f", starting from {job.source.id}"
            cases = [*job.source.manifest.training.cases, *cases]
        return Provenance(
            description=description,
            procedure=" ".join(job.procedure.split()),
            simulated=job.dataset.simulated,
            preset=Path(job.preset_name).stem,
            seed=job.seed,
            cases=tuple(cases),
        )
