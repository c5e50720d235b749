"""One call of `train`: read and split the files, fit, measure on those held out, and save."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pdedge.classifying.evaluation import Answer, Evaluation, answer_all
from pdedge.classifying.model import Model, load
from pdedge.datasets.dataset import Dataset
from pdedge.datasets.near_duplicates import Indices
from pdedge.datasets.splits import Splitter
from pdedge.reading.waveforms import ReadOptions
from pdedge.training.architecture import Architecture, labelled_files
from pdedge.training.learning import Start, learn
from pdedge_device.errors import InputError
from pdedge_device.manifest import UNKNOWN, Manifest
from pdedge_export.model.file import ModelFile
from pdedge_export.storage.cache import cached_folder

SMALL_SET = 500  # files: with fewer, those held out are too precious to leave out of the saved model


@dataclass(frozen=True)
class Training:
    path: Path
    manifest: Manifest
    test: Evaluation
    cross_validation: Evaluation | None
    duplicates: Sequence[tuple[str, ...]]
    conflicts: Sequence[tuple[str, ...]]  # the same input under two labels
    notes: Sequence[str]

    def as_dict(self) -> dict[str, Any]:
        return self.manifest.training | {
            "model": self.path,
            "architecture": self.manifest.architecture,
            "classes": self.manifest.classes,
            "origin": self.manifest.origin,
            "test": self.test.as_dict(),
            "cross_validation": self.cross_validation and self.cross_validation.as_dict(),
            "duplicates": self.duplicates,
            "conflicts": self.conflicts,
            "notes": self.notes,
        }


@dataclass(frozen=True)
class Job:
    """The choices of one call, as `train` has checked them."""

    name: str
    architecture: type[Architecture[Any]]
    preset: str
    options: Mapping[str, Any]
    start: Start | None
    seed: int
    epochs: int | None
    folds: int | None
    blocked: bool
    refit: bool | None
    reading: ReadOptions

    def run(self, whole: Dataset, output: Path, tell: Callable[[str], None]) -> Training:
        checkpoints = cached_folder(("checkpoints", output.resolve()), lambda _: None)
        with torch_threads(self.architecture.threads):
            self._check(whole)
            data, readings, notes = whole.load(lambda path: self.architecture.read(path, self.reading))
            splitter = Splitter(data, [sketch for _, sketch in readings])
            split = splitter.split(self.architecture.shares, self.seed, self.blocked)
            folds = splitter.folds(self.folds, self.seed, self.blocked) if self.folds else None
            notes = list(dict.fromkeys([*notes, *splitter.notes, *split.notes, *(folds.notes if folds else ())]))
            for note in notes:
                tell(note)

            fits = _Fits(self, data, [content for content, _ in readings], checkpoints)
            cross_validation = fits.cross_validate(folds.parts) if folds else None
            training, validation, held_out = split.parts
            model = fits.learn(training, validation)
            test = fits.evaluation(fits.answers(model, held_out))
            small = len(data.examples) < SMALL_SET and self.preset == "default"
            refit = small if self.refit is None else self.refit
            if refit:
                model = fits.learn_from_all(model, validation)

        record = {
            "preset": self.preset,
            "seed": self.seed,
            "files": dict(zip(("training", "validation", "test"), map(len, split.parts), strict=True)),
            "blocked": self.blocked,
            "refitted": refit,
            "test": test.summary(),
        }
        if cross_validation:
            record["cross_validation"] = cross_validation.summary() | {"folds": self.folds}
        manifest = replace(model.manifest, training=record | model.manifest.training)
        model = replace(model, manifest=manifest)
        _proven(model)
        model.save(output)
        shutil.rmtree(checkpoints, ignore_errors=True)
        return Training(output, manifest, test, cross_validation, splitter.duplicates, splitter.conflicts, notes)

    def _check(self, data: Dataset) -> None:
        if data.kind != self.architecture.kind:
            expected = f"expected {self.architecture.kind}s for {self.name}, found {data.kind}s"
            raise InputError(f"{data.origin}: {expected}; train the other architecture")
        check_classes(data)


class _Fits:
    """Fits on, and answers for, parts of one set."""

    def __init__(self, job: Job, data: Dataset, contents: Sequence[Any], checkpoints: Path) -> None:
        self._job, self._data, self._checkpoints = job, data, checkpoints
        self._files = labelled_files(data, contents)
        self._manifest = Manifest(job.name, data.classes, "simulated" if data.simulated else "user")

    def learn(self, training: Indices, validation: Indices) -> ModelFile:
        job = self._job
        return learn(
            job.architecture(
                self._files, job.preset, job.options, job.start.model.manifest if job.start else None, job.seed
            ),
            self._manifest,
            [self._files[index] for index in training],
            [self._files[index] for index in validation],
            start=job.start,
            seed=job.seed,
            epochs=job.epochs,
            checkpoints=self._checkpoints,
        )

    def learn_from_all(self, first: ModelFile, validation: Indices) -> ModelFile:
        """With no file left unseen there is nothing to calibrate on, so the first fit's temperature stands."""
        model = self.learn(np.arange(len(self._files)), validation)
        return replace(model, manifest=replace(model.manifest, temperature=first.manifest.temperature))

    def answers(self, model: ModelFile, part: Indices) -> list[Answer]:
        """From the files themselves, through the saved and compiled model: exactly what `classify` will do."""
        examples = [self._data.examples[index] for index in part]
        answers, unreadable = answer_all(_proven(model), examples, self._job.reading)
        if unreadable:  # they were read before, so it is the model that cannot take them
            raise unreadable[0]
        return answers

    def cross_validate(self, folds: Sequence[Indices]) -> Evaluation:
        """Each fold is the test once, while the next one validates."""
        answers = []
        for turn in range(len(folds)):
            test, validation, *others = (*folds[turn:], *folds[:turn])
            answers += self.answers(self.learn(np.sort(np.concatenate(others)), validation), test)
        return self.evaluation(answers)

    def evaluation(self, answers: Sequence[Answer]) -> Evaluation:
        return Evaluation(tuple(answers), self._manifest.origin, self._data.simulated)


def check_classes(data: Dataset) -> None:
    if len(data.classes) < 2:
        raise InputError(f"{data.origin}: expected two classes or more, found only {data.classes[0]!r}; add one")
    if UNKNOWN in map(str.casefold, data.classes):
        raise InputError(f"{data.origin}: {UNKNOWN!r} is the answer to input of no class; rename that class")


def open_parent(start: str | PathLike[str], architecture: str) -> ModelFile:
    parent = load(start).file
    if parent.manifest.architecture != architecture:
        raise InputError(
            f"{start}: expected a {architecture} model to start from, found {parent.manifest.architecture}"
        )
    return parent


def _proven(model: ModelFile) -> Model:
    """The model as `classify` loads it, once it has passed its self-test."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "candidate.pdm")
        model.save(path)
        loaded = load(path)
    loaded.runtime.self_test()
    return loaded


@contextmanager
def torch_threads(count: int | None) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)
