"""`surgwf train`: from a data set to a bundle."""

import functools
import hashlib
import logging
import shutil
from collections.abc import Sequence
from statistics import fmean

import numpy as np
import torch
from safetensors.numpy import load_file, save_file

from surgwf_ros.bundles.bundle import Bundle, save_bundle
from surgwf_ros.bundles.manifest import Manifest
from surgwf_ros.bundles.modules import build_encoder, load_weights, to_arrays
from surgwf_ros.errors import InputError
from surgwf_ros.networks.heads import Heads
from surgwf_ros.resources import cache_dir
from surgwf_ros.runtimes.backends import Backend, encoder_key
from surgwf_ros.training import statistics
from surgwf_ros.training.adaptation import FeatureSources, fit_codebooks
from surgwf_ros.training.caching import bounded, fill_here, fill_on_cluster
from surgwf_ros.training.choices import choose_parts
from surgwf_ros.training.confidence import HeldOutAnswers
from surgwf_ros.training.corpus import Corpus, Sampler
from surgwf_ros.training.darkening import fit_darkening
from surgwf_ros.training.domain_checks import fit_domain_checks
from surgwf_ros.training.features import CaseFeatures, FeatureCache
from surgwf_ros.training.findings import describe_findings
from surgwf_ros.training.forecast import learn_forecast
from surgwf_ros.training.held_out import HeldOutCase, Trial
from surgwf_ros.training.learning_curve import learning_curve
from surgwf_ros.training.logbook import logging_to, progress, record
from surgwf_ros.training.loop import Fit, make_accelerator, optimise
from surgwf_ros.training.objective import Objective
from surgwf_ros.training.plan import Job, Plan
from surgwf_ros.training.presence import fit_presence
from surgwf_ros.training.probes import fit_probes
from surgwf_ros.training.transfer import inherit_weights
from surgwf_ros.training.tuning import tune_encoder
from surgwf_ros.training.tuning_frames import read_labelled_frames
from surgwf_ros.training.usable import keep_usable, learn_palette

log = logging.getLogger(__name__)


