"""The commands that make data sets and bundles."""

from argparse import Namespace

from surgwf_ros.bundles.bundle import Bundle, check_target, load_bundle
from surgwf_ros.cli.options import settings
from surgwf_ros.errors import InputError
from surgwf_ros.process import importing
from surgwf_ros.training.findings import describe_findings

# These bounds catch typing errors before they fill a disk.
_MAX_CASES = 1000
_MIN_FPS = 0.1
_MAX_FPS = 120

_LONGEST_PROCEDURE = 40


def _announce(bundle: Bundle) -> None:
    manifest = bundle.manifest
    print(f"Wrote {bundle.folder}")
    for line in describe_findings(manifest):
        print(line)
    if manifest.ontology.clamp and not manifest.blocking:
        print("It gives no blocking verdict, because its training cases lack either good or failed clamps.")
    if not (manifest.training.procedure or manifest.training.simulated):
        print("Displays cannot say which procedure it knows. Name that with `surgwf train --procedure`.")
    if not bundle.validated:
        print("It is unvalidated: run `surgwf calibrate` on your own cases.")


def simulate(arguments: Namespace) -> None:
    from surgwf_ros.data.simulator.export import write_dataset

    out = arguments.out
    existing = [*out.glob("dataset.yaml"), *out.glob(f"sim-{arguments.seed}-*")]
    if existing and not arguments.overwrite:
        raise InputError(f"{out} holds cases already; pass --overwrite or choose another --out")
    if not (1 <= arguments.cases <= _MAX_CASES and _MIN_FPS <= arguments.fps <= _MAX_FPS):
        raise InputError(f"--cases must be 1 to {_MAX_CASES}, and --fps {_MIN_FPS} to {_MAX_FPS}")
    out.mkdir(parents=True, exist_ok=True)
    print(f"Wrote {write_dataset(out, seed=arguments.seed, cases=arguments.cases, fps=arguments.fps)}")


def train(arguments: Namespace) -> None:
    from surgwf_ros.data.loading import load_dataset
    from surgwf_ros.runtimes.backends import Backend
    from surgwf_ros.training.presets import load_preset

    check_target(arguments.out, overwrite=arguments.overwrite)
    if len(arguments.procedure) > _LONGEST_PROCEDURE:
        raise InputError(
            f"--procedure may have {_LONGEST_PROCEDURE} characters, so that displays can show it"
        )
    overrides = [f"recipe.mode={arguments.mode}"] if arguments.mode else []
    if arguments.steps is not None:
        overrides += [f"recipe.min_steps={arguments.steps}", f"recipe.max_steps={arguments.steps}"]
    preset = load_preset(arguments.preset, overrides + arguments.set)
    dataset = load_dataset(arguments.dataset, allow_drafts=arguments.allow_drafts)
    for case in dataset.split("train", "val"):
        _ = case.labels  # Bad labels are refused before the slow import below.
    for unrecorded in dataset.unrecorded:
        _ = unrecorded.labels
    source = load_bundle(arguments.source) if arguments.source else None

    with importing():
        from surgwf_ros.training.plan import Job
        from surgwf_ros.training.train import Training

    backend = Backend.choose(arguments.device, offline=True)
    job = Job(
        dataset=dataset,
        preset=preset,
        out=arguments.out,
        backend=backend,
        preset_name=arguments.preset,
        seed=arguments.seed,
        source=source,
        embed_encoder=arguments.embed_encoder,
        procedure=arguments.procedure,
        cluster=arguments.cluster,
        cache_gb=arguments.cache_gb,
    )
    if bundle := Training(job).run():
        _announce(bundle)


def import_pmnet(arguments: Namespace) -> None:
    check_target(arguments.out, overwrite=arguments.overwrite)
    from surgwf_ros.training.import_pmnet import import_pmnet as convert

    _announce(convert(arguments.checkpoint, arguments.out))


def calibrate(arguments: Namespace) -> None:
    check_target(arguments.out, overwrite=arguments.overwrite)
    from surgwf_ros.data.loading import load_dataset
    from surgwf_ros.inference.pipeline import Options
    from surgwf_ros.training import calibrate as calibration

    dataset = load_dataset(arguments.dataset, allow_drafts=arguments.allow_drafts)
    options = settings(Options, arguments)
    _announce(calibration.calibrate(dataset, options, arguments.out))


def fit_forecast(arguments: Namespace) -> None:
    check_target(arguments.out, overwrite=arguments.overwrite)
    from surgwf_ros.data.loading import load_dataset
    from surgwf_ros.training.forecast import replace_forecast

    bundle = replace_forecast(
        load_dataset(arguments.dataset, allow_drafts=arguments.allow_drafts),
        load_bundle(arguments.model),
        arguments.out,
    )
    print(f"Wrote {bundle.folder}")
