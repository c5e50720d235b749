"""Which classes have like clusters of pulses at unlike phases."""

import torch
from torch import Tensor, nn

from pdedge.training.decpd.input_checks import PEAK
from pdedge.training.fitting import Examples

SECTORS = 24
APART, ALIKE = 0.15, 0.6  # correlations of two profiles: as they lie, and with one turned to suit the other best


def turned_pairs(examples: Examples) -> Tensor:
    """For each pair of classes, whether one's pulses lie as the other's would at another phase."""
    levels, labels = (examples.inputs[:, :, PEAK] + 1e-9).log(), examples.labels
    means = torch.stack([levels[labels == label].mean(0) for label in range(int(labels.max()) + 1)])
    profiles = nn.functional.adaptive_avg_pool1d(means, SECTORS)
    profiles = nn.functional.normalize(profiles - profiles.mean(1, keepdim=True))
    likeness = torch.stack([profiles @ profiles.roll(turn, 1).T for turn in range(SECTORS)])
    return (likeness[0] < APART) & (likeness.amax(0) > ALIKE)
