"""Times batched PyTorch and ONNX Runtime on every window of a long recording, on two cores.

Arguments: the weights, and a safetensors file with "rows". It first tries each engine's settings, and prints
both engines' best microseconds a window. Then, for each line that it reads, it runs the faster on all the
windows, and prints the seconds, and on a further line the probabilities of every hundredth window.
"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeAlias

import numpy as np
import torch
from lstm_mlp import Floats, LstmMlp, onnx_session, windows_of
from safetensors.numpy import load_file

Engine: TypeAlias = Callable[[Floats], Floats]
CORES = 2
TRIAL_WINDOWS = 4096


def pytorch(weights: dict[str, Floats], threads: int) -> Engine:
    network = LstmMlp(weights).eval()

    def run(windows: Floats) -> Floats:
        torch.set_num_threads(threads)
        with torch.inference_mode():
            return np.asarray(network(torch.from_numpy(windows)).softmax(-1))

    return run


def onnx_runtime(weights: dict[str, Floats], threads: int) -> Engine:
    session = onnx_session(weights, None, threads)
    return lambda windows: session.run(None, {"x0": windows})[0]


def run_all(engine: Engine, workers: int, batch: int, windows: Floats) -> tuple[float, Floats]:
    def run_batch(first: int) -> Floats:
        return engine(windows[:, first:][:, :batch].copy())

    start_s = time.perf_counter()
    with ThreadPoolExecutor(workers) as pool:
        probabilities = np.concatenate(list(pool.map(run_batch, range(0, windows.shape[1], batch))))
    return time.perf_counter() - start_s, probabilities


def main() -> None:
    weights = load_file(sys.argv[1])
    windows = windows_of(load_file(sys.argv[2])["rows"])
    best = []
    for make in pytorch, onnx_runtime:
        # The cores serve either one batch together, or a batch each.
        ways = [
            partial(run_all, make(weights, threads), CORES // threads, batch)
            for threads in (1, CORES)
            for batch in (32, 64, 256, 1024)
        ]
        trials = [(min(way(windows[:, :TRIAL_WINDOWS])[0] for _ in range(3)), way) for way in ways]
        best.append(min(trials, key=lambda trial: trial[0]))
    print([seconds * 1e6 / TRIAL_WINDOWS for seconds, _ in best], flush=True)

    _, fastest = min(best, key=lambda trial: trial[0])
    for _ in sys.stdin:
        seconds, probabilities = fastest(windows)
        print([seconds])
        print(probabilities[::100].ravel().tolist(), flush=True)


if __name__ == "__main__":
    main()
