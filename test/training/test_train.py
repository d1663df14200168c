import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import yaml
from support import SURGWF, surgwf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from surgwf_ros.bundles.bundle import load_bundle
from surgwf_ros.bundles.modules import build, build_encoder
from surgwf_ros.errors import InputError
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.pringle.evidence import RegionSource
from surgwf_ros.training.presets import load_preset

SMALL = [
    "--device",
    "cpu",
    "--set",
    "encoder.height=128",
    "--set",
    "encoder.width=128",
    "--set",
    "recipe.batch=12",
]


def losses(bundle):
    """Return each step's loss, summed over the final networks."""
    curves = [
        EventAccumulator(str(folder)).Reload() for folder in bundle.parent.glob(f"{bundle.name}.run/final*")
    ]
    return np.sum([[event.value for event in curve.Scalars("loss/total")] for curve in curves], axis=0)


def variant(small_dataset, folder, **changes):
    """Copy the data set with other splits for some cases, or None to leave them out."""
    values = yaml.safe_load(
        shutil.copytree(small_dataset.parent, folder).joinpath("dataset.yaml").read_text()
    )
    values["cases"] = [
        case | {"split": split}
        for case in values["cases"]
        if (split := changes.get(case["id"], case["split"]))
    ]
    (folder / "dataset.yaml").write_text(yaml.safe_dump(values))
    return folder / "dataset.yaml"


@pytest.fixture(scope="module")
def trained(small_dataset, tmp_path_factory):
    out = tmp_path_factory.mktemp("trained") / "bundle"
    surgwf("train", small_dataset, "--out", out, "--steps", 60, *SMALL)
    return out


def test_a_trained_bundle_is_calibrated_and_recognises_a_new_case(trained, small_dataset, tmp_path):
    manifest = load_bundle(trained).manifest
    assert manifest.blocking and manifest.gated and "phase" in manifest.calibration
    assert np.mean(losses(trained)[-10:]) < 0.7 * np.mean(losses(trained)[:10])
    surgwf("evaluate", small_dataset, "--model", trained, "--out", tmp_path, "--device", "torch")
    assert json.loads((tmp_path / "metrics.json").read_text())["accuracy"] > 60


def test_training_keeps_the_timelines_of_its_train_and_val_cases(trained):
    visits = load_bundle(trained).statistics["forecast_visits"]
    assert visits[:, :2].tolist() == [[case, phase] for case in range(3) for phase in range(3)]


def test_evaluate_refuses_a_training_case_unless_asked(trained, small_dataset, tmp_path):
    command = [
        "evaluate",
        variant(small_dataset, tmp_path / "data", c0="test", c3=None),
        "--model",
        trained,
        "--out",
        tmp_path,
    ]
    with pytest.raises(InputError, match="c0 was used to train"):
        surgwf(*command)
    (tmp_path / "cases" / "07-earlier").mkdir(parents=True)
    (tmp_path / "cases" / "07-earlier" / "timeline.csv").touch()
    surgwf(*command, "--allow-seen", "--device", "torch", "--rate", 0.2, "--overwrite")
    assert [folder.name for folder in (tmp_path / "cases").iterdir()] == ["01-c0"]
    assert json.loads((tmp_path / "metrics.json").read_text())["seen_in_training"] == ["c0"]


def test_a_killed_run_resumes_to_the_same_weights_and_spares_the_old_bundle(
    trained, small_dataset, tmp_path, caplog
):
    out = shutil.copytree(load_bundle().folder, tmp_path / "bundle")
    words = ["train", small_dataset, "--out", out, "--overwrite", "--steps", "60", *SMALL]
    process = subprocess.Popen([*SURGWF, *words, "--set", "recipe.checkpoint_every_s=0"])
    while process.poll() is None and not list(tmp_path.glob("bundle.run/scratch/*/final-pmnet.pt")):
        time.sleep(0.02)
    process.kill()
    process.wait()
    assert (tmp_path / "bundle.run" / "scratch").stat().st_mode & 0o077 == 0
    assert load_bundle(out).manifest.sha256 == load_bundle().manifest.sha256
    with caplog.at_level("INFO", "surgwf_ros"):
        surgwf(*words)
    assert "resuming after step" in caplog.text
    resumed, unbroken = (load_bundle(folder).weights("heads") for folder in (out, trained))
    assert max(np.abs(resumed[name] - unbroken[name]).max() for name in resumed) < 1e-3


