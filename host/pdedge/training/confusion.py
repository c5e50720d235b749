"""Which pairs of classes a fit cannot tell apart, and whether another fit can."""

import torch
from torch import Tensor

from pdedge.training.fitting import Examples, predict, sample_of
from pdedge.training.learning import Fitted

CONFUSED, TOLD_APART = 0.8, 0.85  # shares right between two classes, where chance gets 0.5
LEAST_GAIN = 0.2  # that is worth a tolerance
LEAST_EXAMPLES = 6  # of a pair
VIEWS, MOST_EXAMPLES = 8, 2000


def separation(fitted: Fitted) -> Tensor:
    """For each pair of classes, how often a validation example's own outscores the other. NaN if one has none."""
    inputs, labels = sample_of(fitted.validation, MOST_EXAMPLES)
    torch.manual_seed(0)
    logits = torch.stack([predict(fitted.guarded.network, fitted.architecture.augment(inputs)) for _ in range(VIEWS)])
    wins = (logits[:, torch.arange(len(labels)), labels, None] >= logits).float().mean(0)
    shares = torch.stack([wins[labels == label].mean(0) for label in range(logits.shape[-1])])
    return (shares + shares.T) / 2


def resolved_pair(suspects: Tensor, before: Tensor, after: Tensor) -> list[int] | None:
    pairs = (suspects & (after >= TOLD_APART) & (after - before >= LEAST_GAIN)).nonzero()
    return pairs[0].tolist() if len(pairs) else None


def confused_pairs(shares: Tensor, validation: Examples) -> Tensor:
    """Among several pairs, one that has only a few examples is bound to look confused by chance, so it is left out."""
    counts = validation.labels.bincount(minlength=len(shares))
    return (shares < CONFUSED) & ((counts + counts[:, None] >= LEAST_EXAMPLES) | (len(shares) == 2))
