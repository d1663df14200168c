"""First contact with a GPU that does not work. None of these needs one."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from surgwf_ros.errors import InputError
from surgwf_ros.inference.models import Models
from surgwf_ros.inference.options import Options
from surgwf_ros.networks import mamba
from surgwf_ros.runtimes import gpu, torch_runner
from surgwf_ros.runtimes.backends import Backend
from surgwf_ros.runtimes.torch_runner import EagerRunner


@pytest.fixture
def listed_gpu(monkeypatch):
    monkeypatch.setattr(gpu, "gpu_count", lambda: 1)


def out_of_memory(*_, **__):
    raise torch.OutOfMemoryError("CUDA out of memory.\nTried to allocate")


def stale(module, examples, *_, **__):
    outputs = EagerRunner(module)(*examples)
    return lambda *_: outputs


def not_finite(module, *_, **__):
    return lambda *inputs: [output * np.nan for output in EagerRunner(module)(*inputs)]


@pytest.mark.skipif(torch.cuda.is_available(), reason="this GPU works")
def test_a_listed_gpu_that_runs_no_kernel_is_passed_over_or_refused(listed_gpu, caplog):
    assert Backend.choose("auto").device == "cpu"
    assert "so the CPU is used" in caplog.text
    with pytest.raises(InputError, match=r"cuda does not work \(.+\); use auto or cpu"):
        Backend.choose("cuda")


@pytest.mark.parametrize(
    ("runner", "cause"), [(out_of_memory, "out of memory"), (stale, "differ"), (not_finite, "differ")]
)
def test_a_gpu_that_fails_on_the_networks_is_passed_over_or_refused(
    loaded, listed_gpu, monkeypatch, caplog, runner, cause
):
    monkeypatch.setattr(gpu, "try_gpu", lambda _: None)
    monkeypatch.setattr(torch_runner, "CudaRunner", runner)
    models = Models(Options(device="auto"))
    models.load()
    assert models.summary.device == "cpu (OpenVINO)"
    assert cause in caplog.text
    with pytest.raises(InputError, match=cause):
        Models(Options(device="cuda")).load()


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("import selective_scan_cuda", "ModuleNotFoundError"),
        ("def selective_scan_fn(u, *_): return u", "wrong"),
    ],
)
def test_a_broken_mamba_ssm_is_found_out(tmp_path, monkeypatch, source, problem):
    (tmp_path / "mamba_ssm" / "ops").mkdir(parents=True)
    (tmp_path / "mamba_ssm" / "__init__.py").touch()
    (tmp_path / "mamba_ssm" / "ops" / "selective_scan_interface.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    try:
        assert problem in mamba.kernel_problem(torch.device("cpu"))
    finally:
        for name in [name for name in sys.modules if name.startswith("mamba_ssm")]:
            del sys.modules[name]


def test_the_scan_does_not_overflow_under_half_precision():
    torch.manual_seed(0)
    block, u = mamba.MambaBlock(8, 3, 4, scan_colour=True), 300 * torch.rand(1, 9, 16)
    with torch.no_grad():
        expected = block.ssm(u)
        with torch.autocast("cpu", torch.float16):
            found = block.ssm(u.half())
    assert expected.abs().max() > torch.finfo(torch.float16).max
    assert (found - expected).norm() < 0.02 * expected.norm()


def test_training_takes_the_gpu_that_was_named():
    program = (
        "from surgwf_ros.training.loop import make_accelerator; from surgwf_ros.training.presets import load_preset;"
        "print(make_accelerator(load_preset('default').recipe, 'cuda:1').device)"
    )
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    assert subprocess.check_output([sys.executable, "-c", program], text=True, env=hidden).strip() == "cuda:1"
