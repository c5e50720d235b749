"""Metrics of the deployed form of a model. `unknown` counts as an error, and is listed apart."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from statistics import NormalDist, fmean

from pdedge.classifying.model import Model, model_for
from pdedge.datasets.dataset import Example, open_dataset
from pdedge.reading.waveforms import AS_SAVED, ReadOptions
from pdedge_device.errors import InputError
from pdedge_device.manifest import UNKNOWN
from pdedge_device.records import JsonObject, to_json

INTERVAL_LEVEL = 0.95
CONFIDENT = 0.9


@dataclass(frozen=True)
class Answer:
    file: str
    truth: str
    label: str
    confidence: float
    reason: str | None = None  # why the label is `unknown`
    candidates: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scores:
    precision: float
    recall: float
    f1: float
    files: int


@dataclass(frozen=True)
class Evaluation:
    answers: tuple[Answer, ...]
    model_origin: str
    simulated_data: bool
    notes: tuple[str, ...] = ()
    unreadable: tuple[str, ...] = ()  # the error of each file that is in none of the figures

    @property
    def total(self) -> int:
        return len(self.answers)

    @property
    def correct(self) -> int:
        return self.total - len(self.errors)

    @property
    def errors(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.label != answer.truth]

    @property
    def unknown(self) -> int:
        return sum(answer.label == UNKNOWN for answer in self.answers)

    @property
    def accuracy(self) -> float:
        return share_right(self.answers)

    @property
    def among_candidates(self) -> float:
        """The share of the files whose true class was not ruled out."""
        return fmean(answer.truth in answer.candidates for answer in self.answers)

    @property
    def mean_candidates(self) -> float:
        """Over the files that got a class: `unknown` has none, which would flatter the mean."""
        return fmean([len(answer.candidates) for answer in self.answers if answer.candidates] or [0])

    @property
    def confident_errors(self) -> int:
        return sum(answer.confidence >= CONFIDENT for answer in self.errors)

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's interval of the accuracy. It takes the files as independent; near-duplicates are not."""
        z = NormalDist().inv_cdf((1 + INTERVAL_LEVEL) / 2)
        middle = (self.correct + z**2 / 2) / (self.total + z**2)
        reach = z * math.sqrt(self.correct * (1 - self.accuracy) + z**2 / 4) / (self.total + z**2)
        return max(0.0, middle - reach), min(1.0, middle + reach)

    @cached_property
    def confusion(self) -> dict[str, dict[str, int]]:
        """For each true class, how many files got each label."""
        counts = Counter((answer.truth, answer.label) for answer in self.answers)
        truths = sorted({truth for truth, _ in counts})
        labels = [*sorted({name for pair in counts for name in pair} - {UNKNOWN}), UNKNOWN]
        return {truth: {label: counts[truth, label] for label in labels} for truth in truths}

    @cached_property
    def classes(self) -> dict[str, Scores]:
        scores = {}
        for name, row in self.confusion.items():
            hits, files, given = row[name], sum(row.values()), sum(other[name] for other in self.confusion.values())
            scores[name] = Scores(hits / max(given, 1), hits / files, 2 * hits / (files + given), files)
        return scores

    @property
    def macro_f1(self) -> float:
        return fmean(scores.f1 for scores in self.classes.values())

    @property
    def calibration_error(self) -> float:
        """The mean gap between confidence and accuracy, over ten bands of confidence."""
        gaps = [0.0] * 10
        decided = [answer for answer in self.answers if answer.label != UNKNOWN]
        for answer in decided:
            gaps[min(9, int(answer.confidence * 10))] += answer.confidence - (answer.label == answer.truth)
        return sum(map(abs, gaps)) / max(len(decided), 1)

    def summary(self) -> JsonObject:
        """The figures without any file's name, as a model file keeps them."""
        names = ("correct", "total", "unknown", "accuracy", "interval", "macro_f1", "calibration_error", "confusion")
        doubt = ("among_candidates", "mean_candidates", "confident_errors")
        return {name: getattr(self, name) for name in (*names, *doubt, "simulated_data")}

    def as_dict(self) -> JsonObject:
        return self.summary() | {
            "classes": {name: to_json(scores) for name, scores in self.classes.items()},
            "errors": [to_json(answer) for answer in self.errors],
            "origin": self.model_origin,
            "notes": self.notes,
            "unreadable": self.unreadable,
        }


def evaluate(
    data: str | PathLike[str],
    model: Model | str | PathLike[str] | None = None,
    *,
    reading: ReadOptions = AS_SAVED,
) -> Evaluation:
    """Classifies every file of a labelled set, as `classify` and the board would. A bad file is listed apart."""
    with open_dataset(data, reading) as dataset:
        model = model_for(model, [example.path for example in dataset.examples], reading)
        known = {name.casefold() for name in model.manifest.classes}
        foreign = [name for name in dataset.classes if name.casefold() not in known]
        if len(foreign) == len(dataset.classes):
            expected = f"expected classes among {', '.join(model.manifest.classes)}, found {', '.join(foreign)}"
            raise InputError(f"{data}: {expected}; rename them, or give another model")
        answers, unreadable = answer_all(model, dataset.examples, reading)
    if not answers:
        raise InputError(f"{data}: no file can be read; the first: {unreadable[0]}")
    notes = [f"the model has no class {name!r}, so its files count as errors" for name in foreign]
    notes += dataset.notes
    return Evaluation(
        tuple(answers), model.manifest.origin, dataset.simulated, tuple(notes), tuple(map(str, unreadable))
    )


def share_right(answers: Iterable[Answer]) -> float:
    return fmean(answer.label == answer.truth for answer in answers)


def answer_all(
    model: Model, examples: Sequence[Example], reading: ReadOptions
) -> tuple[list[Answer], list[InputError]]:
    spelling = {name.casefold(): name for name in model.manifest.classes}
    outcomes = model.classify_files([example.path for example in examples], reading)
    answers, unreadable = [], []
    for example, outcome in zip(examples, outcomes, strict=True):
        if isinstance(outcome, InputError):
            unreadable.append(InputError(str(outcome).replace(str(example.path), example.name)))
        else:
            truth = spelling.get(example.label.casefold(), example.label)
            answers.append(
                Answer(example.name, truth, outcome.label, outcome.confidence, outcome.reason, outcome.candidates)
            )
    return answers, unreadable
