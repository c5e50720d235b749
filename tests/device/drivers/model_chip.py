"""A model of our design that is quick enough for minutes of samples, and a chip round it that needs no pynq.

tests/gateware/test_rtl.py holds the gateware itself to the same contracts.
"""

import struct
import weakref
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np

from pdedge_device import bitfile
from pdedge_device.drivers import registers
from pdedge_device.drivers.registers import LINE_BYTES, Control, Register, Sign
from pdedge_device.system.clock import VirtualClock

IDENTITY = 0x1234ABCD
BITSTREAM = bitfile.pack(bitfile.Bitfile(bitfile.DESIGN, bitfile.PART, IDENTITY, bytes(64)))
SLCR, GPIO = 0xF800_0000, 0xE000_0000  # the blocks of 64 KiB that hold these offsets:
DDR_PLL, IO_PLL, GATES, FCLK0, FCLK1, HP0_READ, HP0_WRITE, EMIO = (
    0x104,
    0x108,
    0x12C,
    0x170,
    0x180,
    0x8000,
    0x8014,
    0xA068,
)


class ChipHangs(BaseException):
    """The Zynq has no bus timeout."""


class Slcr(dict):
    """As a PYNQ-Z2 boots."""

    def __init__(self):
        super().__init__({0x100: 26 << 12, DDR_PLL: 21 << 12, IO_PLL: 20 << 12})
        self[FCLK0] = self[FCLK1] = 2 << 20 | 5 << 8

    def read(self, offset):
        return self.get(offset, 0)

    write = dict.__setitem__

    def megahertz(self, control):
        word = self[control]
        return 50 * (self[(IO_PLL, IO_PLL, 0x100, DDR_PLL)[word >> 4 & 3]] >> 12) / (word >> 8 & 63) / (word >> 20 & 63)


class Emio:
    def __init__(self, board):
        self._board = board

    def read(self, offset):
        assert offset == EMIO
        clocked, design = self._board.slcr.read(GATES) >> 22 & 1, self._board.fabric
        return design.signs() if clocked and isinstance(design, ModelDesign) else 0


