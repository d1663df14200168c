"""`surgwf train`: from a data set to a bundle."""

import hashlib
import shutil
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from surgwf_ros.bundles.bundle import Bundle, save_bundle
from surgwf_ros.bundles.manifest import Manifest
from surgwf_ros.bundles.modules import build_encoder, to_arrays
from surgwf_ros.networks.heads import Heads
from surgwf_ros.resources import cache_dir
from surgwf_ros.runtimes.backends import Backend, encoder_key
from surgwf_ros.training import statistics
from surgwf_ros.training.compiling import compile_checked
from surgwf_ros.training.confidence import HeldOutAnswers
from surgwf_ros.training.corpus import Corpus, Sampler
from surgwf_ros.training.darkening import fit_darkening
from surgwf_ros.training.features import CaseFeatures, FeatureCache
from surgwf_ros.training.forecast import learn_forecast
from surgwf_ros.training.held_out import HeldOutCase, choose_share
from surgwf_ros.training.loop import make_accelerator, optimise
from surgwf_ros.training.objective import Objective
from surgwf_ros.training.plan import Job, Plan
from surgwf_ros.training.probes import fit_probes
from surgwf_ros.training.transfer import inherit_weights


class _Trial(NamedTuple):
    """Trained heads, and the cases that were kept from them."""

    heads: Heads
    held_out: Sequence[int]


