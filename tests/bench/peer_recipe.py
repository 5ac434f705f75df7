"""Fine-tunes by the PHOENIX authors' recipe in PyTorch: the states pruned to equal counts, two prior samples
for each new one, two layers frozen, and 400 epochs of Adam in batches of 32 at a rate of 1e-5.

Arguments: the weights, and a safetensors file with "windows", their "states", and "new" as 1 or 0. It prints
its seconds of processor time and its steps, and then each tuned tensor whose name it reads.
"""

import sys
import time

import safetensors.numpy
import safetensors.torch
import torch
from lstm_mlp import LstmMlp

EPOCHS = 400
BATCH = 32
RATE = 1e-5
REPLAY_RATIO = 2


def choose_samples(states: torch.Tensor, new: torch.Tensor) -> torch.Tensor:
    each = min(int((new & (states == state)).sum()) for state in states.unique())
    chosen = []
    for state in states.unique():
        for among, count in (new, each), (~new, REPLAY_RATIO * each):
            indices = (among & (states == state)).nonzero().flatten()
            chosen.append(indices[torch.randperm(len(indices))[:count]])
    return torch.cat(chosen)


def main() -> None:
    torch.manual_seed(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    network = LstmMlp(safetensors.numpy.load_file(sys.argv[1]))
    data = safetensors.torch.load_file(sys.argv[2])
    windows, states = data["windows"].transpose(0, 1), data["states"].long()
    optimiser = torch.optim.Adam(network.freeze_two_layers(), RATE, fused=True)

    start_s = time.process_time()
    samples = choose_samples(states, data["new"] == 1)
    steps = 0
    for _ in range(EPOCHS):
        for batch in samples[torch.randperm(len(samples))].split(BATCH):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(network(windows[:, batch]), states[batch]).backward()
            optimiser.step()
            steps += 1
    print([time.process_time() - start_s, steps], flush=True)
    for line in sys.stdin:
        print(network.state_dict()[line.strip()].flatten().tolist(), flush=True)


if __name__ == "__main__":
    main()
