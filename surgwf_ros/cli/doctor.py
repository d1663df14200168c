"""`surgwf doctor`: say in one run whether this machine can run the monitor."""

import os
import platform
import statistics
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from importlib import metadata
from typing import NamedTuple

import cv2
import numpy as np

from surgwf_ros.cli.options import settings
from surgwf_ros.data.simulator.camera import Camera
from surgwf_ros.data.simulator.script import demo_script
from surgwf_ros.errors import InputError
from surgwf_ros.inference.models import Models
from surgwf_ros.inference.options import Options
from surgwf_ros.inference.pipeline import Pipeline
from surgwf_ros.runtimes.agreement import MOST_ERROR, outputs_of, relative_error, trial_inputs
from surgwf_ros.runtimes.backends import Backend, encoder_examples, heads_examples

_PACKAGES = ("surgwf_ros", "numpy", "torch", "timm", "openvino", "av", "rclpy", "mamba-ssm")
_TIMED_FRAMES = 30
_CARRIED_SHARE = 0.9
_FAILED = 1


class Finding(NamedTuple):
    topic: str
    text: str
    passed: bool | None = None  # None for a plain fact.


def doctor(arguments: Namespace) -> None:
    verdicts = {None: "", True: "ok", False: "FAILED"}
    failed = False
    for finding in _findings(settings(Options, arguments)):
        print(f"{finding.topic:<12}{verdicts[finding.passed]:<8}{finding.text}", flush=True)
        failed |= finding.passed is False
    if failed:
        sys.exit(_FAILED)


def _findings(options: Options) -> Iterator[Finding]:
    yield Finding(
        "system", f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    )
    yield Finding("versions", ", ".join(f"{name} {_version(name)}" for name in _PACKAGES))
    try:
        models = Models(options)
        models.load()
    except InputError as error:
        yield Finding("model", str(error), passed=False)
    else:
        yield Finding("model", f"{models.id} on {models.backend}{_gpu_name(models.backend)}", passed=True)
        yield _agreement(models)
        yield _speed(options, models)
    yield from _dds()


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"


def _gpu_name(backend: Backend) -> str:
    if not backend.is_cuda:
        return ""
    import torch

    return f" ({torch.cuda.get_device_name(backend.device)})"


def _agreement(models: Models) -> Finding:
    backends = models.backend, Backend("torch")
    errors = []
    for bundle in models.bundles:
        encoders = [backend.bundle_encoder(bundle).runner for backend in backends]
        heads = [backend.bundle_heads(bundle) for backend in backends]
        examples = encoder_examples(bundle.manifest.encoder), heads_examples(bundle.manifest)
        for (fast, reference), inputs in zip((encoders, heads), map(trial_inputs, examples), strict=True):
            errors.append(relative_error(outputs_of(fast, inputs), outputs_of(reference, inputs)))
    text = f"the networks differ from fp32 PyTorch on the CPU by at most {max(errors):.3%}"
    return Finding("agreement", text, passed=max(errors) <= MOST_ERROR)


def _speed(options: Options, models: Models) -> Finding:
    """Time simulated frames with the domain check off, so that they cost what a familiar frame does."""
    unchecked = [
        replace(bundle, manifest=bundle.manifest.model_copy(update={"domain_threshold": None}))
        for bundle in models.bundles
    ]
    options = options.model_copy(update={"device": models.backend.device})
    pipeline = Pipeline(options, models=Models(options, bundles=unchecked)).load()
    camera = Camera(demo_script())
    times_s = []
    for number in range(_TIMED_FRAMES):
        frame: np.ndarray = cv2.resize(camera.render(number), (1920, 1080))
        started_s = time.perf_counter()
        pipeline.process(frame, number)
        times_s.append(time.perf_counter() - started_s)
    frame_s = statistics.median(times_s)
    text = f"{1000 * frame_s:.1f} ms for a 1080p frame; {options.rate_hz:g} Hz allows {1000 / options.rate_hz:.0f} ms"
    return Finding("speed", text, passed=frame_s < 1 / options.rate_hz)


def _dds() -> Iterator[Finding]:
    try:
        from surgwf_ros.nodes.dds_check import CAMERA_HZ, FRAMES, frames_received

        received = frames_received()
    except ModuleNotFoundError as error:
        yield Finding(
            "DDS", f"not tried, because {error.name} is not installed; only the offline commands will run"
        )
        return
    except InputError as error:
        yield Finding("DDS", str(error), passed=False)
        return
    for policy, count in received.items():
        text = f"{count} of {FRAMES} frames of 1080p at {CAMERA_HZ} Hz came from a {policy.replace('_', '-')} publisher"
        carried = count >= _CARRIED_SHARE * FRAMES
        if not carried:
            text += "; see 'Large frames over DDS' in docs/video.md"
        # Stock Fast DDS loses best-effort frames everywhere, and cameras are usually reliable.
        yield Finding("DDS", text, passed=carried if carried or policy == "reliable" else None)
