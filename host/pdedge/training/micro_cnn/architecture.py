"""How the micro-CNN is trained."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from pdedge.reading.inputs import read_pattern
from pdedge.reading.waveforms import ReadOptions
from pdedge.training.architecture import Architecture, InputCheck, Labelled
from pdedge.training.fitting import Examples, Loss, Recipe
from pdedge.training.micro_cnn import views
from pdedge.training.micro_cnn.outliers import outliers
from pdedge_device.manifest import ImageSettings
from pdedge_device.runtime.images import Frame
from pdedge_export.frontend import host_resizer
from pdedge_models.micro_cnn import SIDE, MicroCNN

VIEWS_IN_ALL = 30_000  # an epoch of the default preset is this many moved copies of the training images,
MOST_VIEWS = 400  # unless the set is so small that each would have more than these
OUTLIERS = 4_000
LABEL_SMOOTHING = 0.05
CHECK_FRAMES = 4


class Pattern(NamedTuple):
    levels: NDArray[np.float32]  # the network's input
    thumbnail: Image.Image


def _range(levels: Tensor) -> Tensor:
    return (levels - levels.amin((2, 3), keepdim=True)).amax((2, 3), keepdim=True).flatten(1)


def input_checks(least_contrast: float) -> tuple[InputCheck, ...]:
    """The contrast is in grey levels of the network's input."""
    return (
        InputCheck("saturated", lambda levels: levels.amin((2, 3), keepdim=True).flatten(1), 200.0),
        InputCheck("blank or saturated: no contrast", lambda levels: -_range(levels), -least_contrast),
    )


class MicroCNNTraining(Architecture[Pattern]):
    kind = "image"
    presets = MappingProxyType(
        {
            "default": Recipe(
                4, batch_size=64, learning_rate=3e-3, weight_decay=0.05, muon=8, patience=3, tolerance=0.15
            ),
            "paper": Recipe(500, batch_size=4, learning_rate=1e-4, annealed=False, patience=50),
        }
    )
    shares = (0.7, 0.15, 0.15)
    integer_activations = True
    pretrained = "micro-cnn"
    layers: Callable[[int], nn.Module] = MicroCNN
    varied = True  # the default preset also shows moved and turned views
    threads = 1  # a second one gains little on so small a network, and on a busy machine it loses much
    input_checks = input_checks(least_contrast=2.0)

    @staticmethod
    def read(path: Path, reading: ReadOptions, image: ImageSettings) -> tuple[Pattern, NDArray[Any]]:
        frame = read_pattern(path, reading, image)
        levels = host_resizer()(frame).copy()
        return Pattern(levels, views.thumbnail(frame)), levels

    def training_examples(self, files: Sequence[Labelled[Pattern]]) -> Examples:
        plain = self.examples(files)
        if self.preset == "paper" or not self.varied:
            return plain
        count = int(np.clip(VIEWS_IN_ALL // len(files), 2, MOST_VIEWS))
        moved = (views.moved(file.content.thumbnail, self.random) for _ in range(count - 1) for file in files)
        return Examples(torch.cat([plain.inputs, shrunk(moved)]), plain.labels.repeat(count))

    def examples(self, files: Sequence[Labelled[Pattern]]) -> Examples:
        return Examples(_batch(file.content.levels for file in files), torch.tensor([file.label for file in files]))

    def network(self, classes: int, training: Examples) -> nn.Module:
        return self.layers(classes).to(memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]

    def recipe(self, training: Examples) -> Recipe:
        recipe = super().recipe(training)
        return replace(recipe, learning_rate=4e-3, weight_decay=0.5) if self.specialising else recipe

    def loss(self, training: Examples) -> Loss:
        if self.preset == "paper":
            return nn.functional.cross_entropy
        balance = 1 / training.labels.bincount()
        return partial(nn.functional.cross_entropy, weight=balance, label_smoothing=LABEL_SMOOTHING)

    def outliers(self, *, noise: bool) -> Tensor:
        return shrunk(outliers(OUTLIERS, self.random, noise=noise))

    def augment(self, inputs: Tensor) -> Tensor:
        if self.preset == "paper" or not self.varied:
            return inputs
        return views.turned(inputs, views.SPECIALISING if self.specialising else views.AFRESH)

    def check_vectors(self) -> tuple[NDArray[Any], Tensor]:
        frames = np.stack(list(outliers(CHECK_FRAMES, self.random, noise=False)))
        return frames, shrunk(frames)


def shrunk(frames: Iterable[Frame]) -> Tensor:
    resize = host_resizer()
    return _batch(resize(frame) for frame in frames)


def _batch(levels: Iterable[NDArray[np.float32]]) -> Tensor:
    return torch.from_numpy(np.fromiter(levels, np.dtype((np.float32, (SIDE, SIDE))))).unsqueeze(1)