def test_a_network_that_gives_evidence_is_trained_after_cross_validation(small_dataset, tmp_path):
    dataset = variant(small_dataset, tmp_path / "data", c1=None, c2="train")  # With no failed clamp.
    phases_only = ["--set", "heads.hierarchy=null", "--set", "recipe.probe_shares=[0.5]"]
    surgwf("train", dataset, "--out", tmp_path / "bundle", "--steps", 30, *SMALL, *phases_only)
    curve = losses(tmp_path / "bundle")
    assert len(curve) == 30 and np.mean(curve[-10:]) < np.mean(curve[:10])


def test_a_killed_run_leaves_no_pictures(small_dataset, tmp_path):
    words = ["train", small_dataset, "--out", tmp_path / "bundle", "--mode", "end-to-end", *SMALL]
    process = subprocess.Popen([*SURGWF, *words])
    while process.poll() is None and not list(tmp_path.glob("bundle.run/scratch/frames/[!.]*/layout.json")):
        time.sleep(0.02)
    process.kill()
    process.wait()
    layout, *_ = tmp_path.glob("bundle.run/scratch/frames/[!.]*/layout.json")
    assert "picture" in json.loads(layout.read_text())
    assert not list(tmp_path.rglob("picture"))


def test_transfer_with_only_good_clamps_and_no_boxes_claims_neither(trained, small_dataset, tmp_path, camera):
    dataset = variant(small_dataset, tmp_path / "data", c1=None, c2="train")
    surgwf(
        "train",
        dataset,
        "--out",
        tmp_path / "new",
        "--from",
        trained,
        "--embed-encoder",
        "--steps",
        2,
        *SMALL,
    )
    new, old = load_bundle(tmp_path / "new"), load_bundle(trained)
    assert new.weights("heads")["pmnet.embed.1.weight"] == pytest.approx(
        old.weights("heads")["pmnet.embed.1.weight"], abs=0.01
    )
    assert new.manifest.blocking is None and new.weights("encoder")
    assert "c1" in [case.id for case in new.manifest.training.cases]
    pipeline = Pipeline(Options(model=str(new.folder), device="torch")).load()
    evidence = pipeline.process(camera.render(260), 0).observation.evidence
    assert (evidence.ineffective, evidence.region.source) == (None, RegionSource.FIXED)
    assert "both good and failed" in evidence.no_verdict


def test_the_released_network_is_not_a_preset():
    with pytest.raises(InputError, match="import-pmnet"):
        load_preset("default", ["heads.released=true"])


def test_one_case_is_too_few(small_dataset, tmp_path):
    with pytest.raises(InputError, match="at least two"):
        surgwf(
            "train", variant(small_dataset, tmp_path / "data", c1=None, c2=None), "--out", tmp_path / "out"
        )


@pytest.mark.parametrize(
    ("preset", "processes", "changes"),
    [
        ("pmnet-paper", 1, "heads.pmnet.width=96 heads.frames=8 recipe.learning_rate=0.001"),
        ("rlls-paper", 2, "heads.hierarchy.width=64 heads.frames=2"),
    ],
)
def test_the_paper_presets_fine_tune_their_encoder(small_dataset, tmp_path, preset, processes, changes):
    """Shrunk to fit two cores."""
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
    ]
    command = [*torchrun, "--master-port=29617", "-m", "surgwf_ros"] if processes > 1 else SURGWF
    settings = [
        word
        for change in f"encoder.height=128 encoder.width=128 recipe.batch=4 {changes}".split()
        for word in ("--set", change)
    ]
    dataset = variant(small_dataset, tmp_path / "data", c1=None)
    words = [
        "train",
        dataset,
        "--out",
        tmp_path / "out",
        "--preset",
        preset,
        "--steps",
        "10",
        "--device",
        "torch",
        *settings,
    ]
    subprocess.run([*command, *words], check=True, timeout=400)
    bundle, curve = load_bundle(tmp_path / "out"), losses(tmp_path / "out")
    assert np.mean(curve[-3:]) < np.mean(curve[:3])
    assert (
        build(bundle, "encoder").digest()
        == bundle.manifest.encoder_sha256
        != build_encoder(bundle.manifest.encoder, None).digest()
    )
    assert not (tmp_path / "out.run" / "scratch").exists()
