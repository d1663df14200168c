"""`surgwf calibrate`: fit a bundle's domain check and confidences on a lab's own cases."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from surgwf_ros.bundles.bundle import Bundle, save_bundle
from surgwf_ros.data.dataset import Case, Dataset
from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.evaluate import check_cases
from surgwf_ros.inference.features import FrameFeatures
from surgwf_ros.inference.models import Models
from surgwf_ros.inference.options import Options
from surgwf_ros.resources import cache_dir
from surgwf_ros.training.confidence import HeldOutAnswers
from surgwf_ros.training.domain_checks import fit_domain_checks
from surgwf_ros.training.features import CaseFeatures, FeatureCache
from surgwf_ros.training.splits import make_folds, seen
from surgwf_ros.training.targets import frame_targets

_DOMAIN_FOLDS = 4  # As many as training uses by default.


def calibrate(dataset: Dataset, options: Options, out: Path) -> Bundle:
    """Use the train and val cases that the bundle was not trained on."""
    models = Models(options, offline=True)
    if len(models.bundles) > 1:
        raise InputError("calibrate takes one bundle")
    (bundle,) = models.bundles
    manifest = bundle.manifest
    weights = {part: bundle.weights(part) for part in ("heads", "encoder")}
    trained = {case.recording for case in manifest.training.cases if case.split == "train"}
    cases = [case for case in dataset.split("train", "val") if case.fingerprint not in trained]
    if len(cases) < 2:
        raise InputError(
            f"{dataset.path} needs two train or val cases that {bundle.folder.name} was not trained on"
        )
    check_cases(dataset, cases, models, allow_seen=True)

    uncalibrated = manifest.model_copy(update={"calibration": {}, "domain_threshold": None})
    models = Models(options, offline=True, bundles=[replace(bundle, manifest=uncalibrated)])
    answers = HeldOutAnswers()
    with tempfile.TemporaryDirectory(prefix=".", dir=cache_dir("features")) as scratch:
        cache = FeatureCache(Path(scratch), bundle.id, sample_hz=options.rate_hz)
        features = [_answer(models, case, cache, answers) for case in cases]
        folds = make_folds(cases, _DOMAIN_FOLDS)
        used = np.ones(manifest.features, bool)  # The encoder was adapted to none of these cases.
        domain = fit_domain_checks(features, folds, used)
    cases_seen = dict.fromkeys([*manifest.training.cases, *(seen(case, "calibration") for case in cases)])
    findings = {"cases": tuple(cases_seen), "held_out": answers.scores_by_case(), "fold_sizes": ()}
    fitted = {
        "calibration": manifest.calibration | answers.calibration(),
        "scores": answers.scores(),
        "domain_threshold": domain.frame_threshold,
        "training": manifest.training.model_copy(update=findings),
    }
    parts = weights | {"statistics": {**bundle.statistics, **domain.statistics}}
    return save_bundle(out, manifest.model_copy(update=fitted), parts)


def _answer(models: Models, case: Case, cache: FeatureCache, answers: HeldOutAnswers) -> CaseFeatures:
    """Run the live pipeline, because an imported network's window depends on its own answers."""
    observer = models.new_observer(case.entry.stereo)
    recognised = []

    def recognise(frame: FrameFeatures, time_s: float) -> None:
        observation = observer.recognise(frame, time_s)
        ineffective = observation.evidence.ineffective if observation.evidence else None
        recognised.append((observation.workflow, ineffective))

    cache.store(case, observer.extractor, recognise)
    features = cache.load(case)
    targets = frame_targets(features, models.ontology)
    answers.next_case(case.id)
    for frame, (workflow, ineffective) in enumerate(recognised):
        answers.add(workflow, ineffective, {name: values[frame] for name, values in targets.items()})
    return features
