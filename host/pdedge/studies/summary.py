"""From the answers of all fits to each variant's figures, with intervals, and the paper's in the same form."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

import numpy as np
from scipy import stats

from pdedge.classifying.evaluation import INTERVAL_LEVEL, Answer, Evaluation
from pdedge.studies.design import Design, Published
from pdedge.studies.variant_fitter import FitResult
from pdedge_device.manifest import UNKNOWN

PAPER_CLASSES = ("corona", "internal", "surface")  # only the Lanczos paper prints its matrices
RULE_OF_THREE = 3  # no error in n files still allows a rate of 3/n, at 95%
TOO_EASY = 0.99


def summarise(design: Design, done: Mapping[str, Sequence[FitResult]]) -> tuple[list[dict[str, Any]], list[str]]:
    """A record for each variant, and remarks on how far they can be trusted."""
    reference = np.array([accuracy_of(trial) for trial in done[design.reference]])
    variants = []
    for name, trials in done.items():
        accuracies = np.array([accuracy_of(trial) for trial in trials])
        tested = len({answer.file for answer in _answers(trials)})
        difference = None if name == design.reference else estimate(accuracies - reference, tested, lowest=-1)
        scores = _scores(_answers(trials))
        variants.append(
            {
                "name": name,
                "accuracy": estimate(accuracies, tested, lowest=0),
                "difference": difference,
                "verdict": _verdict(difference),
                "files_tested": tested,
                "conditions": {each: _accuracy(t.answers[each] for t in trials) for each in trials[0].answers},
                **scores,
                "figures": scores["figures"] | _mean_figures(trials),
                "paper": _published(design.variants[name].paper),
            }
        )
    return variants, _remarks(variants)


def accuracy_of(trial: FitResult) -> float:
    return _accuracy(trial.answers.values())


def estimate(by_seed: Iterable[float], files: int, lowest: float) -> dict[str, Any]:
    """The mean with Student's interval. Seeds that happen to agree prove little, so it spans at least three files."""
    values = [float(value) for value in by_seed]
    mean, interval = fmean(values), None
    if len(values) > 1:
        student = float(stats.t.ppf((1 + INTERVAL_LEVEL) / 2, len(values) - 1) * stats.sem(values))
        reach = max(student, RULE_OF_THREE / files)
        interval = [max(lowest, mean - reach), min(1.0, mean + reach)]
    return {"mean": mean, "interval": interval, "by_seed": values}


def _verdict(difference: dict[str, Any] | None) -> str:
    if difference is None:
        return "reference"
    low, high = difference["interval"] or (-1, 1)
    return "better" if low > 0 else "worse" if high < 0 else "no clear difference"


def _remarks(variants: Sequence[dict[str, Any]]) -> list[str]:
    remarks = {
        "one seed gives no interval; ask for more": variants[0]["accuracy"]["interval"] is None,
        f"every variant reaches {TOO_EASY:.0%}: this set is too easy to tell them apart": all(
            variant["accuracy"]["mean"] >= TOO_EASY for variant in variants
        ),
    }
    return [remark for remark, applies in remarks.items() if applies]


def _answers(trials: Iterable[FitResult]) -> list[Answer]:
    return [answer for trial in trials for answers in trial.answers.values() for answer in answers]


def _accuracy(groups: Iterable[Sequence[Answer]]) -> float:
    return fmean(answer.label == answer.truth for answers in groups for answer in answers)


def _scores(answers: Sequence[Answer]) -> dict[str, Any]:
    evaluation = Evaluation(tuple(answers), model_origin="", simulated_data=False)
    classes = {name: asdict(scores) for name, scores in evaluation.classes.items()}
    confusion = {truth: {k: n for k, n in row.items() if k != UNKNOWN} for truth, row in evaluation.confusion.items()}
    macro = {figure: fmean(each[figure] for each in classes.values()) for figure in ("precision", "recall", "f1")}
    return {"classes": classes, "confusion": confusion, "figures": macro}


def _mean_figures(trials: Sequence[FitResult]) -> dict[str, float]:
    names = dict.fromkeys(name for trial in trials for name in trial.figures)
    return {name: fmean(trial.figures[name] for trial in trials if name in trial.figures) for name in names}


def _published(paper: Published) -> dict[str, Any]:
    if not paper.confusion:
        return {"figures": paper.figures}
    counts = np.ndenumerate(np.array(paper.confusion))
    answers = [
        Answer("", PAPER_CLASSES[truth], PAPER_CLASSES[label], 1) for (label, truth), n in counts for _ in range(n)
    ]
    scores = _scores(answers)
    return scores | {"figures": {"accuracy": _accuracy([answers])} | scores["figures"] | paper.figures}
