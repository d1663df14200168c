import argparse
import csv
import json
import os
import zlib

import numpy as np
import pytest
import torch
from support import surgwf

from surgwf_ros.bundles import modules
from surgwf_ros.bundles.bundle import load_bundle
from surgwf_ros.data.loading import load_dataset
from surgwf_ros.errors import InputError
from surgwf_ros.inference.pipeline import Options, Pipeline
from surgwf_ros.inference.two_rate import TwoRateHistory, box_colour, release_colour
from surgwf_ros.runtimes.backends import Backend
from surgwf_ros.runtimes.encoding import Encoded
from surgwf_ros.training.checkpoint import read_checkpoint
from surgwf_ros.training.import_pmnet import ENCODER


@pytest.fixture(scope="module")
def imported(shared, tmp_path_factory):
    """A bundle from a checkpoint that has the authors' layout and stand-in weights."""
    folder = tmp_path_factory.mktemp("import")
    backbone = modules.build_encoder(ENCODER, None).backbone.state_dict()
    tensors = {}
    with (shared / "pmnet_release" / "tensors.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            if row["timm_name"]:
                tensors[row["name"]] = backbone[row["timm_name"]]
            else:
                noise = np.random.RandomState(zlib.crc32(row["name"].encode())).standard_normal(
                    [*map(int, row["shape"].split("x"))]
                )
                tensors[row["name"]] = torch.tensor(
                    float(row["mean"]) + float(row["std"]) * noise, dtype=torch.float32
                )
    torch.save({"model": tensors, "args": argparse.Namespace(lr=1)}, folder / "checkpoint.pth")
    surgwf("import-pmnet", folder / "checkpoint.pth", "--out", folder / "bundle")
    return folder / "bundle"


@pytest.mark.parametrize("device", ["torch", "cpu"])
def test_release_parity(imported, shared, device):
    bundle = load_bundle(imported)
    encoder, heads = Backend(device).bundle_encoder(bundle).runner, Backend(device).bundle_heads(bundle)
    for case in json.loads((shared / "pmnet_release" / "expected.json").read_text()):
        frames = (
            np.random.RandomState(case["seed"])
            .randint(0, 256, (20, 7, 7, 3))
            .astype(np.uint8)
            .repeat(32, 1)
            .repeat(32, 2)
        )
        features = np.array([encoder(frame[None])[0][0].copy() for frame in frames])
        box = tuple(edge / 224 for edge in case["box"])
        extras = np.array(
            [[*release_colour(frame, box_colour(frame, box)), case["progress"]] for frame in frames],
            np.float32,
        )
        phase, blocking = heads(features[None], extras[None])
        assert extras[-1, :3] == pytest.approx(case["colour"], abs=1e-3)
        assert phase[0] == pytest.approx(case["phase_logits"], abs=1e-3)
        assert blocking[0] == pytest.approx(case["blocking_logits"], abs=1e-3)


def test_the_imported_bundle_runs_in_the_node_flagged_unvalidated(imported, rig):
    rig.monitor(model=imported, region_box="0.1,0.2,0.3,0.4")
    state = rig.answer(rig.publisher())
    assert (state.status, state.validated) == (state.STATUS_OK, False)
    assert state.phase.name


def test_the_inputs_stay_in_range_through_three_long_cycles():
    history = TwoRateHistory()
    time_s = 0.0
    at_knotting = []
    for phase, seconds in [(0, 3000), *[(1, 16), (2, 1500), (3, 10), (2, 300)] * 3]:
        for step in range(3 * seconds):
            time_s += 1 / 3
            window, _, _ = history.push(
                time_s, Encoded(np.array([time_s]), None, None, np.zeros((4, 4, 3), np.uint8)), None
            )
            history.record_phase(phase)
            assert 0 <= window[-1, -1] <= 1
            if phase == 1 and step == 0:
                at_knotting.append(window[-1, -1])
        if seconds > 1000:  # Every eighth frame, at one in three seconds.
            assert np.diff(window[:-1, 0]) == pytest.approx(24, abs=0.5)
        elif phase == 1:
            assert np.diff(window[-5:-1, 0]) == pytest.approx(8 / 3, abs=0.01)
    assert len(at_knotting) == 3
    assert max(at_knotting) <= 0.15


def test_calibrate_fits_the_domain_check_and_clears_the_flag(imported, small_dataset, tmp_path):
    surgwf(
        "calibrate",
        small_dataset,
        "--model",
        imported,
        "--out",
        tmp_path / "out",
        "--rate",
        0.25,
        "--device",
        "cpu",
    )
    bundle = load_bundle(tmp_path / "out")
    assert bundle.validated
    assert not load_bundle(imported).validated
    # The stand-in weights are right only by luck, so their confidence must come down to about their accuracy.
    pipeline = Pipeline(Options(model=str(bundle.folder), device="cpu", rate_hz=0.25), offline=True)
    confidences = []
    for case in load_dataset(small_dataset).split("train", "val"):
        pipeline.new_case()
        states = pipeline.process_all(case.open().pictures(0.25))
        confidences += [state.observation.workflow.label("phase").confidence for state in states]
    assert 100 * np.mean(confidences) == pytest.approx(bundle.manifest.scores["phase_accuracy"], abs=7)


class Hostile:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_wrong_file_is_named_and_runs_no_code(tmp_path):
    path = tmp_path / "a.pth"
    for content, cause in (
        ({"module": {"head.weight": torch.zeros(1)}}, "lacks .* cls_token_swap"),
        ({"model": Hostile(tmp_path / "ran")}, "would run code"),
        ({"epoch": 3}, "no tensors"),
    ):
        torch.save(content, path)
        with pytest.raises(InputError, match=cause):
            surgwf("import-pmnet", path, "--out", tmp_path / "out")
    path.write_text("<html>sign in</html>")
    with pytest.raises(InputError, match="not a readable"):
        read_checkpoint(path)
    assert [entry.name for entry in tmp_path.iterdir()] == ["a.pth"]


def test_a_deepspeed_file_with_its_own_objects_loads(tmp_path):
    torch.save(
        {
            "module": {"a": torch.ones(2).half()},
            "best": np.float64(0.5),
            "dir": tmp_path,
            "args": argparse.Namespace(),
        },
        tmp_path / "a.pt",
    )
    assert read_checkpoint(tmp_path / "a.pt")["a"].tolist() == [1, 1]
