"""`surgwf train`: from a data set to a bundle."""

import hashlib
import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from surgwf_ros.data.dataset import Dataset
from surgwf_ros.errors import InputError
from surgwf_ros.inference.backends import Backend, encoder_key
from surgwf_ros.inference.bundle import BlockingSpec, Bundle, Manifest, Provenance, save_bundle
from surgwf_ros.inference.modules import build_encoder, to_arrays
from surgwf_ros.networks.heads import Heads
from surgwf_ros.resources import cache_dir
from surgwf_ros.training import statistics
from surgwf_ros.training.confidence import HeldOutAnswers
from surgwf_ros.training.corpus import Corpus, Sampler
from surgwf_ros.training.features import CaseFeatures, FeatureCache
from surgwf_ros.training.held_out import HeldOutCase, choose_share
from surgwf_ros.training.loop import make_accelerator, optimise
from surgwf_ros.training.objective import Objective
from surgwf_ros.training.presets import Preset
from surgwf_ros.training.splits import make_folds, seen
from surgwf_ros.training.transfer import inherit_sizes, inherit_weights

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


class Training:
    """One run. Its curves and, until it succeeds, its checkpoints lie in OUT.run."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.preset = inherit_sizes(job.preset, job.source) if job.source else job.preset
        self.recipe = self.preset.recipe
        self.end_to_end = self.recipe.mode == "end-to-end"
        self.cases = job.dataset.split("train", "val")
        self._choose_cases()
        self._choose_heads()
        cuda = job.backend.device.startswith("cuda")
        self.accelerator = make_accelerator(self.recipe, cuda=cuda)
        self.backend = Backend(str(self.accelerator.device)) if cuda else job.backend
        self.encoder = build_encoder(
            self.preset.encoder, job.source.weights("encoder") if job.source else None
        )
        self.folder = job.out.absolute().with_name(job.out.absolute().name + ".run")
        inputs = [(case.fingerprint, case.split, case.entry, case.labels) for case in self.cases]
        recipe = self.preset.model_dump(exclude={"recipe": {"checkpoint_every_s"}})
        identity = repr((inputs, recipe, self.ontology.model_dump(), job.seed, job.source and job.source.id))
        self.scratch = self.folder / "scratch" / hashlib.sha256(identity.encode()).hexdigest()[:16]
        self.scratch.mkdir(parents=True, exist_ok=True)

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
        phases, hierarchy = (
            bool(heads.pmnet and "phase" in labelled),
            bool(heads.hierarchy and labelled & {*ontology.hierarchy}),
        )
        if not (phases or hierarchy):
            raise InputError(
                f"the preset {self.job.preset_name} has no network for the levels that the train cases label"
            )
        if (
            hierarchy
            and (missing := [level for level in ontology.hierarchy if level not in labelled])
            and missing[-1] == ontology.hierarchy[-1]
        ):
            raise InputError(
                f"no train case labels the {missing[-1]}; label it, or leave it out of the ontology"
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

    def run(self) -> Bundle | None:
        """Return the bundle, on the main process."""
        self._prepare(pictures=self.end_to_end)
        final = self._fit(self.train, "final")
        fitted = [
            (self._fit(self._without(fold), f"fold-{n}"), fold)
            for n, fold in enumerate(self.trial_folds, start=1)
        ]
        if self.end_to_end:
            self._prepare(pictures=False)
        bundle = None
        if self.accelerator.is_main_process:
            bundle = self._finish(final, fitted or [(final, self.validation)])
            shutil.rmtree(self.scratch.parent)
        self.accelerator.wait_for_everyone()
        self.accelerator.end_training()
        return bundle

    def _without(self, fold: Sequence[int]) -> list[int]:
        return [index for index in self.train if index not in fold]

    def _encode(self, *, pictures: bool) -> list[CaseFeatures]:
        spec, digest, accelerator = self.preset.encoder, self.encoder.digest(), self.accelerator
        # Patients' pictures, and the features of an encoder that only this run has, go when it ends.
        root = self.scratch if self.end_to_end else cache_dir("features")
        extras = ("cells",) * self.boxed + ("picture",) * pictures
        cache = FeatureCache(
            root, spec, encoder_key(spec, digest), sample_hz=self.recipe.sample_hz, extras=extras
        )
        mine = self.cases[accelerator.process_index :: accelerator.num_processes]
        if missing := [case for case in mine if not cache.folder(case).exists()]:
            runner = self.backend.encoder(lambda: build_encoder(spec, to_arrays(self.encoder)), spec, digest)
            for case in missing:
                cache.fill(case, runner)
        accelerator.wait_for_everyone()
        return [cache.load(case) for case in self.cases]

    def _prepare(self, *, pictures: bool) -> None:
        features = self._encode(pictures=pictures)
        # History is never sampled finer than the data's coarse frame spacing, which would give that spacing away.
        spacing_s = np.percentile(np.concatenate([[0], *(np.diff(case.times) for case in features)]), 80)
        if spacing_s > 1.2 * self.spec.stride_s:
            self.spec = self.spec.model_copy(
                update={"stride_s": min(round(float(spacing_s), 2), _WIDEST_STRIDE_S)}
            )
        train = [features[index] for index in self.train]
        self.statistics = {"feature_mean": statistics.sample_features(train).mean(0)}
        if self.boxed and (region := statistics.fit_region(train)) is not None:
            self.statistics["region"] = region
        rows = self.scratch / f"rows-{self.accelerator.process_index}"
        self.corpus = Corpus(features, self.spec, self.ontology, self.statistics, rows)

    def _fit(self, cases: list[int], name: str) -> Heads:
        corpus, sampler = self.corpus, Sampler(self.corpus, cases)
        torch.manual_seed(self.job.seed)
        heads = Heads(self.spec, self.ontology, corpus.width)
        if self.job.source:
            inherit_weights(heads, self.ontology, self.job.source)
        frames = corpus.frames_of(cases)
        sample = torch.from_numpy(
            corpus.rows[
                np.resize(
                    frames[:: 1 + len(frames) // statistics.SAMPLE],
                    max(2, min(len(frames), statistics.SAMPLE)),
                )
            ]
        )
        heads.features.fit(sample[:, : corpus.width])
        heads.colours.fit(sample[:, corpus.width :])
        encoder = self.encoder if self.end_to_end else None
        optimise(
            Objective(heads, encoder, corpus, sampler, self.recipe, self.preset.encoder),
            self.recipe,
            self.accelerator,
            frames=sampler.frames,
            seed=self.job.seed,
            checkpoint=self.scratch / f"{name}.pt",
            curves=self.folder / name,
        )
        return heads

    def _manifest(self) -> Manifest:
        job, corpus = self.job, self.corpus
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
            encoder_sha256=self.encoder.digest(),
            features=corpus.width,
            heads=self.spec,
            filter=self.preset.filter,
            blocking=blocking,
            gated=bool(self.spec.hierarchy and self.spec.hierarchy.gate and {0, 1} <= set(targets["gate"])),
            ontology=self.ontology,
        )

    def _finish(self, final: Heads, held_out: Sequence[tuple[Heads, Sequence[int]]]) -> Bundle:
        corpus, manifest, trials = self.corpus, self._manifest(), list[HeldOutCase]()
        for heads, fold in held_out:
            statistics.fit_probes(heads, corpus, self._without(fold), self.recipe.probe_shrinkage)
            dynamics = statistics.fit_dynamics(corpus, self._without(fold), manifest)
            trials += [HeldOutCase(heads, corpus, case, manifest, dynamics) for case in fold]
        shares = {name: choose_share(trials, name, self.recipe.probe_shares) for name in final.probes}
        answers = HeldOutAnswers()
        for trial in trials:
            trial.answer(shares, answers)
        statistics.fit_probes(final, corpus, self.train, self.recipe.probe_shrinkage)
        final.set_shares(shares)
        threshold = statistics.domain_threshold(corpus.cases, self.domain_folds)
        fitted: dict[str, object] = {
            "calibration": answers.calibration(),
            "scores": answers.scores(),
            "domain_threshold": threshold,
        }
        fitted["training"] = manifest.training.model_copy(update={"probe_shares": shares})
        source = self.job.source
        embed = self.job.embed_encoder or self.end_to_end or (source and "encoder" in source.manifest.sha256)
        parts = {
            "heads": to_arrays(final),
            "statistics": self.statistics
            | statistics.fit_dynamics(corpus, self.train, manifest)
            | statistics.fit_domain(corpus.cases),
            "encoder": to_arrays(self.encoder) if embed else None,
        }
        return save_bundle(self.job.out, manifest.model_copy(update=fitted), parts)
