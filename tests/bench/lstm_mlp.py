"""The predictor's network for PyTorch and for ONNX Runtime, with weights that weldloop exported.

Both take windows as [time, batch, width], which is the layout that they are fastest on.
"""

from typing import TypeAlias

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Floats: TypeAlias = NDArray[np.float32]
WINDOW = 20


def count_layers(weights: dict[str, Floats]) -> int:
    return sum(name.startswith("lstm.weight_hh") for name in weights)


def windows_of(rows: Floats) -> Floats:
    """A view of every window."""
    return np.lib.stride_tricks.sliding_window_view(rows, WINDOW, axis=0).transpose(2, 0, 1)


def onnx_gate_order(matrix: Floats) -> Floats:
    inputs, forget, cell, output = np.split(matrix, 4)
    return np.concatenate([inputs, output, forget, cell])


def onnx_session(weights: dict[str, Floats], batch: int | None, threads: int) -> onnxruntime.InferenceSession:
    """From "x0" to "probabilities"."""
    constants = {name: value for name, value in weights.items() if name.startswith("fc")}
    hidden, width = weights["lstm.weight_hh_l0"].shape[1], weights["lstm.weight_ih_l0"].shape[1]
    layers = count_layers(weights)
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
        outputs, axis = (["", f"y{layer}"], "axis0") if layer == layers - 1 else ([f"y{layer}"], "axis1")
        inputs = [f"x{layer}", f"w{layer}", f"r{layer}", f"b{layer}"]
        nodes.append(helper.make_node("LSTM", inputs, outputs, hidden_size=hidden))
        nodes.append(helper.make_node("Squeeze", [f"y{layer}", axis], [f"x{layer + 1}"]))
    nodes += [
        helper.make_node("Gemm", [f"x{layers}", "fc1.weight", "fc1.bias"], ["mixed"], transB=1),
        helper.make_node("Relu", ["mixed"], ["active"]),
        helper.make_node("Gemm", ["active", "fc2.weight", "fc2.bias"], ["logits"], transB=1),
        helper.make_node("Softmax", ["logits"], ["probabilities"]),
    ]
    graph = helper.make_graph(
        nodes,
        "lstm_mlp",
        [helper.make_tensor_value_info("x0", TensorProto.FLOAT, [WINDOW, batch, width])],
        [helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, [batch, 3])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()]
        + [numpy_helper.from_array(np.array([axis]), f"axis{axis}") for axis in (0, 1)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


class LstmMlp(torch.nn.Module):
    """To the logits."""

    def __init__(self, weights: dict[str, Floats]) -> None:
        super().__init__()
        mixed, hidden = weights["fc1.weight"].shape
        self.lstm = torch.nn.LSTM(weights["lstm.weight_ih_l0"].shape[1], hidden, count_layers(weights))
        self.fc1 = torch.nn.Linear(hidden, mixed)
        self.fc2 = torch.nn.Linear(mixed, len(weights["fc2.bias"]))
        self.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        return self.fc2(torch.relu(self.fc1(self.lstm(windows)[0][-1])))

    def freeze_two_layers(self) -> list[torch.Tensor]:
        """Returns the parameters that still learn."""
        for name, parameter in self.named_parameters():
            parameter.requires_grad_(not name.endswith(("_l0", "_l1")))
        return [parameter for parameter in self.parameters() if parameter.requires_grad]
