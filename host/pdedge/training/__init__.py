"""From a labelled set of files to a model file. torch is loaded only when training starts."""

from __future__ import annotations

import pkgutil
import tempfile
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pdedge.datasets.dataset import open_dataset
from pdedge.reading.waveforms import AS_SAVED, ReadOptions
from pdedge.support.tools import require_training
from pdedge_device.errors import InputError

if TYPE_CHECKING:
    from pdedge.training.architecture import Architecture
    from pdedge.training.job import Training

ARCHITECTURES = {
    "micro-cnn": "pdedge.training.micro_cnn.architecture:MicroCNNTraining",
    "decpd": "pdedge.training.decpd.architecture:DecPDTraining",
}
FROM_NOTHING = "none"
LEAST_FOLDS = 3  # one to test, one to validate, one to train


def train(
    architecture: str,
    data: str | PathLike[str],
    output: str | PathLike[str],
    *,
    preset: str | None = None,
    start: str | PathLike[str] | None = None,
    seed: int = 0,
    epochs: int | None = None,
    folds: int | None = None,
    blocked: bool = False,
    refit: bool | None = None,
    reading: ReadOptions = AS_SAVED,
    tell: Callable[[str], None] = lambda note: None,
    **options: Any,
) -> Training:
    """Trains, exports, quantizes, checks parity and writes `output`.

    The keywords are the options of `pdedge train`; `start` is its `--from`. `tell` hears each note on the data, such as
    duplicates, before the long work begins.
    """
    _check_architecture(architecture)
    require_training("torch")
    _check_output(Path(output))
    with open_dataset(data) as dataset:  # before torch loads, so that a set past the limits is refused at once
        definition: type[Architecture[Any]] = pkgutil.resolve_name(ARCHITECTURES[architecture])
        from pdedge.training.job import Job, open_parent
        from pdedge.training.learning import Start

        parent = None
        if start is None:
            if definition.pretrained and preset in (None, "default"):
                parent = Start(open_parent(definition.pretrained, architecture), chosen=False)
        elif start != FROM_NOTHING:
            parent = Start(open_parent(start, architecture), chosen=True)
        preset = preset or (parent.model.manifest.training.get("preset", "default") if parent else "default")
        _check_choices(definition, preset, options, epochs, folds)
        job = Job(architecture, definition, preset, options, parent, seed, epochs, folds, blocked, refit, reading)
        return job.run(dataset, Path(output), tell)


def _check_architecture(name: str) -> None:
    if name not in ARCHITECTURES:
        raise InputError(f"expected the architecture {' or '.join(ARCHITECTURES)}, found {name!r}")


def _check_choices(
    definition: type[Architecture[Any]], preset: str, options: Mapping[str, Any], epochs: int | None, folds: int | None
) -> None:
    if preset not in definition.presets:
        raise InputError(f"expected the preset {' or '.join(definition.presets)}, found {preset!r}")
    if foreign := options.keys() - set(definition.option_names):
        raise InputError(f"a model of {definition.kind}s has no option {min(foreign).replace('_', '-')}; leave it out")
    if epochs is not None and epochs < 1:
        raise InputError(f"expected at least 1 epoch, found {epochs}")
    if folds is not None and folds < LEAST_FOLDS:
        raise InputError(f"expected at least {LEAST_FOLDS} folds, to train, validate and test, found {folds}")


def _check_output(output: Path) -> None:
    """Now, rather than after the training."""
    if output.is_dir() or output.suffix.lower() != ".pdm":
        raise InputError(f"{output}: expected the name of a file that ends in .pdm; give -o NAME.pdm")
    with tempfile.TemporaryFile(dir=next(folder for folder in output.resolve().parents if folder.exists())):
        pass
