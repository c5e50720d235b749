"""One architecture, fitted once: its pieces go into the fitting loop, and a model file comes out."""

import copy
import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import nn

from pdedge.training.architecture import Architecture, Labelled
from pdedge.training.confidence import fit_temperature
from pdedge.training.fitting import Examples, fit, predict
from pdedge.training.novelty import Guarded, has_no_pd_class, with_familiarity, with_outliers
from pdedge.training.packaging import package, spread
from pdedge_device.errors import InputError
from pdedge_device.manifest import Manifest
from pdedge_export.model.file import ModelFile
from pdedge_export.model.onnx_export import weights_of

HEAD_START = 0.85  # of each class's training examples right, from which a model knows tinherited classes already

Files = Sequence[Labelled[Any]]


class Start(NamedTuple):
    model: ModelFile
    chosen: bool  # by the user; otherwise it serves only if it has a head start


def learn(
    architecture: Architecture[Any],
    manifest: Manifest,
    training_files: Files,
    validation_files: Files,
    *,
    start: Start | None = None,
    seed: int = 0,
    epochs: int | None = None,
    checkpoints: Path | None = None,
) -> ModelFile:
    """`manifest` names the classes; the model's own also has the temperature, the guards and the record of the fit."""
    training = architecture.training_examples(training_files)
    validation = architecture.examples(validation_files)
    torch.manual_seed(seed)
    network = architecture.network(len(manifest.classes), training)
    recipe = architecture.recipe(training)
    fine_tuned = False
    if start:
        inherited = _started_from(network, start.model, manifest.classes)
        head_start = _accuracy(inherited, training) >= HEAD_START
        if fine_tuned := head_start or start.chosen:
            network = inherited
        if head_start:  # the whole recipe would wash out what it knows
            recipe = replace(recipe, epochs=math.ceil(recipe.epochs / 2), learning_rate=recipe.learning_rate / 3)
    recipe = replace(recipe, epochs=epochs or recipe.epochs)
    loss = architecture.loss(training)
    outliers = architecture.outliers(noise=not has_no_pd_class(manifest.classes))

    def augment(batch: Examples) -> Examples:
        inputs, labels = batch if outliers is None else with_outliers(batch, outliers)
        return Examples(architecture.augment(inputs), labels)

    losses = fit(
        network,
        training,
        validation,
        recipe,
        loss=loss if outliers is None else with_familiarity(loss),
        augment=augment,
        seed=seed,
        checkpoints=checkpoints,
    )
    manifest = replace(
        manifest,
        temperature=fit_temperature(predict(network, validation.inputs), validation.labels),
        training=manifest.training | {"recipe": asdict(recipe), "epochs": len(losses), "fine_tuned": fine_tuned},
    )
    guarded = Guarded(network, architecture.input_checks, exposed=outliers is not None)
    return package(architecture, guarded, manifest, training, validation)


def _accuracy(network: nn.Module, examples: Examples) -> float:
    """Of the class that fares worst, on a sample."""
    inputs, labels = spread(examples, 1000)
    right = predict(network, inputs).argmax(dim=1) == labels
    return min(float(right[labels == label].float().mean()) for label in set(labels.tolist()))


def _started_from(fresh: nn.Module, start: ModelFile, classes: Sequence[str]) -> nn.Module:
    """The network with the weights of `start`. A class that it did not know begins as the mean of its classes."""
    network = copy.deepcopy(fresh)
    weights = weights_of(start.float_graph)
    known = [name.casefold() for name in start.manifest.classes]
    rows = [known.index(name) if name in known else len(known) for name in map(str.casefold, classes)]
    head = [name for name, layer in network.named_modules() if isinstance(layer, nn.Linear)][-1]
    try:
        for name in (f"{head}.weight", f"{head}.bias"):
            weights[name] = torch.cat([weights[name], weights[name].mean(dim=0, keepdim=True)])[rows]
        network.load_state_dict(network.state_dict() | weights)
    except (LookupError, RuntimeError) as error:
        expected = "expected a model to start from with the same layers, found others"
        raise InputError(f"{expected}; give the preset and options that it was trained with") from error
    return network
