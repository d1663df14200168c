"""Frame in to state out, on the CPU and on CUDA."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec

import cv2
import numpy as np
import torch

from benchmarks.fixtures import Fixtures, Row, interleaved, ratio_row
from surgwf_ros.bundles import modules
from surgwf_ros.networks.mamba import kernel_scan, torch_scan


def windowed(fixtures: Fixtures, device: str) -> Callable[[], object]:
    """Return a call that answers once the authors' way: all 20 frames through the network, eager fp32."""
    encoder, heads = (modules.build(fixtures.paper, part).to(device) for part in ("encoder", "heads"))
    pictures = torch.from_numpy(np.array([cv2.resize(rgb, (256, 256)) for rgb in fixtures.frames[:20]]))
    colours = torch.ones(1, 20, 6, device=device)
    return torch.no_grad()(lambda: heads(encoder(pictures.to(device))[0][None], colours)[0].cpu())


def speed_up_row(what: str, fixtures: Fixtures, device: str) -> tuple[Row, float]:
    step, baseline = fixtures.stream(fixtures.pipeline(fixtures.paper, device)), windowed(fixtures, device)
    turns = [
        (interleaved([step], rounds=1)[0], interleaved([baseline], rounds=1, each=2)[0]) for _ in range(3)
    ]
    ours, theirs = (float(np.median(side)) for side in zip(*turns, strict=True))
    return Row(what, f"{ours:.3g} ms", f"{theirs:.0f} ms", f"{theirs / ours:.0f}× faster"), ours


def pipeline(fixtures: Fixtures) -> Iterator[Row]:
    step, bare = interleaved(
        [fixtures.stream(fixtures.pipeline(fixtures.default)), fixtures.bare_encoder(fixtures.default)],
        rounds=20,
    )
    yield ratio_row(
        "`default` from 1080p, against the bare encoder", float(np.median(step)), float(np.median(bare))
    )
    yield ratio_row(
        "… its 99th percentile, against its median", float(np.percentile(step, 99)), float(np.median(step))
    )
    yield speed_up_row("`pmnet-paper` from 1080p, against the windowed baseline", fixtures, "cpu")[0]


def cuda(fixtures: Fixtures) -> Iterator[Row]:
    if not torch.cuda.is_available():
        yield Row("CUDA, `pmnet-paper`", "no GPU")
        return
    row, milliseconds = speed_up_row(f"{torch.cuda.get_device_name()}, `pmnet-paper`", fixtures, "cuda")
    yield row
    yield Row("… host frame in to state out", f"{milliseconds:.2f} ms")
    if find_spec("mamba_ssm"):
        u, delta, a, b, c = (
            torch.rand(*shape, device="cuda")
            for shape in [(2, 9, 3072)] * 2 + [(3072, 16)] + [(2, 9, 16)] * 2
        )
        calls = [lambda scan=scan: scan(u, delta, -a, b, c).cpu() for scan in (kernel_scan, torch_scan)]
        error, (kernel, plain) = (
            float((calls[0]() - calls[1]()).abs().max()),
            map(np.median, interleaved(calls)),
        )  # type: ignore[arg-type]
        yield Row(
            "mamba-ssm's scan, against PyTorch's",
            f"{kernel:.3f} ms",
            f"{plain:.3f} ms",
            f"differs by {error:.0e}",
        )
