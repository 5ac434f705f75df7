"""Times ONNX Runtime on one window at a time, with weights that weldloop exported.

Arguments: the weights, and a safetensors file with "rows". It first prints its probabilities for every
window as one line. Then, for each line "COUNT PAUSE_US" that it reads, it prints COUNT times in microseconds.
"""

import sys
import time

import numpy as np
import onnxruntime
from lstm_mlp import WINDOW, onnx_session, windows_of
from safetensors.numpy import load_file


def main() -> None:
    rows = load_file(sys.argv[2])["rows"]
    session = onnx_session(load_file(sys.argv[1]), batch=1, threads=1)

    # Bound buffers spare each run its copies and allocations.
    window = np.zeros((WINDOW, 1, rows.shape[1]), np.float32)
    result = np.zeros((1, 3), np.float32)
    binding = session.io_binding()
    binding.bind_ortvalue_input("x0", onnxruntime.OrtValue.ortvalue_from_numpy(window))
    binding.bind_ortvalue_output("probabilities", onnxruntime.OrtValue.ortvalue_from_numpy(result))
    windows = windows_of(rows).swapaxes(0, 1)

    def timed_run(index: int) -> float:
        window[:, 0] = windows[index % len(windows)]
        start_ns = time.perf_counter_ns()
        session.run_with_iobinding(binding)
        return (time.perf_counter_ns() - start_ns) / 1000

    probabilities: list[float] = []
    for index in range(len(windows)):
        timed_run(index)
        probabilities += result[0].tolist()
    print(probabilities, flush=True)

    for line in sys.stdin:
        count, pause_us = map(int, line.split())
        times_us = []
        for index in range(count):
            if pause_us:
                time.sleep(pause_us / 1e6)
            times_us.append(timed_run(index))
        print(times_us, flush=True)


if __name__ == "__main__":
    main()
