"""The training loop for networks: repeatable from its seed, and resumable after an interruption."""

from __future__ import annotations

import copy
import hashlib
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import nn

from algorithms.atomic import write_bytes
from algorithms.pipelines.pipeline import TrainingOptions
from algorithms.progress import Cancelled, Progress

CHECKPOINT_SECONDS = 120
WARM_UP_SHARE, WEIGHT_DECAY, SGD_DECAY = 0.04, 0.05, 5e-4
# The shipped weights are an average over about this share of the steps.
AVERAGED_SHARE = 0.1
# Fine-tuning makes about this many passes over the user's images, at a rate that spares what was learned.
TUNING_PASSES, TUNING_RATE = 6, 2.5e-4


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    seed: int
    checkpoint: Path | None = None
    run: str = ""
    """Tells this run's checkpoint from one of other data or settings."""
    momentum: float | None = None
    """For plain gradient descent, as a paper may ask, instead of AdamW."""

    @classmethod
    def of(cls, options: TrainingOptions, steps: int, learning_rate: float, *data: np.ndarray) -> Schedule:
        """`steps` is the method's own number, which the options may override."""
        steps = options.iterations or steps
        run = hashlib.sha256(repr((steps, options.seed, options.base and options.base.id)).encode())
        for array in data:
            run.update(np.ascontiguousarray(array).data)
        return cls(steps, learning_rate, options.seed, options.checkpoint, run.hexdigest())


@dataclass(frozen=True)
class Recipe:
    """How long and how fast an enhanced network learns."""

    steps: int
    batch: int
    rate: float
    second_rate: float
    """For fine-tuning that is as long as the first run was, and so can afford to move as far."""

    def schedule(self, options: TrainingOptions, images: int, *data: np.ndarray) -> Schedule:
        if not options.base:
            return Schedule.of(options, self.steps, self.rate, *data)
        steps = max(50, min(self.steps, TUNING_PASSES * images // self.batch))
        is_long = (options.iterations or 0) >= self.steps
        return Schedule.of(options, steps, self.second_rate if is_long else TUNING_RATE, *data)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Repeatable, without disturbing the caller's random numbers."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def fit(
    network: nn.Module,
    loss: Callable[[np.random.Generator], torch.Tensor],
    schedule: Schedule,
    progress: Progress,
) -> None:
    """Leaves the running average of its weights in the network. `loss` draws a batch with the generator."""
    average = copy.deepcopy(network).requires_grad_(False)
    groups = [
        {
            "params": [p for p in network.parameters() if (p.ndim > 1) == decays],
            "weight_decay": WEIGHT_DECAY * decays,
        }
        for decays in (True, False)
    ]
    optimizer: torch.optim.Optimizer = torch.optim.AdamW(groups, fused=True)
    if schedule.momentum is not None:
        optimizer = torch.optim.SGD(network.parameters(), momentum=schedule.momentum, weight_decay=SGD_DECAY)
    state = _State(network, average, optimizer, schedule)
    pairs = list(zip(average.state_dict().values(), network.state_dict().values(), strict=True))
    saved_at = time.monotonic()
    network.train()
    for step in range(state.restore(), schedule.steps):
        try:
            progress.report(step / schedule.steps)
        except Cancelled:
            state.save(step)
            raise
        if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            state.save(step)
            saved_at = time.monotonic()
        done = (step + 1) / (schedule.steps + 1)
        for group in optimizer.param_groups:
            group["lr"] = schedule.learning_rate * min(
                done / WARM_UP_SHARE, 0.02 + 0.49 * (1 + math.cos(math.pi * done))
            )
        # Each step has a seed of its own, so a resumed run goes on exactly as an unbroken one would.
        random = np.random.default_rng([schedule.seed, step])
        torch.manual_seed(int(random.integers(1 << 62)))
        optimizer.zero_grad()
        loss(random).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 3.0)
        optimizer.step()
        share = min(1, max(5 / (step + 1), 1 / (AVERAGED_SHARE * schedule.steps)))
        for mean, value in pairs:
            mean.lerp_(value, share) if mean.is_floating_point() else mean.copy_(value)
    state.save(schedule.steps)
    network.eval().load_state_dict(average.state_dict())


def fast_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. Elsewhere it would be emulated, and slower."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, torch.cuda.is_bf16_supported(including_emulation=False))
    native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()
    return torch.autocast("cpu", torch.bfloat16, device.type == "cpu" and native)


@dataclass(frozen=True)
class _State:
    network: nn.Module
    average: nn.Module
    optimizer: torch.optim.Optimizer
    schedule: Schedule

    def save(self, step: int) -> None:
        if not (path := self.schedule.checkpoint):
            return
        parts = {
            "network": self.network.state_dict(),
            "average": self.average.state_dict(),
            **self.optimizer.state_dict()["state"],
        }
        tensors = {
            f"{part}/{name}": values.cpu().contiguous()
            for part, named in parts.items()
            for name, values in named.items()
        }
        write_bytes(path, safetensors.torch.save(tensors, {"run": self.schedule.run, "step": str(step)}))

    def restore(self) -> int:
        """The step to go on from: 0 unless this very run has left a whole checkpoint."""
        if not ((path := self.schedule.checkpoint) and path.exists()):
            return 0
        parts: dict[str, dict[str, torch.Tensor]] = {}
        try:
            with safetensors.safe_open(path, "pt") as file:
                if (about := file.metadata() or {}).get("run") != self.schedule.run:
                    return 0
                for key in file.keys():  # noqa: SIM118
                    part, name = key.split("/")
                    parts.setdefault(part, {})[name] = file.get_tensor(key)
        except safetensors.SafetensorError:
            return 0
        self.network.load_state_dict(parts.pop("network"))
        self.average.load_state_dict(parts.pop("average"))
        moments = {int(number): self._like_parameter(named) for number, named in parts.items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        return int(about["step"])

    @staticmethod
    def _like_parameter(moments: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        """The fused optimizer walks memory in order, so its moments must be laid out as the weights are."""
        return {
            name: values.to(memory_format=torch.channels_last) if values.ndim == 4 else values
            for name, values in moments.items()
        }
