"""A Zynq for the real driver: the processor's few registers as plain words, and the fabric cycle by cycle."""

import math
import time
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pdedge_device.converter import Codes
from pdedge_device.converter.profile import Profile
from pdedge_device.drivers import processor
from pdedge_device.drivers.registers import ARMING_KEY, BASE_ADDRESS, SAMPLE_RATE, Register
from pdedge_device.errors import BoardError
from pdedge_gateware.simulation.build import NETWORK_CYCLES, TICKS_PER_CYCLE
from pdedge_gateware.simulation.clock import SimulationClock
from pdedge_gateware.simulation.fabric import SimulatedFabric
from pdedge_gateware.simulation.harness import ACCESS_CYCLES
from pdedge_gateware.simulation.memory import CachedBuffer, Pool
from pdedge_gateware.simulation.pads import Surroundings
from pdedge_gateware.simulation.presets import chain_and_flaws

# As a PYNQ-Z1 or Z2 boots. The PLLs are in the order of SRCSEL: I/O, I/O, ARM, DDR.
PLL_CONTROLS = (0xF800_0108, 0xF800_0108, 0xF800_0100, 0xF800_0104)
CLOCK_CONTROLS = (0xF800_0170, 0xF800_0180, 0xF800_0190)
GATES, EMIO = 0xF800_012C, 0xE000_A068
AT_BOOT = {
    **dict(zip(PLL_CONTROLS, (20 << 12, 20 << 12, 26 << 12, 21 << 12), strict=True)),
    **dict.fromkeys(CLOCK_CONTROLS, 2 << 20 | 5 << 8),
}


class SimulatedChip:
    """A `Chip`. If `timed`, the work of the host's CPU takes time, as a board's would."""

    def __init__(self, profile: Profile, library: Path, identity: int, timed: bool) -> None:
        self.identity, self._library = identity, library
        self._chain, self._flaws = chain_and_flaws(profile)
        self._pool, self._words = Pool(), dict(AT_BOOT)
        self.surroundings = Surroundings(profile, self._chain, self._flaws.delays)
        self.fabric = SimulatedFabric(self.surroundings, self._pool, self._flaws.sound_bits)
        self.clock = SimulationClock(self.fabric, time.thread_time if timed else float)

    def borrowed(self) -> AbstractContextManager[object]:
        return nullcontext()

    def load(self) -> None:
        bus, *others = map(self._frequency, CLOCK_CONTROLS)
        for name, clock, ratio in zip(("FCLK1", "FCLK2"), others, (TICKS_PER_CYCLE, NETWORK_CYCLES), strict=True):
            if not math.isclose(clock, ratio * bus):
                raise BoardError(f"expected {name} at {ratio} times FCLK0 in simulation, found {clock / bus:.3g}")
        self.fabric.load(self._library, bus)

    def window(self, address: int, size: int) -> "AddressWindow":
        return AddressWindow(self, address)

    def allocate(self, size: int) -> CachedBuffer:
        return self._pool.allocate(size)

    def access(self, address: int, value: int | None = None) -> int:
        with self.clock.waiting():
            if address == BASE_ADDRESS + Register.ARM and value is not None:
                self._plan_stall(value == ARMING_KEY)
            if address >> 30 == BASE_ADDRESS >> 30:
                self.fabric.access(address, word := np.array([value or 0], np.uint32), value is not None)
                return int(word[0])
            self.fabric.run(ACCESS_CYCLES)
            if value is not None:
                self._words[address] = value
            if address == EMIO and self._words.get(GATES, 0) & processor.GPIO_CLOCK:
                return int(self.fabric.wires.signs)
            return self._words.get(address, 0)

    def access_words(self, address: int, words: NDArray[np.uint32], writes: bool) -> None:
        with self.clock.waiting():
            self.fabric.access(address, words, writes)

    def _plan_stall(self, armed: bool) -> None:
        """As on the board `sim`, a stall lasts to the end of its run."""
        samples = self._chain.stall_after
        self.fabric.armed = armed
        self.fabric.pause_at = math.inf if samples is None else self.fabric.time + samples / SAMPLE_RATE

    def _frequency(self, control: int) -> float:
        word = self._words[control]
        multiplier = self._words[PLL_CONTROLS[word >> 4 & 3]] >> 12
        return self._flaws.crystal * multiplier / (word >> 8 & 63) / (word >> 20 & 63)


@dataclass(frozen=True)
class AddressWindow:
    chip: SimulatedChip
    base: int

    def read(self, offset: int) -> int:
        return self.chip.access(self.base + offset)

    def write(self, offset: int, value: int) -> None:
        self.chip.access(self.base + offset, value)

    def read_words(self, offset: int, count: int) -> list[int]:
        self.chip.access_words(self.base + offset, words := np.zeros(count, np.uint32), writes=False)
        signed: list[int] = words.view(np.int32).tolist()
        return signed

    def write_words(self, offset: int, words: Codes) -> None:
        self.chip.access_words(self.base + offset, np.ascontiguousarray(words), writes=True)
