"""PIGeoRNN in PyTorch, with weights that weldloop exported. Frames are [batch, 1, rows, columns]."""

import torch
from torch import Tensor
from torch.nn import functional

PATCH = 3
TREND_GAIN = 30


class Pigeornn:
    def __init__(self, weights: dict[str, Tensor], layout: torch.memory_format) -> None:
        self.layout = layout
        self.weights = {
            name: self.laid_out(value.clone()).requires_grad_() for name, value in weights.items()
        }

    def laid_out(self, x: Tensor) -> Tensor:
        return x.contiguous(memory_format=self.layout) if x.dim() == 4 else x

    def convolve(self, name: str, *parts: Tensor) -> Tensor:
        x = self.laid_out(torch.cat(parts, 1) if len(parts) > 1 else parts[0])
        weight = self.weights[f"{name}.weight"]
        return functional.conv2d(x, weight, self.weights[f"{name}.bias"], padding=weight.shape[2] // 2)

    def step_cell(self, cell: int, x: Tensor, state: dict[str, Tensor]) -> Tensor:
        def remember(memory: str, gates: tuple[Tensor, ...]) -> Tensor:
            kept = torch.sigmoid(gates[0] + 1) * state[memory]
            state[memory] = torch.addcmul(kept, gates[1].sigmoid(), gates[2].tanh())
            return state[memory]

        by_time = self.convolve(f"cells.{cell}.temporal", x, state[f"hidden{cell}"]).chunk(4, 1)
        by_space = self.convolve(f"cells.{cell}.spatial", x, state["spatial"]).chunk(3, 1)
        memories = remember(f"temporal{cell}", by_time), remember("spatial", by_space)
        mixed = self.convolve(f"cells.{cell}.memories", *memories).chunk(2, 1)
        state[f"hidden{cell}"] = torch.sigmoid(by_time[3] + mixed[0]) * mixed[1].tanh()
        return state[f"hidden{cell}"]

    def forecast(self, inputs: dict[str, Tensor]) -> Tensor:
        """`inputs` are named as in weldloop's graph. The result is [batch, ahead, rows, columns]."""
        known = sum(name.startswith("temperature") for name in inputs)
        window = sum(name.startswith("deposit") for name in inputs)
        origin = torch.cat([inputs["filmed"], inputs["observed"]], 1)
        patch_origin = self.convolve("origin.0", to_patches(origin))
        node_origin = self.convolve("origin.1", origin)
        gain = inputs["observed"] * TREND_GAIN
        u = before = inputs["temperature.0"]
        state: dict[str, Tensor] = {}
        forecasts = []
        for t in range(window - 1):
            u = inputs[f"temperature.{t}"] if t < known else u
            plan = [inputs[f"{kind}.{frame}"] for kind in ("deposit", "source") for frame in (t, t + 1)]
            nodes = torch.cat([u, torch.tanh((u - before) * gain), *plan], 1)
            before = u
            features = functional.silu(self.convolve("encoder.0", to_patches(nodes)) + patch_origin)
            x = self.convolve("encoder.1", features)
            memories = "hidden0", "hidden1", "temporal0", "temporal1", "spatial"
            state = state or dict.fromkeys(memories, torch.zeros_like(x))
            x = self.step_cell(1, self.step_cell(0, x, state), state)
            if t + 1 < known:
                continue
            context = from_patches(self.convolve("decoder.0", features, x))
            x = functional.silu(self.convolve("decoder.1", nodes, context) + node_origin)
            x = functional.silu(self.convolve("decoder.2", x))
            u = (u + self.convolve("decoder.3", x)) * inputs[f"deposit.{t + 1}"]
            forecasts.append(u)
        return torch.cat(forecasts, 1)


# Unlike in pixel_unshuffle(), a node's channels stay together.
def to_patches(x: Tensor) -> Tensor:
    batch, channels, rows, columns = x.shape
    parts = x.reshape(batch, channels, rows // PATCH, PATCH, columns // PATCH, PATCH)
    return parts.permute(0, 2, 4, 3, 5, 1).flatten(3).permute(0, 3, 1, 2)


def from_patches(x: Tensor) -> Tensor:
    batch, _, rows, columns = x.shape
    parts = x.reshape(batch, PATCH, PATCH, -1, rows, columns).permute(0, 4, 1, 5, 2, 3)
    return parts.reshape(batch, rows * PATCH, columns * PATCH, -1).permute(0, 3, 1, 2)
