"""The feature cache: its bound, and filling it from a cluster."""

import os

import numpy as np
import pytest

from surgwf_ros.data.loading import load_dataset
from surgwf_ros.networks.encoder import Encoder
from surgwf_ros.networks.specs import EncoderSpec
from surgwf_ros.runtimes.backends import Backend
from surgwf_ros.training.caching import bounded, fill_here, fill_on_cluster
from surgwf_ros.training.features import FeatureCache


def add_case(root, name, used_s):
    (root / name).mkdir()
    (root / name / "features").write_bytes(bytes(400))
    os.utime(root / name, (used_s, used_s))


def cases_in(root):
    return {path.name for path in root.iterdir() if path.is_dir()}


def test_the_last_run_to_end_drops_the_longest_unused_cases_and_what_a_killed_run_left(tmp_path):
    for name, used_s in (("recent", 30), ("oldest", 10), ("older", 20), (".staged", 40)):
        add_case(tmp_path, name, used_s)
    with bounded(tmp_path, 1000e-9):
        with bounded(tmp_path, 0):
            pass
        assert len(cases_in(tmp_path)) == 4
    assert cases_in(tmp_path) == {"recent", "older"}
    assert tmp_path.stat().st_mode & 0o077 == 0


def test_workers_cache_the_features_that_one_process_does(small_dataset, tmp_path, monkeypatch):
    monkeypatch.chdir(small_dataset.parent)
    cases = load_dataset(small_dataset.relative_to(small_dataset.parent)).cases[:2]
    encoder = Encoder(EncoderSpec(name="resnet10t", height=64, width=64), pretrained=False)
    here, there = (FeatureCache(tmp_path / name, "key", sample_hz=0.2) for name in ("here", "there"))
    fill_here(here, cases, encoder, Backend("torch"))
    fill_on_cluster(there, cases, encoder, device="torch", cluster="1", scratch=tmp_path)
    for case in cases:
        expected, found = (cache.load(case).rows["features"][:] for cache in (here, there))
        assert np.ptp(expected, axis=0).max() > 1e-3
        assert found == pytest.approx(expected, abs=1e-5)