class Training:
    """One run. Its curves and, until it succeeds, its checkpoints lie in OUT.run."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.plan = Plan(job)
        self.forecast = learn_forecast(
            job.dataset, self.plan.ontology
        )  # Now, since its labels may be refused.
        cuda = job.backend.is_cuda
        self.accelerator = make_accelerator(self.plan.recipe, job.backend.device)
        self.backend = Backend(str(self.accelerator.device)) if cuda else job.backend
        encoder_weights = job.source.weights("encoder") if job.source else None
        self.encoder = build_encoder(self.plan.preset.encoder, encoder_weights)
        out = job.out.absolute()
        self.folder = out.with_name(f"{out.name}.run")
        self.scratch = self.folder / "scratch" / self._fingerprint()
        self.scratch.mkdir(parents=True, exist_ok=True)

    def _fingerprint(self) -> str:
        """Hash all that shapes the weights, so that a run resumes only from its own checkpoints."""
        plan = self.plan
        inputs = [(case.fingerprint, case.split, case.entry, case.labels) for case in plan.cases]
        preset = plan.preset.model_dump(by_alias=True, exclude={"recipe": {"checkpoint_every_s"}})
        source_id = self.job.source.id if self.job.source else None
        identity = repr((inputs, preset, plan.ontology.model_dump(), self.job.seed, source_id))
        return hashlib.sha256(identity.encode()).hexdigest()[:16]

    def run(self) -> Bundle | None:
        """Return the bundle, on the main process."""
        plan = self.plan
        self._prepare(pictures=plan.end_to_end)
        final = self._fit(plan.train, "final")
        trials = []
        for number, fold in enumerate(plan.trial_folds, start=1):
            heads = self._fit(plan.train_without(fold), f"fold-{number}")
            trials.append(_Trial(heads, fold))
        if not trials:
            trials.append(_Trial(final, plan.validation))
        if plan.end_to_end:  # The encoder has changed, and so have the features.
            self._prepare(pictures=False)
        bundle = None
        if self.accelerator.is_main_process:
            bundle = self._finish(final, trials)
            shutil.rmtree(self.scratch.parent)
        self.accelerator.wait_for_everyone()
        self.accelerator.end_training()
        return bundle

    def _encode(self, *, pictures: bool) -> list[CaseFeatures]:
        plan = self.plan
        accelerator = self.accelerator
        spec = plan.preset.encoder
        digest = self.encoder.digest()
        # Patients' pictures, and the features of an encoder that only this run has, go when it ends.
        root = self.scratch if plan.end_to_end else cache_dir("features")
        extras: tuple[str, ...] = ()
        if plan.has_boxes:
            extras += ("cells", "thumbnail")
        if pictures:
            extras += ("picture",)
        cache = FeatureCache(root, encoder_key(spec, digest), sample_hz=plan.recipe.sample_hz, extras=extras)
        own_cases = plan.cases[accelerator.process_index :: accelerator.num_processes]
        if missing := [case for case in own_cases if not cache.folder(case).exists()]:
            encoder = compile_checked(self.backend, self.encoder)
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
        if plan.has_boxes and (region := statistics.fit_region(train)) is not None:
            self.statistics["region"] = region
        rows = self.scratch / f"rows-{self.accelerator.process_index}"
        self.corpus = Corpus(features, plan.spec, plan.ontology, self.statistics, rows)

    def _fit(self, cases: list[int], name: str) -> Heads:
        plan = self.plan
        corpus = self.corpus
        sampler = Sampler(corpus, cases)
        torch.manual_seed(self.job.seed)
        heads = Heads(plan.spec, plan.ontology, corpus.width)
        if self.job.source:
            inherit_weights(heads, plan.ontology, self.job.source)
        self._fit_input_scaling(heads, cases)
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

    def _fit_input_scaling(self, heads: Heads, cases: Sequence[int]) -> None:
        corpus = self.corpus
        frames = corpus.frames_of(cases)
        count = max(2, min(len(frames), statistics.MAX_SAMPLES))  # A deviation needs two samples.
        spaced = frames[np.linspace(0, len(frames) - 1, count).round().astype(int)]
        sample = torch.from_numpy(corpus.rows[spaced])
        heads.features.fit(sample[:, : corpus.width])
        heads.colours.fit(sample[:, corpus.width :])

    def _run_trials(self, trials: Sequence[_Trial], manifest: Manifest) -> list[HeldOutCase]:
        cases = []
        for heads, held_out in trials:
            train = self.plan.train_without(held_out)
            fit_probes(heads, self.corpus, train, self.plan.recipe.probe_shrinkage)
            dynamics = statistics.fit_dynamics(self.corpus, train, manifest)
            cases += [HeldOutCase(heads, self.corpus, case, manifest, dynamics) for case in held_out]
        return cases

    def _finish(self, final: Heads, trials: Sequence[_Trial]) -> Bundle:
        """Fit all that needs held-out cases, and save the bundle."""
        plan = self.plan
        corpus = self.corpus
        manifest = plan.manifest(corpus, self.encoder.digest())
        held_out = self._run_trials(trials, manifest)
        shares = {name: choose_share(held_out, name, plan.recipe.probe_shares) for name in final.probes}
        answers = HeldOutAnswers()
        for case in held_out:
            case.answer(shares, answers)
        fit_probes(final, corpus, plan.train, plan.recipe.probe_shrinkage)
        final.set_shares(shares)
        fitted = {
            "calibration": answers.calibration(),
            "scores": answers.scores(),
            "domain_threshold": statistics.domain_threshold(corpus.cases, plan.domain_folds),
            "training": manifest.training.model_copy(update={"probe_shares": shares}),
        }
        if "region" in self.statistics:
            fitted["darkening"] = fit_darkening(corpus.cases, manifest, self.statistics["region"])
        dynamics = statistics.fit_dynamics(corpus, plan.train, manifest)
        domain = statistics.fit_domain(corpus.cases)
        parts = {
            "heads": to_arrays(final),
            "statistics": self.statistics | dynamics | domain | dict(self.forecast),
            "encoder": to_arrays(self.encoder) if self._embeds_encoder() else None,
        }
        return save_bundle(self.job.out, manifest.model_copy(update=fitted), parts)

    def _embeds_encoder(self) -> bool:
        source = self.job.source
        source_embeds = source is not None and "encoder" in source.manifest.sha256
        from_file = bool(self.plan.preset.encoder.weights)
        return self.job.embed_encoder or self.plan.end_to_end or source_embeds or from_file
