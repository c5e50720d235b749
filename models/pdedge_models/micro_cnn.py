"""The micro-CNN. Only its size is published (28×28, three classes, 28,883 parameters); the layers are ours."""

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, max_pool2d, relu

SIDE = 28
POOLED_SIDE = 12
LEAST_RANGE = 1.0  # grey levels: a blank image is not stretched into a pattern


class MicroCNN(nn.Module):
    """From a batch of (1, 28, 28) grey levels to logits."""

    def __init__(self, classes: int = 3) -> None:
        super().__init__()
        self.first = nn.Conv2d(1, 16, 5)
        self.second = nn.Conv2d(16, 48, 5)
        self.classifier = nn.Linear(48 * 8 * 8, classes)

    def forward(self, levels: Tensor) -> Tensor:
        strokes = max_pool2d(relu(self.first(stretch(levels))), 2)
        logits: Tensor = self.classifier(relu(self.second(strokes)).flatten(1))
        return logits


def stretch(levels: Tensor) -> Tensor:
    """Each image from 0 to 1, so that neither its contrast nor a raised noise floor matters."""
    above_floor = levels - levels.amin((2, 3), keepdim=True)
    return above_floor * (1 / above_floor.amax((2, 3), keepdim=True).clamp(min=LEAST_RANGE))


class FullSizeCNN(MicroCNN):
    """The micro-CNN on a frame that has not been shrunk. The Lanczos paper's Table 7 has one, but does not describe it.

    The first layer sees every pixel, and its maps are averaged down to the size that they have for 28×28.
    The weights are thus the micro-CNN's in shape and number, and only the input differs.
    """

    def forward(self, levels: Tensor) -> Tensor:
        strokes = torch.cat([self._strokes(frame) for frame in torch.split(levels, 1)])  # one frame's maps are 16 MB
        logits: Tensor = self.classifier(relu(self.second(strokes)).flatten(1))
        return logits

    def _strokes(self, frame: Tensor) -> Tensor:
        return adaptive_avg_pool2d(relu(max_pool2d(self.first(stretch(frame.float())), 2)), POOLED_SIDE)
