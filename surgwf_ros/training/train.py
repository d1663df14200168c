"""`surgwf train`: from a data set to a bundle."""

import hashlib
import shutil
from collections.abc import Sequence

import numpy as np
import torch

from surgwf_ros.bundles.bundle import Bundle, save_bundle
from surgwf_ros.bundles.modules import build_encoder, to_arrays
from surgwf_ros.networks.heads import Heads
from surgwf_ros.resources import cache_dir
from surgwf_ros.runtimes.backends import Backend, encoder_key
from surgwf_ros.training import statistics
from surgwf_ros.training.confidence import HeldOutAnswers
from surgwf_ros.training.corpus import Corpus, Sampler
from surgwf_ros.training.features import CaseFeatures, FeatureCache
from surgwf_ros.training.held_out import HeldOutCase, choose_share
from surgwf_ros.training.loop import make_accelerator, optimise
from surgwf_ros.training.objective import Objective
from surgwf_ros.training.plan import Job, Plan
from surgwf_ros.training.transfer import inherit_weights


class Training:
    """One run. Its curves and, until it succeeds, its checkpoints lie in OUT.run."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.plan = plan = Plan(job)
        cuda = job.backend.device.startswith("cuda")
        self.accelerator = make_accelerator(plan.recipe, cuda=cuda)
        self.backend = Backend(str(self.accelerator.device)) if cuda else job.backend
        self.encoder = build_encoder(
            plan.preset.encoder, job.source.weights("encoder") if job.source else None
        )
        self.folder = job.out.absolute().with_name(job.out.absolute().name + ".run")
        inputs = [(case.fingerprint, case.split, case.entry, case.labels) for case in plan.cases]
        recipe = plan.preset.model_dump(by_alias=True, exclude={"recipe": {"checkpoint_every_s"}})
        identity = repr((inputs, recipe, plan.ontology.model_dump(), job.seed, job.source and job.source.id))
        self.scratch = self.folder / "scratch" / hashlib.sha256(identity.encode()).hexdigest()[:16]
        self.scratch.mkdir(parents=True, exist_ok=True)

    def run(self) -> Bundle | None:
        """Return the bundle, on the main process."""
        plan = self.plan
        self._prepare(pictures=plan.end_to_end)
        final = self._fit(plan.train, "final")
        fitted = [
            (self._fit(plan.without(fold), f"fold-{n}"), fold)
            for n, fold in enumerate(plan.trial_folds, start=1)
        ]
        if plan.end_to_end:
            self._prepare(pictures=False)
        bundle = None
        if self.accelerator.is_main_process:
            bundle = self._finish(final, fitted or [(final, plan.validation)])
            shutil.rmtree(self.scratch.parent)
        self.accelerator.wait_for_everyone()
        self.accelerator.end_training()
        return bundle

    def _encode(self, *, pictures: bool) -> list[CaseFeatures]:
        plan = self.plan
        spec, digest, accelerator = plan.preset.encoder, self.encoder.digest(), self.accelerator
        # Patients' pictures, and the features of an encoder that only this run has, go when it ends.
        root = self.scratch if plan.end_to_end else cache_dir("features")
        extras = ("cells",) * plan.boxed + ("picture",) * pictures
        cache = FeatureCache(root, encoder_key(spec, digest), sample_hz=plan.recipe.sample_hz, extras=extras)
        mine = plan.cases[accelerator.process_index :: accelerator.num_processes]
        if missing := [case for case in mine if not cache.folder(case).exists()]:
            encoder = self.backend.encoder(lambda: build_encoder(spec, to_arrays(self.encoder)), spec, digest)
            for case in missing:
                cache.fill(case, encoder)
        accelerator.wait_for_everyone()
        return [cache.load(case) for case in plan.cases]

    def _prepare(self, *, pictures: bool) -> None:
        plan = self.plan
        features = self._encode(pictures=pictures)
        plan.fit_stride(features)
        train = [features[index] for index in plan.train]
        self.statistics = {"feature_mean": statistics.sample_features(train).mean(0)}
        if plan.boxed and (region := statistics.fit_region(train)) is not None:
            self.statistics["region"] = region
        rows = self.scratch / f"rows-{self.accelerator.process_index}"
        self.corpus = Corpus(features, plan.spec, plan.ontology, self.statistics, rows)

    def _fit(self, cases: list[int], name: str) -> Heads:
        plan = self.plan
        corpus, sampler = self.corpus, Sampler(self.corpus, cases)
        torch.manual_seed(self.job.seed)
        heads = Heads(plan.spec, plan.ontology, corpus.width)
        if self.job.source:
            inherit_weights(heads, plan.ontology, self.job.source)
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
        encoder = self.encoder if plan.end_to_end else None
        optimise(
            Objective(heads, encoder, corpus, sampler, plan.recipe, plan.preset.encoder),
            plan.recipe,
            self.accelerator,
            frames=sampler.frames,
            seed=self.job.seed,
            checkpoint=self.scratch / f"{name}.pt",
            curves=self.folder / name,
        )
        return heads

    def _finish(self, final: Heads, held_out: Sequence[tuple[Heads, Sequence[int]]]) -> Bundle:
        plan = self.plan
        corpus, manifest, trials = (
            self.corpus,
            plan.manifest(self.corpus, self.encoder.digest()),
            list[HeldOutCase](),
        )
        for heads, fold in held_out:
            statistics.fit_probes(heads, corpus, plan.without(fold), plan.recipe.probe_shrinkage)
            dynamics = statistics.fit_dynamics(corpus, plan.without(fold), manifest)
            trials += [HeldOutCase(heads, corpus, case, manifest, dynamics) for case in fold]
        shares = {name: choose_share(trials, name, plan.recipe.probe_shares) for name in final.probes}
        answers = HeldOutAnswers()
        for trial in trials:
            trial.answer(shares, answers)
        statistics.fit_probes(final, corpus, plan.train, plan.recipe.probe_shrinkage)
        final.set_shares(shares)
        threshold = statistics.domain_threshold(corpus.cases, plan.domain_folds)
        fitted: dict[str, object] = {
            "calibration": answers.calibration(),
            "scores": answers.scores(),
            "domain_threshold": threshold,
        }
        fitted["training"] = manifest.training.model_copy(update={"probe_shares": shares})
        source = self.job.source
        embed = self.job.embed_encoder or plan.end_to_end or (source and "encoder" in source.manifest.sha256)
        parts = {
            "heads": to_arrays(final),
            "statistics": self.statistics
            | statistics.fit_dynamics(corpus, plan.train, manifest)
            | statistics.fit_domain(corpus.cases),
            "encoder": to_arrays(self.encoder) if embed else None,
        }
        return save_bundle(self.job.out, manifest.model_copy(update=fitted), parts)
