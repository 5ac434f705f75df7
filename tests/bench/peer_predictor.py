"""Times ONNX Runtime on one window at a time, with weights that weldloop exported.

Arguments: the weights, and a safetensors file with "rows". It first prints its probabilities for every
window as one line. Then, for each line "COUNT PAUSE_US" that it reads, it prints COUNT times in microseconds.
"""

import sys
import time
from typing import TypeAlias

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

Floats: TypeAlias = NDArray[np.float32]
WINDOW = 20


def onnx_gate_order(matrix: Floats) -> Floats:
    inputs, forget, cell, output = np.split(matrix, 4)
    return np.concatenate([inputs, output, forget, cell])


def build_model(weights: dict[str, Floats], width: int) -> bytes:
    constants = {name: value for name, value in weights.items() if name.startswith("fc")}
    hidden = weights["lstm.weight_hh_l0"].shape[1]
    layers = sum(name.startswith("lstm.weight_hh") for name in weights)
    nodes = []
    for layer in range(layers):
        part = {
            name: onnx_gate_order(weights[f"lstm.{name}_l{layer}"])
            for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        }
        constants[f"w{layer}"] = part["weight_ih"][None]
        constants[f"r{layer}"] = part["weight_hh"][None]
        constants[f"b{layer}"] = np.concatenate([part["bias_ih"], part["bias_hh"]])[None]
        # The top layer gives only its last step, which is all that the MLP reads.
        outputs = ["", f"y{layer}"] if layer == layers - 1 else [f"y{layer}"]
        inputs = [f"x{layer}", f"w{layer}", f"r{layer}", f"b{layer}"]
        nodes.append(helper.make_node("LSTM", inputs, outputs, hidden_size=hidden))
        nodes.append(helper.make_node("Squeeze", [f"y{layer}", "axis"], [f"x{layer + 1}"]))
    nodes += [
        helper.make_node("Gemm", [f"x{layers}", "fc1.weight", "fc1.bias"], ["mixed"], transB=1),
        helper.make_node("Relu", ["mixed"], ["active"]),
        helper.make_node("Gemm", ["active", "fc2.weight", "fc2.bias"], ["logits"], transB=1),
        helper.make_node("Softmax", ["logits"], ["probabilities"]),
    ]
    graph = helper.make_graph(
        nodes,
        "lstm_mlp",
        [helper.make_tensor_value_info("x0", TensorProto.FLOAT, [WINDOW, 1, width])],
        [helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, [1, 3])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()]
        + [numpy_helper.from_array(np.array([1]), "axis")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return bytes(model.SerializeToString())


def main() -> None:
    rows = load_file(sys.argv[2])["rows"]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    model = build_model(load_file(sys.argv[1]), rows.shape[1])
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    # Bound buffers spare each run its copies and allocations.
    window = np.zeros((WINDOW, 1, rows.shape[1]), np.float32)
    result = np.zeros((1, 3), np.float32)
    binding = session.io_binding()
    binding.bind_ortvalue_input("x0", onnxruntime.OrtValue.ortvalue_from_numpy(window))
    binding.bind_ortvalue_output("probabilities", onnxruntime.OrtValue.ortvalue_from_numpy(result))
    windows = np.lib.stride_tricks.sliding_window_view(rows, WINDOW, axis=0).transpose(0, 2, 1)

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
