"""Times PyTorch's training steps on one batch, from weights that weldloop exported.

Arguments: the weights of either network, and a safetensors file with the batch. For each line "STEPS RATE"
that it reads, it trains from those weights by weldloop's schedule, in each of its settings. It prints the
losses, and on a further line the microseconds of a step in the fastest setting.
"""

import math
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import torch
from lstm_mlp import LstmMlp
from pigeornn import Pigeornn
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

Lesson: TypeAlias = tuple[list[Tensor], Callable[[], Tensor]]


def fine_tuning(weights: dict[str, Tensor], batch: dict[str, Tensor]) -> Lesson:
    network = LstmMlp({name: value.numpy() for name, value in weights.items()})
    windows = batch["window"].transpose(0, 1).contiguous()
    return network.freeze_two_layers(), lambda: functional.cross_entropy(network(windows), batch["target"])


def thermal(weights: dict[str, Tensor], batch: dict[str, Tensor], layout: torch.memory_format) -> Lesson:
    network = Pigeornn(weights, layout)
    frames = {name: network.laid_out(value.permute(0, 3, 1, 2)) for name, value in batch.items()}
    learned = list(network.weights.values())
    return learned, lambda: functional.smooth_l1_loss(network.forecast(frames), frames["target"])


def train(lesson: Lesson, threads: int, steps: int, rate: float) -> tuple[float, list[float]]:
    learned, find_loss = lesson
    torch.set_num_threads(threads)
    optimiser = torch.optim.Adam(learned, fused=True)
    losses = []
    start_s = time.perf_counter()
    for step in range(steps):
        done = (step + 0.5) / steps
        optimiser.param_groups[0]["lr"] = rate * min(done / 0.05, (1 + math.cos(math.pi * done)) / 2)
        optimiser.zero_grad()
        loss = find_loss()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(learned, 1, foreach=True)
        optimiser.step()
        losses.append(loss.item())
    return (time.perf_counter() - start_s) * 1e6 / steps, losses


def main() -> None:
    torch.set_flush_denormal(True)
    weights, batch = load_file(sys.argv[1]), load_file(sys.argv[2])
    lessons = (
        [partial(fine_tuning, weights, batch)]
        if "window" in batch
        else [partial(thermal, weights, batch, way) for way in (torch.channels_last, torch.contiguous_format)]
    )
    for line in sys.stdin:
        steps, rate = line.split()
        step_us, losses = min(
            train(lesson(), threads, int(steps), float(rate))
            for lesson in lessons
            for threads in {1, len(os.sched_getaffinity(0))}
        )
        print(losses)
        print([step_us], flush=True)


if __name__ == "__main__":
    main()
