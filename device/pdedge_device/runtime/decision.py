"""From the network's outputs to a decision: a class and its confidence, or `unknown` and the reason."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdedge_device.manifest import UNKNOWN, Manifest
from pdedge_device.runtime.executor import Executor

OVERFLOW = "the signal is far outside the range of the training data"


class Decision(NamedTuple):
    label: str
    confidence: float  # the probability of the label; 0 for `unknown`
    probabilities: dict[str, float]
    reason: str | None  # why the label is `unknown`
    origin: str  # of the model's training data: "simulated" or "user"


class Decider:
    def __init__(self, manifest: Manifest, executor: Executor) -> None:
        self._manifest, self._execute = manifest, executor.__call__
        # Every call into numpy shows in a frame's time, so the outputs are read through plain memory views.
        outputs = {name: output[0].data for name, output in executor.outputs.items()}
        self._logits, self._probabilities = outputs["logits"], outputs["probabilities"]
        self._guards = [(outputs["novelty"][i:], guard.limit, guard.reason) for i, guard in enumerate(manifest.guards)]

    def decide(self, inputs: Sequence[NDArray[np.float32]]) -> Decision:
        """Several windows give the mean of their probabilities, or `unknown` if over half of them are unknown."""
        probabilities, reason = self._judge(inputs[0]) if len(inputs) == 1 else self._judge_together(inputs)
        manifest, best = self._manifest, max(probabilities)
        by_class = dict(zip(manifest.classes, probabilities))  # noqa: B905  # `strict` would cost 1% of a frame
        if reason:
            return Decision(UNKNOWN, 0.0, by_class, reason, manifest.origin)
        return Decision(manifest.classes[probabilities.index(best)], best, by_class, None, manifest.origin)

    def _judge_together(self, inputs: Sequence[NDArray[np.float32]]) -> tuple[list[float], str | None]:
        judged = [self._judge(values) for values in inputs]
        known = [probabilities for probabilities, reason in judged if reason is None]
        if 2 * len(known) < len(judged):
            return next(judgement for judgement in judged if judgement[1])
        return np.mean(known, axis=0).tolist(), None

    def _judge(self, values: NDArray[np.float32]) -> tuple[list[float], str | None]:
        self._execute(values)
        probabilities = self._probabilities.tolist()
        if not math.isfinite(sum(self._logits)):
            return [1 / len(probabilities)] * len(probabilities), OVERFLOW
        for score, limit, reason in self._guards:
            if not score[0] <= limit:  # written so that NaN fails
                return probabilities, reason
        return probabilities, None
