"""The nets between blocks, and an estimate of the slowest path through each, as a share of its clock's period."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from pdedge_gateware.flow.placement.packed import CARRY, DSP, FLIP_FLOP, LUT, RAM18, RAM36, Packed

Floats = NDArray[np.float64]

# In nanoseconds, fitted to the timing check's figures for a routed design. That check has the last word.
LAUNCH = {RAM18: 2.5, RAM36: 2.5, DSP: 1.0, "PS7_PS7": 1.5}
CLOCK_TO_OUTPUT, WIRE, WIRE_PER_TILE = 0.4, 0.8, 0.042
AT_INPUT = {LUT: 0.15, CARRY: 0.55, FLIP_FLOP: 0.4, DSP: 1.0}  # the way through a cell, or its setup time
AT_PORT = {"CIN": 0.15, "SR": 1.2}
AT_OTHER_INPUT = 0.8
DEEPEST = 30  # cells on a path
PASSING = (LUT, CARRY, "IOB33_OUTBUF", "IOB33_INBUF_EN")


class Wiring:
    """`nets` and `blocks` pair up: each block that a net touches. Clocks and constants are left out."""

    def __init__(self, packed: Packed, block_of: Mapping[str, int], clocks: Mapping[str, int]) -> None:
        numbers = {cell: number for number, cell in enumerate(packed.kinds)}
        kinds = np.array(list(packed.kinds.values()))
        buffers = {link.sink.cell: clocks[link.driver.port] for link in packed.links if link.driver.port in clocks}
        links = [
            link
            for link in packed.links
            if not any(packed.kinds[pin.cell].startswith(("BUFG", "PSEUDO")) for pin in (link.driver, link.sink))
        ]
        self._drivers = np.array([numbers[link.driver.cell] for link in links])
        self._sinks = np.array([numbers[link.sink.cell] for link in links])
        self._ends = np.array([(block_of[link.driver.cell], block_of[link.sink.cell]) for link in links])
        self._net_of = np.unique([link.net for link in links], return_inverse=True)[1]
        self.nets, self.blocks = np.unique(np.stack([self._net_of.repeat(2), self._ends.ravel()]), axis=1)

        self._passes = np.isin(kinds, PASSING)[self._sinks]
        self._launches = np.array(
            [0 if kind in PASSING else LAUNCH.get(kind, CLOCK_TO_OUTPUT) for kind in kinds], float
        )
        self._in_sink = np.array(
            [AT_PORT.get(sink.port) or AT_INPUT.get(packed.kinds[sink.cell], AT_OTHER_INPUT) for _, _, sink in links]
        )

        # A path has the period of the slower of its two registers' clocks. A pad has none.
        gigahertz = np.zeros(len(kinds))
        for link in packed.links:
            cell = numbers[link.sink.cell]
            gigahertz[cell] = max(gigahertz[cell], buffers.get(link.driver.cell, 0) / 1e9)
        gigahertz[kinds == "PAD"] = max(clocks.values()) / 1e9
        sources, targets = self._longest(gigahertz, gigahertz, np.zeros(len(links)))
        self._gigahertz = np.minimum(sources, targets)

    def shares(self, points: Floats) -> Floats:
        """For each net, with the blocks at these points."""
        first, second = self._ends.T
        wires = (first != second) * (WIRE + WIRE_PER_TILE * abs(points[first] - points[second]).sum(axis=1))
        delays = wires + self._in_sink
        before, after = self._longest(self._launches, np.zeros(len(self._launches)), delays)
        shares = np.zeros(self._net_of.max() + 1)
        np.maximum.at(shares, self._net_of, (before + delays + after) * self._gigahertz)
        return shares

    def _longest(self, starts: Floats, ends: Floats, delays: Floats) -> tuple[Floats, Floats]:
        """For each link: the longest way from a register to it, and from it to a register."""
        drivers, sinks, passes = self._drivers, self._sinks, self._passes
        arrivals, onwards = starts.copy(), np.zeros_like(ends)
        for _ in range(DEEPEST):
            np.maximum.at(arrivals, sinks[passes], (arrivals[drivers] + delays)[passes])
            np.maximum.at(onwards, drivers, np.where(passes, onwards[sinks], ends[sinks]) + delays)
        return arrivals[drivers], np.where(passes, onwards[sinks], ends[sinks])
