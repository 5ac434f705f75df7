"""Times ONNX Runtime on one window of PIGeoRNN, with weights that weldloop exported.

Arguments: the weights, and a safetensors file with the scaled "temperature", "deposit" and "source" frames of
a simulated wall. It first prints its forecasts as one line. Then, for each line "COUNT" that it reads, it
prints COUNT times in microseconds of this thread's processor time.
"""

import sys
import time
from typing import TypeAlias

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

Floats: TypeAlias = NDArray[np.float32]
PATCH = 3
TREND_GAIN = 30


class Builder:
    def __init__(self, weights: dict[str, Floats], rows: int, columns: int) -> None:
        channels = len(weights["encoder.1.bias"])
        self.constants = {name: value.copy() for name, value in weights.items() if "origin" not in name}
        # What is constant goes into the biases, which spares the peer three additions a step.
        for layer, origin in ("encoder.0", "origin.0"), ("decoder.1", "origin.1"):
            observed = weights[f"{origin}.weight"][:, 1::2].sum(axis=(1, 2, 3))
            self.constants[f"{layer}.bias"] += weights[f"{origin}.bias"] + observed
        for name, value in self.constants.items():
            if name.endswith(("temporal.bias", "spatial.bias")):
                value[:channels] += 1
        self.constants["zero"] = np.zeros((1, channels, rows // PATCH, columns // PATCH), np.float32)
        self.constants["gain"] = np.array(TREND_GAIN, np.float32)
        self.nodes: list[NodeProto] = []
        self.hidden = ["zero", "zero"]
        self.temporal = ["zero", "zero"]
        self.spatial = "zero"

    def add(self, op: str, *inputs: str, **attributes: object) -> str:
        self.nodes.append(helper.make_node(op, inputs, [f"v{len(self.nodes)}"], **attributes))
        return f"v{len(self.nodes) - 1}"

    def convolve(self, name: str, *inputs: str) -> str:
        x = self.add("Concat", *inputs, axis=1) if len(inputs) > 1 else inputs[0]
        pad = self.constants[f"{name}.weight"].shape[2] // 2
        return self.add("Conv", x, f"{name}.weight", f"{name}.bias", pads=[pad] * 4)

    def gates(self, name: str, count: int, *inputs: str) -> list[str]:
        x = self.convolve(name, *inputs)
        parts = [f"{x}.{index}" for index in range(count)]
        self.nodes.append(helper.make_node("Split", [x], parts, axis=1))
        return parts

    def silu(self, x: str) -> str:
        return self.add("Mul", x, self.add("Sigmoid", x))

    def remember(self, memory: str, gates: list[str]) -> str:
        kept = self.add("Mul", self.add("Sigmoid", gates[0]), memory)
        return self.add(
            "Add", kept, self.add("Mul", self.add("Sigmoid", gates[1]), self.add("Tanh", gates[2]))
        )

    def step_cell(self, cell: int, x: str) -> str:
        by_time = self.gates(f"cells.{cell}.temporal", 4, x, self.hidden[cell])
        by_space = self.gates(f"cells.{cell}.spatial", 3, x, self.spatial)
        self.temporal[cell] = self.remember(self.temporal[cell], by_time)
        self.spatial = self.remember(self.spatial, by_space)
        mixed = self.gates(f"cells.{cell}.memories", 2, self.temporal[cell], self.spatial)
        output = self.add("Sigmoid", self.add("Add", by_time[3], mixed[0]))
        self.hidden[cell] = self.add("Mul", output, self.add("Tanh", mixed[1]))
        return self.hidden[cell]

    def forecast(self, known: int, window: int) -> list[str]:
        u, before, forecasts = "", "temperature0", []
        for t in range(window - 1):
            u = f"temperature{t}" if t < known else u
            plan = [f"{kind}{frame}" for kind in ("deposit", "source") for frame in (t, t + 1)]
            trend = self.add("Tanh", self.add("Mul", self.add("Sub", u, before), "gain"))
            before = u
            nodes = self.add("Concat", u, trend, *plan, axis=1)
            features = self.silu(self.convolve("encoder.0", self.add("SpaceToDepth", nodes, blocksize=PATCH)))
            state = self.step_cell(1, self.step_cell(0, self.convolve("encoder.1", features)))
            if t + 1 < known:
                continue
            context = self.add("DepthToSpace", self.convolve("decoder.0", features, state), blocksize=PATCH)
            x = self.silu(self.convolve("decoder.2", self.silu(self.convolve("decoder.1", nodes, context))))
            u = self.add("Mul", self.add("Add", u, self.convolve("decoder.3", x)), f"deposit{t + 1}")
            forecasts.append(u)
        return forecasts


def main() -> None:
    frames = load_file(sys.argv[2])
    window, rows, columns = frames["deposit"].shape
    inputs = {f"{kind}{t}": frame[None, None] for kind in frames for t, frame in enumerate(frames[kind])}
    builder = Builder(load_file(sys.argv[1]), rows, columns)
    outputs = {
        name: np.zeros((1, 1, rows, columns), np.float32)
        for name in builder.forecast(len(frames["temperature"]), window)
    }
    graph = helper.make_graph(
        builder.nodes,
        "pigeornn",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 1, rows, columns]) for name in inputs],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 1, rows, columns]) for name in outputs],
        [numpy_helper.from_array(value, name) for name, value in builder.constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    binding = session.io_binding()
    for name, frame in inputs.items():
        binding.bind_ortvalue_input(name, onnxruntime.OrtValue.ortvalue_from_numpy(frame))
    for name, frame in outputs.items():
        binding.bind_ortvalue_output(name, onnxruntime.OrtValue.ortvalue_from_numpy(frame))

    def timed_run() -> float:
        start_ns = time.thread_time_ns()
        session.run_with_iobinding(binding)
        return (time.thread_time_ns() - start_ns) / 1000

    timed_run()
    print(np.concatenate(list(outputs.values())).ravel().tolist(), flush=True)
    for line in sys.stdin:
        print([timed_run() for _ in range(int(line))], flush=True)


if __name__ == "__main__":
    main()
