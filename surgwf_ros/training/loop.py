"""The optimisation loop, on one process or many, with checkpoints."""

import logging
import math
import time
from datetime import timedelta
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from torch.utils.tensorboard import SummaryWriter
from tqdm import trange

from surgwf_ros.errors import InputError
from surgwf_ros.training.objective import Objective
from surgwf_ros.training.presets import Recipe

log = logging.getLogger(__name__)


def make_accelerator(recipe: Recipe, *, cuda: bool) -> Accelerator:
    precision: str = recipe.mixed_precision
    if precision == "auto" and cuda and recipe.mode == "end-to-end":
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    handlers = [
        DistributedDataParallelKwargs(find_unused_parameters=True),
        InitProcessGroupKwargs(timeout=timedelta(hours=12)),  # Encoding can be slow.
    ]
    return Accelerator(
        cpu=not cuda,
        mixed_precision=precision if precision.endswith("16") else "no",
        kwargs_handlers=handlers,
    )


def _optimiser(objective: Objective, recipe: Recipe) -> torch.optim.Optimizer:
    parameters = [parameter for parameter in objective.parameters() if parameter.requires_grad]
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(
            parameters, recipe.learning_rate, momentum=0.9, weight_decay=recipe.weight_decay
        )
    kind = torch.optim.AdamW if recipe.optimiser == "adamw" else torch.optim.Adam
    return kind(parameters, recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True)


def _learning_rate(recipe: Recipe, step: int, steps: int, frames: int) -> float:
    if recipe.decay_per_epoch:
        return recipe.learning_rate * recipe.decay_per_epoch ** (step * recipe.batch // frames)
    return recipe.learning_rate * min(1, 20 * (step + 1) / steps) * (1 + math.cos(math.pi * step / steps)) / 2


def optimise(
    objective: Objective,
    recipe: Recipe,
    accelerator: Accelerator,
    *,
    frames: int,
    seed: int,
    checkpoint: Path,
    curves: Path,
) -> None:
    """Train from `checkpoint` if it exists. Each step seeds itself, so a resumed run equals an unbroken one."""
    steps, done = recipe.steps(frames), 0
    objective.to(accelerator.device)
    optimiser = _optimiser(objective, recipe)
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        objective.load_state_dict(saved["weights"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["steps"]
        log.info("%s: resuming after step %d of %d", curves.name, done, steps)
    objective.heads.train()  # The encoder's batch norm stays frozen: its batches hold later frames.
    model, stepper = accelerator.prepare(objective, optimiser)
    main = accelerator.is_main_process
    writer = SummaryWriter(str(curves), purge_step=done) if main else None
    batch, saved_s = math.ceil(recipe.batch / accelerator.num_processes), time.monotonic()
    bar = trange(
        done, steps, initial=done, total=steps, desc=f"training {curves.name}", disable=None if main else True
    )
    for step in bar:
        random = np.random.default_rng([seed, step, accelerator.process_index])
        torch.manual_seed(random.integers(2**31))
        for group in optimiser.param_groups:
            group["lr"] = _learning_rate(recipe, step, steps, frames)
        losses = model(batch, random)
        loss = torch.stack(list(losses.values())).sum()
        if not torch.isfinite(loss):
            raise InputError(f"the loss is not finite at step {step}; lower recipe.learning_rate")
        stepper.zero_grad()
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(objective.parameters(), 5.0)
        stepper.step()
        if writer:
            bar.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
            for name, value in {"total": loss, **losses}.items():
                writer.add_scalar(f"loss/{name}", value.item(), step)
            if step + 1 == steps or time.monotonic() - saved_s >= recipe.checkpoint_every_s:
                writer.flush()
                state = {
                    "weights": objective.state_dict(),
                    "optimiser": optimiser.state_dict(),
                    "steps": step + 1,
                }
                torch.save(state, checkpoint.with_suffix(".partial"))
                checkpoint.with_suffix(".partial").replace(checkpoint)
                saved_s = time.monotonic()
    if writer:
        writer.close()
    accelerator.free_memory()
    objective.cpu().eval()
