"""`surgwf calibrate`: fit a bundle's domain check and confidences on a lab's own cases."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from surgwf_ros.data.dataset import Dataset
from surgwf_ros.errors import InputError
from surgwf_ros.evaluation.evaluate import check_cases
from surgwf_ros.frames.decode import FrameError
from surgwf_ros.inference.backends import encoder_key
from surgwf_ros.inference.bundle import Bundle, save_bundle
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.resources import cache_dir
from surgwf_ros.training import statistics
from surgwf_ros.training.confidence import HeldOutAnswers
from surgwf_ros.training.features import CaseFeatures, FeatureCache
from surgwf_ros.training.splits import make_folds, seen
from surgwf_ros.training.targets import frame_targets


def calibrate(dataset: Dataset, options: Options, out: Path) -> Bundle:
    """Use the train and val cases that the bundle was not trained on."""
    pipeline = Pipeline(options)
    if len(pipeline.bundles) > 1:
        raise InputError("calibrate takes one bundle")
    (bundle,) = pipeline.bundles
    manifest, weights = bundle.manifest, {part: bundle.weights(part) for part in ("heads", "encoder")}
    trained = {case.recording for case in manifest.training.cases if case.split == "train"}
    cases = [case for case in dataset.split("train", "val") if case.fingerprint not in trained]
    if len(cases) < 2:
        raise InputError(
            f"{dataset.path} needs two train or val cases that {bundle.folder.name} was not trained on"
        )
    check_cases(dataset, cases, pipeline, allow_seen=True)

    key = encoder_key(manifest.encoder, manifest.encoder_sha256)
    cache = FeatureCache(cache_dir("features"), manifest.encoder, key, sample_hz=options.rate_hz)
    encoder = pipeline.backend.bundle_encoder(bundle)
    for case in cases:
        if not cache.folder(case).exists():
            cache.fill(case, encoder)
    features = [cache.load(case) for case in cases]

    pipeline.bundles = [
        replace(bundle, manifest=manifest.model_copy(update={"calibration": {}, "domain_threshold": None}))
    ]
    pipeline.load()
    answers = HeldOutAnswers()
    for case_features in tqdm(features, desc="calibrating", unit="case", disable=None):
        _answer(pipeline, case_features, answers)
    cases_seen = dict.fromkeys([*manifest.training.cases, *(seen(case, "calibration") for case in cases)])
    fitted = {
        "calibration": manifest.calibration | answers.calibration(),
        "scores": answers.scores(),
        "domain_threshold": statistics.domain_threshold(features, make_folds(cases, 4)),
        "training": manifest.training.model_copy(update={"cases": tuple(cases_seen)}),
    }
    parts = weights | {"statistics": {**bundle.statistics, **statistics.fit_domain(features)}}
    return save_bundle(out, manifest.model_copy(update=fitted), parts)


def _answer(pipeline: Pipeline, features: CaseFeatures, answers: HeldOutAnswers) -> None:
    """Run the live pipeline, because an imported network's window depends on its own answers."""
    targets = frame_targets(features, pipeline.ontology)
    answers.next_case()
    pipeline.new_case(stereo=features.case.entry.stereo)
    for time_s, rgb in features.case.open().pictures(pipeline.options.rate_hz):
        if not isinstance(rgb, FrameError):
            observation = pipeline.recognise(rgb, time_s)
            frame = min(int(np.searchsorted(features.times, time_s)), len(features) - 1)
            ineffective = observation.evidence.ineffective if observation.evidence else None
            answers.add(
                observation.workflow, ineffective, {name: values[frame] for name, values in targets.items()}
            )
