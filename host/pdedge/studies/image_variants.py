"""A variant of the Lanczos paper's experiments."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from pdedge.studies.design import Variant
from pdedge.studies.interpolations import CLEAN, CONDITIONS, Shrinker
from pdedge.support.parallel import on_all_cores
from pdedge.training.architecture import FitChoices, Labelled
from pdedge.training.fitting import Examples, Recipe
from pdedge.training.micro_cnn.architecture import MicroCNNTraining, Pattern
from pdedge_models.micro_cnn import FullSizeCNN, MicroCNN
from pdedge_models.mobile_networks import mobilenet_v2, resnet_18, shufflenet_v2

NETWORKS: dict[str, Callable[[int], nn.Module]] = {
    "micro-cnn": MicroCNN,
    "full-size-cnn": FullSizeCNN,
    "shufflenet-v2": shufflenet_v2,
    "mobilenet-v2": mobilenet_v2,
    "resnet-18": resnet_18,
}
EPOCHS, BATCH_SIZE = 30, 32

Files = Sequence[Labelled[Pattern]]


class ImageVariant(MicroCNNTraining):
    varied = False  # it learns from the files alone, as the paper does: moved views would hide what is being compared

    def __init__(self, files: Files, choices: FitChoices, variant: Variant, shrink: Shrinker) -> None:
        super().__init__(files, choices)
        self._variant, self._shrink, self.layers = variant, shrink, NETWORKS[variant.network]
        self._conditions = CONDITIONS if variant.disturbed else (CLEAN,)

    def examples(self, files: Files) -> Examples:
        return self._under(self.random.choice(self._conditions, len(files)).tolist(), files)

    def tests(self, files: Files) -> Iterator[tuple[str, Examples]]:
        return ((condition, self._under([condition] * len(files), files)) for condition in self._conditions)

    def recipe(self, training: Examples) -> Recipe:
        recipe = super().recipe(training)
        if self.preset == "paper":
            return recipe
        muon = recipe.muon * self._variant.muon
        return replace(recipe, epochs=EPOCHS, patience=EPOCHS, batch_size=BATCH_SIZE, muon=muon)

    def _under(self, conditions: Sequence[str], files: Files) -> Examples:
        wanted = [(file.path, each, self._variant.interpolation) for file, each in zip(files, conditions, strict=True)]
        inputs = np.stack(list(on_all_cores(lambda request: self._shrink(*request), wanted, "shrinking")))
        return Examples(torch.from_numpy(inputs).unsqueeze(1), torch.tensor([file.label for file in files]))
