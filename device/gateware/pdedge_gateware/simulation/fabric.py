"""The loaded design at work, between the memory and the converters."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pdedge_device.drivers.registers import BUS_CLOCK, Sign
from pdedge_device.errors import BoardError
from pdedge_gateware.simulation.build import TICKS_PER_CYCLE
from pdedge_gateware.simulation.harness import ACCESS_CYCLES
from pdedge_gateware.simulation.memory import Pool
from pdedge_gateware.simulation.model import Model, Wires
from pdedge_gateware.simulation.pads import Surroundings

PIECE = 2**15  # cycles simulated at once, so that the arrays of pads stay in the cache


class ChipHangsError(BoardError):
    """A board would need its power cycled."""


class SimulatedFabric:
    """The analog model takes whole arrays, but the ADC's pins depend on the DAC's of a moment ago. So a second copy of
    the design, the scout, runs each piece first, deaf and unable to write, to learn what the pads will put out."""

    def __init__(self, surroundings: Surroundings, pool: Pool, sound_bits: int) -> None:
        self.time = 0.0
        self.wires = Wires()
        self.armed = False
        self.pause_at = math.inf  # when the memory stops answering, until the DMA is disarmed
        self._surroundings, self._pool, self._sound_bits = surroundings, pool, sound_bits
        self._copies: tuple[Model, Model] | None = None
        self._cycle = 1 / BUS_CLOCK

    @property
    def active(self) -> bool:
        return bool(self.wires.signs & Sign.ACTIVE)

    def load(self, library: Path, bus_clock: float) -> None:
        self.wires, self._cycle = Wires(), 1 / bus_clock
        scout, real = (Model(library, self.wires, self._pool.port(bits)) for bits in (0, self._sound_bits))
        self._copies = scout, real

    def run_until(self, moment: float) -> None:
        while self.time < moment:
            self.run(min(PIECE, math.ceil((moment - self.time) / self._cycle)))

    def run(self, cycles: int) -> None:
        self.time += cycles * self._cycle
        if not self._copies:
            return
        scout, real = self._copies
        sensor = self._surroundings.sensor
        self.wires.paused = self.armed and (self.time > self.pause_at or bool(sensor and sensor.stalls))
        foreseen = scout.run(np.zeros(cycles * TICKS_PER_CYCLE, np.uint16))
        if not np.array_equal(real.run(self._surroundings.answer(foreseen)), foreseen):
            raise BoardError("expected the gateware's outputs not to depend on its ADC, found that they do")

    def access(self, address: int, words: NDArray[np.uint32], writes: bool) -> None:
        """Through M_AXI_GP0: writes the words, or reads into them."""
        wires = self.wires
        wires.words, wires.count, wires.writes, wires.address = words.ctypes.data, len(words), writes, address
        wires.answers = 0
        try:
            self.run(ACCESS_CYCLES * len(words))
        finally:
            wires.count = 0
        if wires.answers != len(words):
            raise ChipHangsError(f"expected an answer from the address {address:#010x}, found none: a board would hang")
