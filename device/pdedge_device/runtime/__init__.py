"""A compiled model, from samples to a decision. The host and the board both run this."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pdedge_device.errors import CheckError
from pdedge_device.runtime.decision import Decider, Decision
from pdedge_device.runtime.description import CHECKS, FRONT_END, Description, describe
from pdedge_device.runtime.executor import Executor, on_cpu
from pdedge_device.runtime.front_ends import FRONT_ENDS

# CPUs round floats differently, which now and then moves an 8-bit activation by one step.
PROBABILITY_TOLERANCE = 0.02


class CompiledModel:
    """It owns its scratch memory, so each thread needs an instance of its own."""

    def __init__(self, folder: Path, open_executor: Callable[[Path, Description], Executor] = on_cpu) -> None:
        description = describe(folder)
        self.folder, self.manifest, self.misfit = folder, description.manifest, description.misfit
        self.front_end = FRONT_ENDS[self.manifest.kind](folder / FRONT_END, self.manifest.front_end)
        self.executor = open_executor(folder, description)
        self.prepare, self.decide = self.front_end.prepare, Decider(self.manifest, self.executor).decide

    def classify(self, samples: NDArray[Any], gain: float = 1.0, offset: float = 0.0) -> Decision:
        return self.decide(self.prepare(samples, gain, offset))

    def self_test(self) -> None:
        """Runs the check vectors that were stored when the model was trained."""
        self.check(map(self.classify, self.check_inputs()))

    def check_inputs(self) -> list[NDArray[Any]]:
        with np.load(self.folder / CHECKS) as checks:
            return list(checks["inputs"])

    def check(self, decisions: Iterable[Decision]) -> None:
        """Raises CheckError unless these are the decisions on the check vectors."""
        with np.load(self.folder / CHECKS) as checks:
            for decision, logits in zip(decisions, checks["logits"], strict=True):
                powers = np.exp((logits - logits.max()) / self.manifest.temperature)
                error = np.abs(list(decision.probabilities.values()) - powers / powers.sum()).max()
                if not error <= PROBABILITY_TOLERANCE:
                    raise CheckError(
                        f"expected the model's check vectors within {PROBABILITY_TOLERANCE} in probability, "
                        f"found an error of {error:.3f}; compile or flash the model again"
                    )