class Training:
    """One run. Its log, its curves and, until it succeeds, its checkpoints lie in OUT.run."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.plan = Plan(job)
        self.forecast = learn_forecast(
            job.dataset, self.plan.ontology
        )  # Now, since its labels may be refused.
        cuda = job.backend.is_cuda
        self.accelerator = make_accelerator(self.plan.recipe, job.backend.device)
        self.backend = Backend(str(self.accelerator.device)) if cuda else job.backend
        if job.cluster and (self.plan.end_to_end or self.accelerator.num_processes > 1):
            raise InputError(
                "--cluster encodes for one process in heads mode; use torchrun alone for the rest"
            )
        encoder_weights = job.source.weights("encoder") if job.source else None
        self.encoder = build_encoder(self.plan.preset.encoder, encoder_weights)
        self.sources = FeatureSources(self.encoder, self.plan.adaptation_folds(), self.plan.train_cases)
        out = job.out.absolute()
        self.folder = out.with_name(f"{out.name}.run")
        self.scratch = self.folder / "scratch" / self._fingerprint()
        self.scratch.mkdir(parents=True, exist_ok=True)
        self.scratch.parent.chmod(0o700)  # End to end, it holds pictures of patients.
        self.frames_folder = self.scratch.parent / "frames"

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
        process = self.accelerator.process_index
        log_path = self.folder / (f"training-{process}.log" if process else "training.log")
        with logging_to(log_path), bounded(cache_dir("features"), self.job.cache_gb):
            self._remove_frames()  # Those of a run that was killed.
            self.accelerator.wait_for_everyone()
            try:
                return self._run()
            finally:
                self._remove_frames()

    def _remove_frames(self) -> None:
        if self.accelerator.is_main_process:
            shutil.rmtree(self.frames_folder, ignore_errors=True)

    def _run(self) -> Bundle | None:
        plan = self.plan
        self._adapt_encoder()
        self._prepare(pictures=plan.end_to_end)
        final, trials = self._train_networks()
        if plan.end_to_end:  # The encoder has changed, and so have the features.
            self._prepare(pictures=False)
        bundle = None
        if self.accelerator.is_main_process:
            bundle = self._finish(final, trials)
            for line in describe_findings(bundle.manifest):
                record.info("%s", line)
            shutil.rmtree(self.scratch.parent)
        self.accelerator.wait_for_everyone()
        self.accelerator.end_training()
        return bundle

    def _adapt_encoder(self) -> None:
        """Tune it and fit its codebooks once, so that every process and a resumed run have exactly the same."""
        plan = self.plan
        spec = plan.preset.encoder
        if self.job.source or not (spec.has_tuned or spec.has_centres):
            return
        path = self.scratch / "encoder.safetensors"
        if self.accelerator.is_main_process and not path.exists():
            if spec.has_tuned:
                frames = read_labelled_frames(plan.train_cases, plan.ontology, spec, plan.recipe.sample_hz)
                device = self.accelerator.device
                tune_encoder(self.encoder, frames, plan.recipe.tuning, device=device, seed=self.job.seed)
            if spec.has_centres:
                fit_codebooks(self.encoder, plan.adaptation_folds())
            staged = path.with_suffix(".partial")
            save_file(to_arrays(self.encoder), staged)
            staged.rename(path)
        self.accelerator.wait_for_everyone()
        load_weights(self.encoder, load_file(path))

    def _encode(self, *, pictures: bool) -> list[CaseFeatures]:
        plan = self.plan
        accelerator = self.accelerator
        spec = plan.preset.encoder
        digest = self.encoder.digest()
        # Patients' pictures, and the features of an encoder that only this run has, go when it ends.
        root = self.frames_folder if plan.end_to_end else cache_dir("features")
        extras: tuple[str, ...] = ()
        if plan.has_boxes:
            extras += ("cells", "thumbnail")
        if pictures:
            extras += ("picture",)
        unnamed = ("picture",) if pictures and accelerator.num_processes == 1 else ()
        key = encoder_key(spec, digest)
        cache = FeatureCache(root, key, sample_hz=plan.recipe.sample_hz, extras=extras, unnamed=unnamed)
        own_cases = plan.cases[accelerator.process_index :: accelerator.num_processes]
        if cluster := self.job.cluster:
            device = "auto" if self.job.backend.automatic else self.job.backend.device
            fill_on_cluster(
                cache, own_cases, self.encoder, device=device, cluster=cluster, scratch=self.scratch
            )
        else:
            fill_here(cache, own_cases, self.encoder, self.backend)
        accelerator.wait_for_everyone()
        return [cache.load(case) for case in plan.cases]

    def _prepare(self, *, pictures: bool) -> None:
        plan = self.plan
        features = self._encode(pictures=pictures)
        palette = learn_palette(features)
        if palette.names:
            log.info("views that are mostly %s count as usable, beside red ones", " or ".join(palette.names))
        for case in features:
            keep_usable(case, palette)
        plan.fit_stride(features)
        train = [features[index] for index in plan.train]
        self.statistics = {
            "feature_mean": statistics.sample_features(train).mean(0),
            "palette": palette.frame_shares,
        }
        if plan.has_boxes and (region := statistics.fit_region(train)) is not None:
            self.statistics["region"] = region
        rows = self.scratch / f"rows-{self.accelerator.process_index}"
        self.corpus = Corpus(features, plan.spec, plan.ontology, self.statistics, rows)
        # Adapted features would make every new case look further off than any held-out one.
        unadapted = self.sources.independent_of(plan.cases)
        self._domain_checks = functools.cache(
            functools.partial(fit_domain_checks, features, plan.domain_folds, unadapted)
        )

    @property
    def _final_waits(self) -> bool:
        """Whether the final networks wait for the trials, which may show that the probes are enough."""
        return bool(self.plan.trial_folds) and self.accelerator.num_processes == 1

    def _train_networks(self) -> tuple[Heads, list[Trial]]:
        """Train the final heads, and those that are tried on each fold."""
        plan = self.plan
        final = self._new_heads(plan.train)
        fits = [] if self._final_waits else self._fits(final, plan.train, "final")
        trials = []
        for number, fold in enumerate(plan.trial_folds, start=1):
            train = plan.train_without(fold)
            heads = self._new_heads(train)
            trials.append(Trial(heads, train, fold))
            fits += self._fits(heads, train, f"fold-{number}")
        spare_work = None if plan.end_to_end else self._domain_checks  # End to end, the features will change.
        optimise(fits, plan.recipe, self.accelerator, seed=self.job.seed, spare_work=spare_work)
        return final, trials or [Trial(final, plan.train, plan.validation)]

    def _new_heads(self, cases: list[int]) -> Heads:
        plan = self.plan
        torch.manual_seed(self.job.seed)
        heads = Heads(plan.spec, plan.ontology, self.corpus.width)
        if self.job.source:
            inherit_weights(heads, plan.ontology, self.job.source)
        self._fit_input_scaling(heads, cases)
        return heads.eval()

    def _fits(self, heads: Heads, cases: list[int], name: str) -> list[Fit]:
        """Give each network a fit of its own, unless they share an encoder that is trained."""
        plan = self.plan
        networks = [network for network in ("pmnet", "hierarchy") if getattr(heads, network)]
        groups = {name: networks}
        if len(networks) > 1 and not plan.end_to_end:
            groups = {f"{name}-{network}": [network] for network in networks}
        sampler = Sampler(self.corpus, cases)
        encoder = self.encoder if plan.end_to_end else None
        return [
            Fit(
                Objective(heads, group, encoder, self.corpus, sampler, plan.recipe, plan.preset.encoder),
                frames=sampler.frames,
                checkpoint=self.scratch / f"{fit_name}.pt",
                curves=self.folder / fit_name,
            )
            for fit_name, group in groups.items()
        ]

    def _fit_input_scaling(self, heads: Heads, cases: Sequence[int]) -> None:
        corpus = self.corpus
        frames = corpus.frames_of(cases)
        count = max(2, min(len(frames), statistics.MAX_SAMPLES))  # A deviation needs two samples.
        spaced = frames[np.linspace(0, len(frames) - 1, count).round().astype(int)]
        sample = torch.from_numpy(corpus.rows[spaced])
        heads.features.fit(sample[:, : corpus.width])
        held_out = (case for index, case in enumerate(self.plan.cases) if index not in cases)
        heads.features.scale *= torch.from_numpy(self.sources.independent_of(held_out))
        heads.colours.fit(sample[:, corpus.width :])

    def _run_trials(self, trials: Sequence[Trial], manifest: Manifest) -> list[HeldOutCase]:
        cases = []
        for heads, train, held_out in trials:
            fit_probes(heads, self.corpus, train, held_out, self.plan.recipe, self.sources)
            dynamics = statistics.fit_dynamics(self.corpus, train, manifest)
            cases += [HeldOutCase(heads, self.corpus, case, manifest, dynamics) for case in held_out]
        return cases

    def _finish(self, final: Heads, trials: Sequence[Trial]) -> Bundle:
        """Fit all that needs held-out cases, and save the bundle."""
        plan = self.plan
        corpus = self.corpus
        progress.info("trying the model on held-out cases")
        manifest = plan.manifest(corpus, self.encoder.digest())
        held_out = self._run_trials(trials, manifest)
        manifest = choose_parts(held_out, manifest, plan.recipe)
        shares = manifest.training.probe_shares
        uses_networks = manifest.blocking or manifest.gated or min(shares.values()) < 1
        if self._final_waits and uses_networks:
            optimise(
                self._fits(final, plan.train, "final"), plan.recipe, self.accelerator, seed=self.job.seed
            )
        answers = HeldOutAnswers()
        for case in held_out:
            case.answer(shares, manifest, answers)
        fit_probes(final, corpus, plan.train, plan.validation, plan.recipe, self.sources)
        final.set_shares(shares)
        presence = fit_presence(corpus.cases, plan.recipe.folds, self.sources)
        domain = self._domain_checks()
        findings = {
            "held_out": answers.scores_by_case(),
            "fold_sizes": tuple(len(trial.train) for trial in trials if trial.heads is not final),
            "learning_curve": learning_curve(trials, corpus, manifest, plan.recipe, self.sources),
        }
        fitted = {
            "calibration": answers.calibration(len(plan.train) / fmean(len(trial.train) for trial in trials)),
            "scores": answers.scores(),
            "domain_threshold": domain.frame_threshold,
            "in_view": presence.names,
            "training": manifest.training.model_copy(update=findings),
        }
        if "region" in self.statistics:
            fitted["darkening"] = fit_darkening(corpus.cases, manifest, self.statistics["region"])
        dynamics = statistics.fit_dynamics(corpus, plan.train, manifest)
        parts = {
            "heads": to_arrays(final),
            "statistics": self.statistics
            | dynamics
            | domain.statistics
            | presence.statistics
            | dict(self.forecast),
            "encoder": to_arrays(self.encoder) if self._embeds_encoder() else None,
        }
        return save_bundle(self.job.out, manifest.model_copy(update=fitted), parts)

    def _embeds_encoder(self) -> bool:
        source = self.job.source
        source_embeds = source is not None and "encoder" in source.manifest.sha256
        spec = self.plan.preset.encoder
        unpublished = spec.reads_a_file or spec.has_centres or spec.has_tuned
        return self.job.embed_encoder or self.plan.end_to_end or source_embeds or unpublished
