"""The commands that make data sets and bundles."""

from argparse import Namespace

from surgwf_ros.bundles.bundle import Bundle, check_target, load_bundle
from surgwf_ros.cli.options import settings
from surgwf_ros.errors import InputError


def _announce(bundle: Bundle) -> None:
    manifest = bundle.manifest
    print(f"Wrote {bundle.folder}")
    if manifest.scores:
        scores = ", ".join(
            f"{name.removesuffix('_accuracy')} {value}" for name, value in manifest.scores.items()
        )
        print(
            f"Accuracy on the answered frames of held-out {'simulated ' * manifest.training.simulated}cases: {scores}"
        )
    if manifest.ontology.clamp and not manifest.blocking:
        print("It gives no blocking verdict, because its training cases lack either good or failed clamps.")
    if not bundle.validated:
        print("It is unvalidated: run `surgwf calibrate` on your own cases.")


def simulate(arguments: Namespace) -> None:
    from surgwf_ros.data.simulator.export import write_dataset

    out = arguments.out
    if not arguments.overwrite and any([*out.glob("dataset.yaml"), *out.glob(f"sim-{arguments.seed}-*")]):
        raise InputError(f"{out} holds cases already; pass --overwrite or choose another --out")
    if not (1 <= arguments.cases <= 1000 and 0.1 <= arguments.fps <= 120):
        raise InputError("--cases must be 1 to 1000, and --fps 0.1 to 120")
    out.mkdir(parents=True, exist_ok=True)
    print(f"Wrote {write_dataset(out, seed=arguments.seed, cases=arguments.cases, fps=arguments.fps)}")


def train(arguments: Namespace) -> None:
    from surgwf_ros.data.loading import load_dataset
    from surgwf_ros.runtimes.backends import Backend
    from surgwf_ros.training.presets import load_preset

    check_target(arguments.out, overwrite=arguments.overwrite)
    overrides = [f"recipe.mode={arguments.mode}"] if arguments.mode else []
    if arguments.steps is not None:
        overrides += [f"recipe.min_steps={arguments.steps}", f"recipe.max_steps={arguments.steps}"]
    preset, dataset = (
        load_preset(arguments.preset, overrides + arguments.set),
        load_dataset(arguments.dataset),
    )
    for case in dataset.split("train", "val"):
        _ = case.labels  # Bad labels are refused before the slow import below.
    source = load_bundle(arguments.source) if arguments.source else None

    from surgwf_ros.training.plan import Job
    from surgwf_ros.training.train import Training

    backend = Backend.choose(arguments.device, offline=True)
    job = Job(
        dataset,
        preset,
        arguments.out,
        backend,
        arguments.preset,
        arguments.seed,
        source,
        arguments.embed_encoder,
    )
    if bundle := Training(job).run():
        _announce(bundle)


def import_pmnet(arguments: Namespace) -> None:
    check_target(arguments.out, overwrite=arguments.overwrite)
    from surgwf_ros.training import import_pmnet as importing

    _announce(importing.import_pmnet(arguments.checkpoint, arguments.out))


def calibrate(arguments: Namespace) -> None:
    check_target(arguments.out, overwrite=arguments.overwrite)
    from surgwf_ros.data.loading import load_dataset
    from surgwf_ros.inference.pipeline import Options
    from surgwf_ros.training import calibrate as calibration

    _announce(
        calibration.calibrate(load_dataset(arguments.dataset), settings(Options, arguments), arguments.out)
    )
