"""The optimisation loop, on one process or many, with checkpoints."""

import logging
import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from torch.utils.tensorboard import SummaryWriter
from tqdm import trange

from surgwf_ros.errors import InputError
from surgwf_ros.training.logbook import progress
from surgwf_ros.training.objective import Objective
from surgwf_ros.training.presets import Recipe

log = logging.getLogger(__name__)

_PROCESS_TIMEOUT = timedelta(hours=12)  # Processes wait for each other's encoding, which can be slow.
_SGD_MOMENTUM = 0.9
_WARM_UP_PARTS = 20  # The learning rate rises through the first of this many equal parts of a run.
_MAX_GRADIENT_NORM = 5.0  # Keeps one unusual batch from undoing the training so far.
_SMALL_NETWORK = 1_000_000  # Weights. Below this, its operations are too short to share among cores.


def make_accelerator(recipe: Recipe, device: str) -> Accelerator:
    cuda = device.startswith("cuda")
    if cuda and device != "cuda":
        if int(os.environ.get("WORLD_SIZE", 1)) > 1:
            raise InputError(f"device: each process takes a GPU of its own, so give cuda, not {device}")
        os.environ["ACCELERATE_TORCH_DEVICE"] = device  # It has no argument for this, and would take GPU 0.
    precision: str = recipe.mixed_precision
    if precision == "auto" and cuda and recipe.mode == "end-to-end":
        with torch.cuda.device(device):
            precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    handlers = [
        DistributedDataParallelKwargs(find_unused_parameters=True),
        InitProcessGroupKwargs(timeout=_PROCESS_TIMEOUT),
    ]
    return Accelerator(
        cpu=not cuda,
        mixed_precision=precision if precision in ("bf16", "fp16") else "no",
        kwargs_handlers=handlers,
    )


def _optimiser(objective: Objective, recipe: Recipe) -> torch.optim.Optimizer:
    parameters = [parameter for parameter in objective.parameters() if parameter.requires_grad]
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(
            parameters, recipe.learning_rate, momentum=_SGD_MOMENTUM, weight_decay=recipe.weight_decay
        )
    kind = torch.optim.AdamW if recipe.optimiser == "adamw" else torch.optim.Adam
    return kind(parameters, recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True)


def _learning_rate(recipe: Recipe, step: int, steps: int, frames: int) -> float:
    if recipe.decay_per_epoch:
        epoch = step * recipe.batch // frames
        return recipe.learning_rate * recipe.decay_per_epoch**epoch
    return recipe.learning_rate * warm_cosine(step, steps)


def warm_cosine(step: int, steps: int) -> float:
    """Return the share of the learning rate for this step."""
    warm_up = min(1, _WARM_UP_PARTS * (step + 1) / steps)
    cosine = (1 + math.cos(math.pi * step / steps)) / 2
    return warm_up * cosine


def _save_checkpoint(path: Path, objective: Objective, optimiser: torch.optim.Optimizer, steps: int) -> None:
    staged = path.with_suffix(".partial")
    torch.save(
        {"weights": objective.state_dict(), "optimiser": optimiser.state_dict(), "steps": steps}, staged
    )
    staged.replace(path)


def _load_checkpoint(path: Path, objective: Objective, optimiser: torch.optim.Optimizer) -> int:
    """Return the number of steps done."""
    saved = torch.load(path, map_location="cpu", weights_only=True)
    objective.load_state_dict(saved["weights"])
    optimiser.load_state_dict(saved["optimiser"])
    return saved["steps"]


class Fit(NamedTuple):
    """One optimisation."""

    objective: Objective
    frames: int  # How many it learns from.
    checkpoint: Path
    curves: Path


def optimise(
    fits: Sequence[Fit],
    recipe: Recipe,
    accelerator: Accelerator,
    *,
    seed: int,
    spare_work: Callable[[], object] | None = None,
) -> None:
    """Run the fits. A small network cannot use two cores, so on a CPU several of them run at once.

    Only then is `spare_work` called, on the first core that has no fit left to run.
    """
    stop = threading.Event()
    run = partial(_optimise, recipe=recipe, accelerator=accelerator, seed=seed, stop=stop)
    largest = max(sum(weights.numel() for weights in fit.objective.parameters()) for fit in fits)
    if accelerator.device.type != "cpu" or accelerator.num_processes > 1 or largest > _SMALL_NETWORK:
        for fit in fits:
            run(fit)
            accelerator.free_memory()
        return
    cores = torch.get_num_threads()
    longest_first = sorted(fits, key=lambda fit: (bool(fit.objective.pmnet), fit.frames), reverse=True)
    with ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        try:
            running: list[Future[object]] = [pool.submit(run, fit) for fit in longest_first]
            if spare_work:
                running.append(pool.submit(spare_work))
            for ended in as_completed(running):
                ended.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(cores)
    accelerator.free_memory()


def _optimise(fit: Fit, recipe: Recipe, accelerator: Accelerator, seed: int, stop: threading.Event) -> None:
    """Train from the checkpoint if it exists. Each step seeds itself, so a resumed run equals an unbroken one."""
    objective, frames, checkpoint, curves = fit
    steps = recipe.steps(frames)
    done = 0
    objective.to(accelerator.device)
    optimiser = _optimiser(objective, recipe)
    if checkpoint.exists():
        done = _load_checkpoint(checkpoint, objective, optimiser)
        log.info("%s: resuming after step %d of %d", curves.name, done, steps)
    objective.train()
    parameters = list(objective.parameters())
    model, prepared_optimiser = accelerator.prepare(objective, optimiser)
    main = accelerator.is_main_process
    writer = SummaryWriter(str(curves), purge_step=done) if main else None
    batch = math.ceil(recipe.batch / accelerator.num_processes)
    saved_s = time.monotonic()
    bar = trange(
        done, steps, initial=done, total=steps, desc=f"training {curves.name}", disable=None if main else True
    )
    for step in bar:
        if stop.is_set():
            break
        random = np.random.default_rng([seed, step, accelerator.process_index])
        for group in optimiser.param_groups:
            group["lr"] = _learning_rate(recipe, step, steps, frames)
        losses = model(batch, random)
        loss = torch.stack(list(losses.values())).sum()
        if not torch.isfinite(loss):
            raise InputError(f"the loss is not finite at step {step}; lower recipe.learning_rate")
        prepared_optimiser.zero_grad()
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(parameters, _MAX_GRADIENT_NORM)
        prepared_optimiser.step()
        if writer:
            bar.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
            for name, value in {"total": loss, **losses}.items():
                writer.add_scalar(f"loss/{name}", value.item(), step)
        if writer and (step + 1 == steps or time.monotonic() - saved_s >= recipe.checkpoint_every_s):
            progress.info("%s: step %d of %d, loss %.3f", curves.name, step + 1, steps, loss.item())
            writer.flush()
            _save_checkpoint(checkpoint, objective, optimiser, step + 1)
            saved_s = time.monotonic()
    if writer:
        writer.close()
    objective.cpu().eval()
