"""Tells a pulse that rings back over the threshold from a new pulse, by the samples in and around the gap."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

SHORTEST_GAP, LONGEST_GAP = 2e-6, 200e-6  # seconds under the threshold that never end a pulse, and that always do

# Where a stretch of any length is probed: evenly within a gap, and beside one most densely at its edge.
_WITHIN = (np.arange(16) + 0.5) / 16
_BESIDE = np.linspace(0, 1, 16) ** 2
_HALVES = np.eye(2).repeat(8, axis=0) / 8  # the means of the first and the last probes within a gap
_SIDES = np.array([[-1], [1]])
_SWING = 3.5  # thresholds: a sine that stays under one for some time is under three for as long again
_SCATTER, _DIFFERENCE = 3, 4.5  # noise deviations, which one sample seldom strays by, and two differ by
# In noise powers, where no sample counts for over 9. A swing from threshold to threshold has about 5.
_STIRRING, _SWINGING, _BUSY = 1.6, 2.7, 4.0

Places = NDArray[np.int64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Trace:
    samples: NDArray[Any]
    baseline: float
    noise: float
    threshold: float  # in noise deviations

    def rings(self, before: Places, after: Places, end: Places) -> Flags:
        """For each gap between two samples over the threshold, whether both belong to one pulse.

        They do if the signal has not settled into the noise, and comes back either barely or as smoothly as it left.
        `end` is where the next gap begins.
        """
        entry = self._at(after)
        swings = self._at(before) * entry < 0
        steepest = np.pi * self.threshold / (after - before - 1.5 * swings)
        gentle = np.abs(entry) - np.abs(self._at(after - 1)) < steepest + _DIFFERENCE
        found: Flags = gentle | (np.abs(entry) < self.threshold + _SCATTER)
        if found.any():  # most new pulses are abrupt, and the board has no time to probe their gaps
            found[found] = self._go_on(before[found], after[found], end[found], swings[found], gentle[found])
        return found

    def _go_on(self, before: Places, after: Places, end: Places, swings: Flags, gentle: Flags) -> Flags:
        stirring, busy = self._unrest(before, after, swings)
        found: Flags = stirring | busy
        if not found.any():
            return found
        before, after, swings, smooth = before[found], after[found], swings[found], (busy & gentle)[found]
        reach = after - before - 2
        left = np.abs(self._along(before, -reach, _BESIDE)).max(axis=1)
        right = np.abs(self._along(after, np.minimum(reach, end[found] - after), _BESIDE)).max(axis=1)
        # Only a swing to the other side may come back higher than it left, as ringing that builds up does.
        most = np.where(swings, _SWING * self.threshold, np.minimum(left, _SWING * self.threshold))
        found[found] = (right < self.threshold + _SCATTER) | (smooth & (right < most + _DIFFERENCE))
        return found

    def _unrest(self, before: Places, after: Places, swings: Flags) -> tuple[Flags, Flags]:
        """Whether each gap holds more than noise, and whether it holds as much as a swing does."""
        length = after - before - 1
        powers = np.minimum(np.square(self._along(before + 1, length, _WITHIN)), _SCATTER**2)
        early, late = powers.dot(_HALVES).T
        power, weaker_half = (early + late) / 2, np.minimum(early, late)
        probed = np.minimum(length, len(_WITHIN))
        stirring = (power > 1 + 4 / np.sqrt(probed)) & ((length < len(_WITHIN)) | (weaker_half > _STIRRING))
        busy = stirring & (power > _BUSY)
        brief = swings & ((length < 5) | (power > _SWINGING))
        if brief.any():  # on the board, numpy's calls cost even when they have nothing to do
            busy[brief] |= self._are_lobes(before[brief], after[brief])
        long = ~stirring & (length > 8 * len(_WITHIN))
        if long.any():
            stirring[long] = self._is_lifted(after[long], length[long] // 8)
        return stirring, busy

    def _is_lifted(self, after: Places, reach: Places) -> Flags:
        """Over the many samples of a slow lobe, noise now and then carries even a faint one past the threshold."""
        sides = self._along(after + _SIDES, _SIDES * reach, _WITHIN).sum(axis=-1)
        lifted: Flags = np.minimum(*sides * np.sign(self._at(after))) > len(_WITHIN)
        return lifted

    def _are_lobes(self, before: Places, after: Places) -> Flags:
        """Whether both sides are as broad as the gap. A brief swing has too few samples to show its power."""
        reach = (after - before) // 3
        left = self._along(before - 1, -reach, _WITHIN).mean(axis=1) * np.sign(self._at(before))
        right = self._along(after + 1, reach, _WITHIN).mean(axis=1) * np.sign(self._at(after))
        broad: Flags = np.minimum(left, right) > 0.7 * self.threshold
        return broad

    def _along(self, start: Places, length: Places, probes: NDArray[np.float64]) -> NDArray[np.float64]:
        return self._at(start[..., None] + (length[..., None] * probes).astype(np.int64))

    def _at(self, places: Places) -> NDArray[np.float64]:
        """In noise deviations."""
        values = self.samples.take(places.astype(np.intp), mode="clip").astype(np.float64)
        return (values - self.baseline) / self.noise
