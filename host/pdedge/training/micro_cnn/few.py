"""How the micro-CNN is trained on a few files a class.

So few files cannot teach a shape that holds at any phase, and one instrument's phase is steady. The views therefore
keep each cluster where it is in the cycle, and vary all that the test voltage, the gain and the threshold change.
"""

from collections.abc import Sequence
from types import MappingProxyType

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, interpolate

from pdedge.training.architecture import Labelled
from pdedge.training.fitting import Examples, Recipe
from pdedge.training.micro_cnn import views
from pdedge.training.micro_cnn.architecture import MicroCNNTraining, Pattern, shrunk
from pdedge.training.micro_cnn.outliers import outliers
from pdedge_models.micro_cnn import SIDE

VIEWS_A_CLASS = 1600
OUTLIERS = 500
LOG_ZOOM = 0.8  # in amplitude
LOG_BEND = 0.3  # of the amplitude axis, in its scale and in its power, at each of a few phases
SHIFT = (0.01, 0.1)  # of the width and the height
BLANKED = 0.2  # the chance that a band of amplitudes is empty, as below a threshold
LEAST_LEFT = 0.15  # of the ink: a view that lost more, off the plot or in a blank band, shows no defect
TURN_CHANCE = 0.4  # below a half, so that classes which differ only in polarity can still be told apart


class FewImagesTraining(MicroCNNTraining):
    # No file is spared for validation, so no epoch is judged: the tolerance passes them all.
    presets = MappingProxyType({"default": Recipe(3, 48, learning_rate=1e-3, weight_decay=0.05, tolerance=100)})
    for_few_files = True

    def training_examples(self, files: Sequence[Labelled[Pattern]]) -> Examples:
        inputs, labels = self.examples(files)
        counts = (VIEWS_A_CLASS // labels.bincount()[labels]).clamp(min=1)  # a rare class's files get more views each
        shown = (torch.arange(int(counts.max()))[:, None] < counts).nonzero()[:, 1]
        torch.manual_seed(self.choices.seed)
        turned = _turned(inputs[shown])
        varied = _thinned(_bent(turned))
        lost = varied.sum((2, 3), keepdim=True) < LEAST_LEFT * turned.sum((2, 3), keepdim=True)
        varied = torch.where(lost, turned, varied)
        return Examples(torch.cat([inputs, varied]), torch.cat([labels, labels[shown]]))

    def outliers(self, *, noise: bool) -> Tensor:
        return shrunk(outliers(OUTLIERS, self.random, noise=noise))

    def augment(self, inputs: Tensor) -> Tensor:
        return views.noisy(inputs)


def _within(reach: float, *shape: int) -> Tensor:
    return reach * (2 * torch.rand(shape) - 1)


def _turned(batch: Tensor) -> Tensor:
    """Half cycles swapped, or upside down. A mirror would move a cluster from the rising voltage to the falling."""
    swap, flip = torch.rand(2, len(batch), 1, 1, 1) < TURN_CHANCE
    batch = torch.where(swap, batch.roll(SIDE // 2, 3), batch)
    return torch.where(flip, batch.flip(2), batch)


def _bent(batch: Tensor) -> Tensor:
    count, cells = len(batch), (2 * torch.arange(SIDE) + 1) / SIDE - 1
    power, scale = (
        interpolate(_within(LOG_BEND, count, 1, 4), SIDE, mode="linear", align_corners=True).exp() for _ in range(2)
    )
    down = cells.sign()[:, None] * cells.abs()[:, None] ** power * scale * _within(LOG_ZOOM, count, 1, 1).exp()
    places = cells.expand_as(down) + _within(2 * SHIFT[0], count, 1, 1), down + _within(2 * SHIFT[1], count, 1, 1)
    return grid_sample(batch, torch.stack(places, dim=3), align_corners=False)


def _thinned(batch: Tensor) -> Tensor:
    """Clusters up to a cell wider or narrower on each side, and some amplitudes blank."""
    count, neighbours = len(batch), torch.stack([batch, batch.roll(1, 3), batch.roll(-1, 3)])
    growth = _within(1, count, 1, 1, 1)
    batch = batch.lerp(torch.where(growth > 0, neighbours.amax(0), neighbours.amin(0)), growth.abs())
    return batch * (torch.rand(count, 1, SIDE // 2, 1) > BLANKED).repeat_interleave(2, dim=2)