class ModelDesign:
    """The DAC is wired to the ADC. `memory` has each buffer by its address, as the DMA sees it."""

    identity = IDENTITY
    version = registers.VERSION
    ready = True
    bus_runs = ticks_run = True
    speed = 1.0  # of the crystal
    overshoot = 0  # bytes that the capture writes past its ring
    spoilt_bits = 0  # on the way through the pins' registers

    def __init__(self, slcr, memory):
        self._slcr, self._memory = slcr, memory
        self.settings = dict.fromkeys(Register, 0)
        self.mains = []  # the sample count of each sync edge
        self.offset = 0  # of the ADC, in codes
        self.stalled = False  # no sample moves
        self.wedged = False  # a burst never ends
        self._moment = 0.0
        self._clear()

    def _clear(self):
        self._started = None
        self._samples = self._packets = self._lines = self._lost = self.faults = 0

    @property
    def active(self):
        return self._started is not None or self.wedged

    def signs(self):
        values = {
            Sign.SIGNATURE: registers.SIGNATURE,
            Sign.VERSION: self.version,
            Sign.READY: self.ready,
            Sign.ACTIVE: self.active,
            Sign.BUS_BEAT: self._count(FCLK0, self._moment) * self.bus_runs,
            Sign.SAMPLE_BEAT: self._periods(self._moment) * self.ticks_run,
        }
        return sum(value * (mask & -mask) & mask for mask, value in values.items())

    def read(self, offset):
        self._check_clocked()
        readings = {
            Register.IDENTITY: self.identity,
            Register.CYCLES: self._count(FCLK0, self._moment),
            Register.PERIODS: self._periods(self._moment),
            Register.FAULTS: self.faults,
            Register.SAMPLES: self._converted(),
            Register.LINES: self._lines,
            Register.LOST: self._lost,
        }
        return {**self.settings, **readings}[offset] % 2**32

    def write(self, offset, value):
        self._check_clocked()
        assert not self.active or offset in (Register.ARM, Register.LIMIT), "the gateware would ignore this"
        self.settings[Register(offset)] = value
        if offset == Register.ARM:
            self._clear()
            self._started = self._moment if value == registers.ARMING_KEY else None

    def run(self, moment, move=None):
        self._moment = moment
        length = self.settings[Register.LENGTH] * LINE_BYTES
        end = min(self._converted() // LINE_BYTES * LINE_BYTES, self.settings[Register.SLOTS] * length or 2**62)
        while self._samples < end and not self.stalled and not self.faults:
            if self._samples % length == 0:
                self._kept = self._packets % 2**32 != self.settings[Register.LIMIT]
            count = min(end - self._samples, length - self._samples % length)
            if self._kept:
                self._store(self._convert(count))
            self._samples += count
            if self._samples % length == 0:
                self._close_slot(self._samples // length - 1)

    def heard(self, codes):
        return codes

    def _convert(self, count):
        control = self.settings[Register.CONTROL]
        if not control & Control.PLAY:
            return np.full(count, 128 + self.offset, np.uint8)
        ring = self._ring(Register.PLAY_FIRST, Register.PLAY_END)
        codes = ring[self._samples % len(ring) :][:count]
        if control & Control.COPY:
            return codes
        return codes | self.spoilt_bits if control & Control.LOOPBACK else self.heard(codes)

    def _close_slot(self, slot):
        edges = [edge % 2**32 for edge in self.mains if edge < self._samples]
        latest = [*reversed(edges), *[0] * registers.SYNC_EDGES][: registers.SYNC_EDGES]
        if self._kept:
            trailer = struct.pack("<9I28x", ~self._packets % 2**32, slot % 2**32, len(edges), *latest)
            self._store(np.frombuffer(trailer, np.uint8))
        self._packets += self._kept
        self._lost += not self._kept

    def _store(self, content):
        ring = self._ring(Register.CAPTURE_FIRST, Register.CAPTURE_END)
        ring[self._lines * LINE_BYTES % len(ring) :][: len(content)] = content
        self._lines += len(content) // LINE_BYTES
        self._ring(Register.CAPTURE_FIRST, Register.CAPTURE_END, self.overshoot)[len(ring) :] = 0

    def _ring(self, first, end, extra=0):
        first, end = (self.settings[register] * LINE_BYTES for register in (first, end))
        for address, stored in list(self._memory.items()):
            if address <= first < end <= address + len(stored):
                return stored[first - address : end - address + extra]
        raise AssertionError("the DMA uses memory that has been freed")

    def _check_clocked(self):
        if not (self.ready and self.bus_runs):
            raise ChipHangs("the port has no clock")

    def _count(self, control, seconds):
        return int(seconds * self.speed * self._slcr.megahertz(control) * 1e6)

    def _periods(self, seconds):
        return self._count(FCLK1, seconds) // registers.TICKS_PER_SAMPLE

    def _converted(self):
        return 0 if self._started is None else self._periods(self._moment - self._started)


class ModelBuffer:
    def __init__(self, address, stored):
        self.address, self._stored, self.content = address, stored, np.zeros_like(stored)

    def flush(self):
        self._stored[:] = self.content

    def fetch(self, start, stop):
        self.content[start:stop] = self._stored[start:stop]


class ModelChip:
    """Every register access takes a little time."""

    identity = IDENTITY
    access_time = 5e-6

    def __init__(self, design=ModelDesign):
        self.clock, self.slcr, self.memory = VirtualClock(), Slcr(), {}
        self.fabric, self.loads = None, 0
        self._design, self._free_address = design, 0x1000_0000

    def borrowed(self):
        return nullcontext()

    def load(self):
        self.fabric, self.loads = self._design(self.slcr, self.memory), self.loads + 1

    def window(self, address, size):
        base, start = address & ~0xFFFF, address & 0xFFFF
        return SimpleNamespace(
            read=lambda offset: self._reach(base).read(start + offset),
            write=lambda offset, value: self._reach(base).write(start + offset, value),
        )

    def allocate(self, size):
        address, self._free_address = self._free_address, self._free_address + -(-size // 4096) * 4096
        self.memory[address] = np.full(size, 0xEE, np.uint8)
        buffer = ModelBuffer(address, self.memory[address])
        weakref.finalize(buffer.content, self.memory.pop, address)
        return buffer

    def _reach(self, base):
        self.clock.sleep_until(self.clock.now() + self.access_time)
        if self.fabric:
            self.fabric.run(self.clock.now())
        elif base == registers.BASE_ADDRESS:
            raise ChipHangs(f"nothing answers at {base:#x}")
        return {SLCR: self.slcr, GPIO: Emio(self), registers.BASE_ADDRESS: self.fabric}[base]
