"""DecPD (Wu et al., 2025): a CNN beside a BiLSTM, then a GRU with attention, then a DenseNet classifier.

Sequences are (batch, steps, channels) between the blocks, and (batch, channels, steps) inside the convolutional ones.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, get_args

import torch
from torch import Tensor, nn

FEATURES = 36

Ablation = Literal["no-gru", "serial", "plain-classifier"]
ABLATIONS = get_args(Ablation)


@dataclass(frozen=True)
class Shape:
    """The widths of a network, and which of the paper's ablations (its Table 2) it undergoes, if any."""

    convolutions: tuple[int, int, int, int]  # the last is also the width of the BiLSTM, which is added to it
    gru: int
    heads: int
    dense_blocks: int
    dense_layers: int
    growth: int
    steps: int | None = None  # slices are pooled to at most this many steps ahead of the network
    ablation: Ablation | None = None


PRESETS = {
    "compact": Shape((32, 32, 32, 32), gru=32, heads=2, dense_blocks=2, dense_layers=2, growth=16, steps=30),
    "paper": Shape((128, 256, 512, 256), gru=128, heads=8, dense_blocks=4, dense_layers=4, growth=32),
}


def asinh(values: Tensor) -> Tensor:
    if torch.onnx.is_in_onnx_export():
        return values.asinh()
    # torch's own is not vectorised, and took a quarter of the training time.
    size = values.abs().clamp(max=1e18)
    return (size + (size * size + 1).sqrt()).log().copysign(values)


class Normalisation(nn.Module):
    """Standardises each feature on an asinh scale: linear in the noise, logarithmic over the decades of the pulses."""

    centre: Tensor
    knee: Tensor
    mean: Tensor
    deviation: Tensor

    def __init__(self, jitter: float) -> None:
        super().__init__()
        self.jitter = jitter
        self.register_buffer("centre", torch.zeros(FEATURES))
        self.register_buffer("knee", torch.ones(FEATURES))
        self.register_buffer("mean", torch.zeros(FEATURES))
        self.register_buffer("deviation", torch.ones(FEATURES))

    def fit(self, features: Tensor) -> None:
        slices = features.reshape(-1, FEATURES)
        self.centre = slices.median(0).values
        distances = (slices - self.centre).abs()
        # On coarsely quantized records a feature can sit at its median in most slices, or in all.
        knee = torch.maximum(distances.median(0).values, distances.mean(0) / 100)
        self.knee = knee.where(knee > 1e-12, 1.0)
        compressed = asinh((slices - self.centre) / self.knee)
        self.mean, self.deviation = compressed.mean(0), compressed.std(0, correction=0).clamp(min=0.1)

    def forward(self, features: Tensor) -> Tensor:
        scores = (asinh((features - self.centre) * (1 / self.knee)) - self.mean) * (1 / self.deviation)
        return scores + self.jitter * torch.randn_like(scores) if self.training and self.jitter else scores


class SlicePooling(nn.Module):
    """Describes each slice, then keeps the strongest and the mean description of each run of slices."""

    def __init__(self, slices: int, steps: int, width: int) -> None:
        super().__init__()
        self.describe = nn.Sequential(nn.Linear(FEATURES, width), nn.ReLU())
        self.stride = math.ceil(slices / steps)
        self.run = self.stride + slices % self.stride  # runs overlap by the remainder, so that no slice is left out

    def forward(self, features: Tensor) -> Tensor:
        described = self.describe(features).transpose(1, 2)
        strongest = nn.functional.max_pool1d(described, self.run, self.stride)
        return torch.cat([strongest, nn.functional.avg_pool1d(described, self.run, self.stride)], 1).transpose(1, 2)


class Attention(nn.Module):
    """Multi-head self-attention, spelt out because torch's fused form does not export."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.merge = (nn.Linear(width, width) for _ in range(4))

    def weights(self, sequence: Tensor) -> Tensor:
        """(batch, heads, steps, steps): how much each step takes from each other step."""
        query, key = self._by_head(self.query(sequence)), self._by_head(self.key(sequence))
        return torch.softmax(query @ key.transpose(2, 3) * (self.query.in_features / self.heads) ** -0.5, -1)

    def forward(self, sequence: Tensor) -> Tensor:
        gathered = self.weights(sequence) @ self._by_head(self.value(sequence))
        attended: Tensor = sequence + self.merge(gathered.transpose(1, 2).flatten(2))
        return attended

    def _by_head(self, sequence: Tensor) -> Tensor:
        return sequence.reshape(*sequence.shape[:2], self.heads, -1).transpose(1, 2)


def convolution(inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    layer = nn.Conv1d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm1d(outputs), nn.ReLU())


class DenseBlock(nn.Module):
    """Each layer sees the block's input and the output of every layer before it."""

    def __init__(self, width: int, layers: int, growth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(convolution(width + index * growth, growth) for index in range(layers))

    def forward(self, maps: Tensor) -> Tensor:
        for layer in self.layers:
            maps = torch.cat([maps, layer(maps)], 1)
        return maps


def dense_net(width: int, shape: Shape, steps: int) -> tuple[nn.Sequential, int]:
    """Dense blocks, with transitions that halve the channels and the steps; and the width that comes out."""
    stages: list[nn.Module] = []
    for block in range(shape.dense_blocks):
        if block:
            stages += [convolution(width, width // 2, 1), nn.AvgPool1d(min(2, steps))]
            width, steps = width // 2, max(1, steps // 2)
        stages.append(DenseBlock(width, shape.dense_layers, shape.growth))
        width += shape.dense_layers * shape.growth
    return nn.Sequential(*stages), width


class DecPD(nn.Module):
    """Logits from raw features, (batch, slices, 36). In training, noise of σ `jitter` blurs the normalised ones."""

    def __init__(self, classes: int, slices: int, shape: Shape = PRESETS["compact"], jitter: float = 0.0) -> None:
        super().__init__()
        self.parallel = shape.ablation != "serial"
        self.normalisation = Normalisation(jitter)
        self.pooling: nn.Module = nn.Identity()
        inputs, width, steps = FEATURES, shape.convolutions[-1], slices
        if shape.steps:
            self.pooling = SlicePooling(slices, shape.steps, width)
            inputs, steps = 2 * width, slices // self.pooling.stride
        self.cnn = nn.Sequential(*(convolution(*pair) for pair in pairwise((inputs, *shape.convolutions))))
        self.lstm = nn.LSTM(inputs if self.parallel else width, width // 2, 2, batch_first=True, bidirectional=True)
        self.gru = nn.GRU(width, shape.gru, batch_first=True) if shape.ablation != "no-gru" else None
        width = shape.gru if self.gru else width
        self.attention = Attention(width, shape.heads)
        plain = shape.ablation == "plain-classifier"
        self.dense, width = (nn.Sequential(), width) if plain else dense_net(width, shape, steps)
        self.classifier = nn.Linear(width, classes)

    def forward(self, features: Tensor) -> Tensor:
        steps = self.pooling(self.normalisation(features))
        local = self.cnn(steps.transpose(1, 2)).transpose(1, 2)
        sequence = local + self.lstm(steps)[0] if self.parallel else self.lstm(local)[0]
        attended = self.attention(self.gru(sequence)[0] if self.gru else sequence)
        logits: Tensor = self.classifier(self.dense(attended.transpose(1, 2)).mean(2))
        return logits
