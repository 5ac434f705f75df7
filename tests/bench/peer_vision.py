"""Times ONNX Runtime on the segmenter's network, with weights that weldloop exported.

Arguments: the weights, and a safetensors file with "image". It first prints its logits as one line. Then, for
each line "COUNT" that it reads, it prints COUNT times in microseconds of this thread's processor time.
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
BLOCKS = [[0, 2], [5, 7], [10, 12, 14], [17, 19, 21], [24, 26, 28]]


def build_model(weights: dict[str, Floats], shape: tuple[int, ...]) -> bytes:
    nodes: list[NodeProto] = []

    def add(op: str, *inputs: str, **attributes: object) -> str:
        nodes.append(helper.make_node(op, inputs, [f"v{len(nodes)}"], **attributes))
        return f"v{len(nodes) - 1}"

    def convolve(name: str, x: str) -> str:
        return add("Relu", add("Conv", x, f"{name}.weight", f"{name}.bias", pads=[1] * 4))

    x, skips = "image", []
    for block, layers in enumerate(BLOCKS):
        x = add("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]) if block else x
        for layer in layers:
            x = convolve(f"features.{layer}", x)
        skips.append(x)
    for level, skip in enumerate(reversed(skips[:-1])):
        # This is the one form of Resize that keeps ONNX Runtime in its fast blocked layout.
        x = add("Resize", x, "", "scales", coordinate_transformation_mode="asymmetric", nearest_mode="floor")
        x = add("Concat", skip, x, axis=1)
        x = convolve(f"decoder.{2 * level + 1}", convolve(f"decoder.{2 * level}", x))
    nodes.append(helper.make_node("Conv", [x, "head.weight", "head.bias"], ["logits"]))
    constants = {**weights, "scales": np.array([1, 1, 2, 2], np.float32)}
    graph = helper.make_graph(
        nodes,
        "vgg_unet",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return bytes(model.SerializeToString())


def main() -> None:
    weights = load_file(sys.argv[1])
    image = load_file(sys.argv[2])["image"][None, None]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    model = build_model(weights, image.shape)
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    logits = np.zeros((1, len(weights["head.bias"]), *image.shape[2:]), np.float32)
    binding = session.io_binding()
    binding.bind_ortvalue_input("image", onnxruntime.OrtValue.ortvalue_from_numpy(image))
    binding.bind_ortvalue_output("logits", onnxruntime.OrtValue.ortvalue_from_numpy(logits))

    def timed_run() -> float:
        start_ns = time.thread_time_ns()
        session.run_with_iobinding(binding)
        return (time.thread_time_ns() - start_ns) / 1000

    timed_run()
    print(logits[0].transpose(1, 2, 0).ravel().tolist(), flush=True)
    for line in sys.stdin:
        print([timed_run() for _ in range(int(line))], flush=True)


if __name__ == "__main__":
    main()
