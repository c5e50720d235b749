"""Which pairs of classes a fit cannot tell apart, and whether another fit can."""

import torch
from torch import Tensor

from pdedge.training.fitting import predict, sample_of
from pdedge.training.learning import Fitted

CONFUSED, TOLD_APART = 0.8, 0.85  # shares right between two classes, where chance gets 0.5
LEAST_GAIN = 0.2  # that is worth a tolerance
VIEWS, MOST_EXAMPLES = 8, 2000


def separation(fitted: Fitted) -> Tensor:
    """For each pair of classes, how often a validation example's own outscores the other. NaN if one has none."""
    inputs, labels = sample_of(fitted.validation, MOST_EXAMPLES)
    torch.manual_seed(0)
    logits = torch.stack([predict(fitted.guarded.network, fitted.architecture.augment(inputs)) for _ in range(VIEWS)])
    wins = (logits[:, torch.arange(len(labels)), labels, None] >= logits).float().mean(0)
    shares = torch.stack([wins[labels == label].mean(0) for label in range(logits.shape[-1])])
    return (shares + shares.T) / 2


def is_confused(shares: Tensor) -> bool:
    return bool((shares < CONFUSED).any())


def resolved_pair(before: Tensor, after: Tensor) -> list[int] | None:
    pairs = ((before < CONFUSED) & (after >= TOLD_APART) & (after - before >= LEAST_GAIN)).nonzero()
    return pairs[0].tolist() if len(pairs) else None
