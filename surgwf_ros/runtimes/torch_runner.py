"""Run a network in PyTorch: eagerly on the CPU, or as one CUDA graph."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn


class EagerRunner:
    """The fp32 reference that the other runners are checked against."""

    def __init__(self, module: nn.Module) -> None:
        self._module = module

    @torch.no_grad()
    def __call__(self, *inputs: np.ndarray) -> Sequence[np.ndarray]:
        return [output.numpy() for output in self._module(*map(torch.tensor, inputs))]


class CudaRunner:
    """Upload from pinned memory, replay the captured kernels and download, with one wait at the end."""

    @torch.no_grad()
    def __init__(self, module: nn.Module, examples: Sequence[np.ndarray], device: str, *, half: bool) -> None:
        self._device, self._half = torch.device(device), half
        self._module = module.to(self._device)
        for layer in self._module.modules():
            if half and type(layer) in (nn.Linear, nn.Conv2d):
                layer.half()  # Autocast would otherwise convert these weights in every replay.
            if isinstance(layer, nn.Conv2d):
                layer.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._host_inputs = [torch.tensor(example).pin_memory() for example in examples]
        self._inputs = [tensor.to(self._device) for tensor in self._host_inputs]
        self._stream = torch.cuda.Stream(self._device)
        torch.cuda.synchronize(self._device)
        with torch.cuda.device(self._device), torch.backends.cudnn.flags(enabled=True, benchmark=True):
            with torch.cuda.stream(self._stream):
                for _ in range(3):  # Lets cuDNN choose its kernels before they are captured.
                    self._forward()
            self._stream.synchronize()
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                self._outputs = self._forward()
        self._host_outputs = [torch.empty(output.shape).pin_memory() for output in self._outputs]

    def _forward(self) -> list[Tensor]:
        with torch.autocast("cuda", torch.float16, enabled=self._half, cache_enabled=False):
            return [output.float().contiguous() for output in self._module(*self._inputs)]

    def __call__(self, *inputs: np.ndarray) -> Sequence[np.ndarray]:
        with torch.cuda.stream(self._stream):
            for values, host, device in zip(inputs, self._host_inputs, self._inputs, strict=True):
                host.numpy()[...] = values
                device.copy_(host, non_blocking=True)
            self._graph.replay()
            for host, device in zip(self._host_outputs, self._outputs, strict=True):
                host.copy_(device, non_blocking=True)
        self._stream.synchronize()
        return [host.numpy() for host in self._host_outputs]
