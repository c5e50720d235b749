"""One variant with one seed: split, fit, and answer for the test files."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from pdedge.classifying.evaluation import Answer
from pdedge.datasets.dataset import Dataset
from pdedge.datasets.near_duplicates import Indices, fingerprints, has_near
from pdedge.datasets.splits import Split, Splitter
from pdedge.studies.design import Design, Settings, Variant
from pdedge.studies.fits.deployment import deploy
from pdedge.studies.fits.images import ImageFit
from pdedge.studies.fits.shrinking import Shrinker
from pdedge.studies.fits.waveforms import WaveformFit
from pdedge.training.architecture import labelled_files
from pdedge.training.fitting import Examples, fit, predict
from pdedge_device.errors import CheckError
from pdedge_device.manifest import Manifest
from pdedge_models.focal_loss import FocalLoss

FITS: dict[str, type[ImageFit | WaveformFit]] = {"image": ImageFit, "waveform": WaveformFit}


@dataclass
class Trial:
    answers: dict[str, list[Answer]]  # under each condition
    figures: dict[str, float]
    notes: list[str] = field(default_factory=list)
    has_model: bool = False


class Trials:
    """One study on one set. `readings` are what `Architecture.read` gave for each file."""

    def __init__(
        self, design: Design, settings: Settings, data: Dataset, readings: Sequence[tuple[Any, NDArray[Any]]]
    ) -> None:
        self._design, self._settings, self._data = design, settings, data
        contents, sketches = zip(*readings, strict=True)
        self._files = labelled_files(data, contents)
        self._prints = fingerprints(sketches)
        self._shrinker = Shrinker(variant.interpolation for variant in design.variants.values())
        self.splitter = Splitter(data, sketches)

    def run(self, name: str, seed: int, checkpoints: Path, model: Path | None) -> Trial:
        """Given a path for the `model`, the network is also compiled, timed and saved."""
        variant, classes = self._design.variants[name], self._data.classes
        architecture = self._architecture(variant, seed)
        split = self._split(variant, architecture.shares, seed)
        seen, watched, held_out = split.parts
        training = architecture.training_examples([self._files[index] for index in seen])
        validation = architecture.examples([self._files[index] for index in watched])
        torch.manual_seed(seed)
        network = architecture.network(len(classes), training)
        figures = self._fit(architecture, network, training, validation, seed, checkpoints)
        figures["leaked"] = self._leaked(seen, held_out)
        trial = Trial(dict(self._answers(architecture, network, held_out)), figures, list(split.notes))
        if model:
            manifest = Manifest(variant.network, classes, "simulated" if self._data.simulated else "user")
            try:
                trial.figures |= deploy(network, manifest, training, validation, model)
                trial.has_model = True
            except CheckError as error:
                trial.notes.append(f"{name}, seed {seed}: {error}")
        return trial

    def _architecture(self, variant: Variant, seed: int) -> ImageFit | WaveformFit:
        if self._data.kind == "image":
            return ImageFit(self._files, variant, self._settings, seed, self._shrinker)
        return WaveformFit(self._files, variant, self._settings, seed)

    def _split(self, variant: Variant, shares: Sequence[float], seed: int) -> Split:
        if variant.split == "random":
            return random_split(self._data.labels, shares, seed)
        return self.splitter.split(shares, seed, self._settings.blocked or variant.split == "blocked")

    def _fit(
        self,
        architecture: ImageFit | WaveformFit,
        network: nn.Module,
        training: Examples,
        validation: Examples,
        seed: int,
        checkpoints: Path,
    ) -> dict[str, float]:
        recipe, loss = architecture.recipe(training), architecture.loss(training)
        recipe = replace(recipe, epochs=self._settings.epochs or recipe.epochs)
        shown = []  # a resumed fit is timed over the batches that it still had to do

        def augment(batch: Examples) -> Examples:
            shown.append((len(batch.labels), time.process_time()))
            return Examples(architecture.augment(batch.inputs), batch.labels)

        losses = fit(
            network, training, validation, recipe, loss=loss, augment=augment, seed=seed, checkpoints=checkpoints
        )
        parameters = sum(weights.numel() for weights in network.parameters())
        figures = {"epochs": len(losses), "parameters": parameters, "weights_mib": 4 * parameters / 2**20}
        if shown:
            epochs_timed = sum(size for size, _ in shown) / len(training.labels)
            figures["epoch_seconds"] = (time.process_time() - shown[0][1]) / epochs_timed
        return figures | ({"gamma": loss.gamma} if isinstance(loss, FocalLoss) else {})

    def _answers(
        self, architecture: ImageFit | WaveformFit, network: nn.Module, part: Indices
    ) -> Iterator[tuple[str, list[Answer]]]:
        """The likeliest class of each file, over all its windows. As in the papers, there is no `unknown`."""
        examples, classes = [self._data.examples[index] for index in part], self._data.classes
        # Labelled with its place in the part, each window tells which file it is from.
        numbered = [self._files[index]._replace(label=place) for place, index in enumerate(part)]
        for condition, (inputs, places) in architecture.tests(numbered):
            sums = torch.zeros(len(part), len(classes)).index_add(0, places, predict(network, inputs).softmax(1))
            confidences, labels = (sums / places.bincount().unsqueeze(1)).max(1)
            decided = zip(examples, labels.tolist(), confidences.tolist(), strict=True)
            yield condition, [Answer(e.name, e.label, classes[label], confidence) for e, label, confidence in decided]

    def _leaked(self, seen: Indices, held_out: Indices) -> float:
        """The share of the test files whose source, or a near-duplicate, was trained on."""
        sources = {self._data.examples[index].source for index in seen} - {None}
        shares_source = [self._data.examples[index].source in sources for index in held_out]
        return float(np.mean(has_near(self._prints[held_out], self._prints[seen]) | shares_source))


def random_split(labels: Indices, shares: Sequence[float], seed: int) -> Split:
    """The papers' way: each class is shuffled and cut, with no regard for where its files came from."""
    random, places = np.random.default_rng(seed), np.zeros(len(labels), np.intp)
    for label in np.unique(labels):
        files = random.permutation(np.flatnonzero(labels == label))
        sizes = [max(1, round(share * len(files))) for share in shares[1:]]
        places[files] = np.repeat(range(len(shares)), [len(files) - sum(sizes), *sizes])
    return Split(tuple(np.flatnonzero(places == part) for part in range(len(shares))), ())
