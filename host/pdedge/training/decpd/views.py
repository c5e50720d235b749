"""Versions of a window's features, as another cycle, trigger or mains frequency would have given them."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pdedge.reading.waveforms.alignment import OTHER_MAINS
from pdedge.training.decpd.input_checks import PEAK
from pdedge.training.fitting import Examples

SPLICED_SHARE = 0.7  # of a view's slices, at most
JOINED_SHARE = 0.15  # of the views
# The cycles in a window, as a multiple of the training records': the same, 60 Hz for 50, or 50 Hz for 60.
MAINS_RATIOS, RATIO_CHANCES = (1, *OTHER_MAINS), (0.45, 0.45, 0.1)


def splice(examples: Examples, random: Generator) -> None:
    """Gives each example some slices of another of its class, so that no one slice can identify a file."""
    count, slices, _ = examples.inputs.shape
    _exchange(examples, random.random((count, slices)) < SPLICED_SHARE * random.random((count, 1)), random)


def join(examples: Examples, random: Generator) -> None:
    """Ends some examples with the end of another of their class, as a window does that spans two cycles."""
    count, slices, _ = examples.inputs.shape
    _exchange(examples, np.arange(slices) > random.uniform(0, slices / JOINED_SHARE, (count, 1)), random)


def at_any_phase(inputs: Tensor, other_mains: bool) -> Tensor:
    """Each from a trigger of its own and, with `other_mains`, some at the other mains frequency."""
    count, slices, _ = inputs.shape
    order = torch.arange(slices).expand(count, -1)
    triggers = torch.rand(count, 1)
    chosen = torch.empty(count, slices, dtype=torch.long)
    ratios = torch.multinomial(torch.tensor(RATIO_CHANCES), count, replacement=True) * other_mains
    for index, ratio in enumerate(MAINS_RATIOS):
        rows = ratios == index
        cycle = _stretched(inputs[rows, :, PEAK], ratio) if index else order[rows]
        length = cycle.shape[1]
        chosen[rows] = cycle.gather(1, (order[rows] + (triggers[rows] * length).long()) % length)
    return inputs[torch.arange(count)[:, None], chosen]


def _stretched(peaks: Tensor, ratio: float) -> Tensor:
    """The slices of a shorter or longer cycle with the same pulses: of every few, the quietest goes or is repeated."""
    count, slices = peaks.shape
    size = 6 if ratio > 1 else 5
    whole = slices // size * size
    quietest = peaks[:, :whole].reshape(count, slices // size, size).argmin(2) + torch.arange(0, whole, size)
    repeats = torch.ones(count, slices, dtype=torch.long).scatter(1, quietest, 0 if ratio > 1 else 2)
    length = slices + (slices // size) * (-1 if ratio > 1 else 1)
    return torch.arange(slices).repeat(count).repeat_interleave(repeats.flatten()).reshape(count, length)


def _exchange(examples: Examples, taken: np.ndarray, random: Generator) -> None:
    inputs, labels = examples.inputs.numpy(), examples.labels.numpy()
    taken[np.arange(len(inputs)), inputs[:, :, PEAK].argmax(1)] = False  # it may hold the only pulse
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        inputs[rows] = np.where(taken[rows, :, None], inputs[random.permutation(rows)], inputs[rows])
