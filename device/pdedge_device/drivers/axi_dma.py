"""8-bit parallel converters at exactly 6 MS/s, through the overlay that `pdedge gateware` writes.

pynq cannot receive in a cycle, so the gateware's FIFOs bridge the time from one transfer's end to the next one's start.
"""

import struct
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pdedge_device.converter import PATIENCE, Block, Codes, ConverterStatus, StallError
from pdedge_device.drivers import registers
from pdedge_device.drivers.core import WRAP, Core
from pdedge_device.drivers.library import POLL, nap, wait_for
from pdedge_device.drivers.registers import SAMPLE_RATE, SYNC_EDGES, Control, Flag, Register
from pdedge_device.drivers.streaming import DmaConverter, Transfers
from pdedge_device.errors import InputError

TRAILER = struct.Struct(f"<{registers.TRAILER_WORDS}I")
AD9280_PIPELINE = 3  # samples
BASELINE_SAMPLES = 1024


class GatewareConverter(DmaConverter):
    """The profile's option `adc_pipeline` is the ADC's latency in samples. `digital` loops back inside the FPGA."""

    description = "parallel converters on the pdedge overlay"
    phases = registers.TICKS_PER_SAMPLE
    trailer_size = TRAILER.size
    _phase = registers.DEFAULT_PHASE

    def _inspect(self) -> list[int]:
        profile = self.profile
        self._pipeline = profile.options.get("adc_pipeline", AD9280_PIPELINE)
        if (profile.bits, profile.sample_rate) != (8, SAMPLE_RATE):
            raise InputError(
                f"expected 8 bits at {SAMPLE_RATE:,} samples a second for the driver {profile.driver}, "
                f"found {profile.bits} at {profile.sample_rate:,.0f}; correct the profile"
            )
        if type(self._pipeline) is not int or not 0 <= self._pipeline <= registers.LONGEST_DELAY:
            raise InputError(f"expected an adc_pipeline from 0 to {registers.LONGEST_DELAY}, found {self._pipeline!r}")
        self._core = Core(self._design)
        return super()._inspect()

    def _load(self) -> None:
        self._core.set_input_clock()
        super()._load()

    def _attach(self) -> None:
        self._core.check(self.clock)
        self.backlog = self._core[Register.CAPACITY]
        self._mode = Control.ENABLE
        if self.profile.coding == "twos-complement":
            self._mode |= Control.TWOS_COMPLEMENT
        if self.profile.digital:
            self._mode |= Control.LOOPBACK
            self.description, self.phases = "digital loopback in the pdedge overlay, no converter", 1

    def set_phase(self, step: int) -> None:
        super().set_phase(step)
        self._phase = step

    def start(self, length: int, signals: Sequence[Codes] = (), slots: int | None = None, peak: bool = False) -> None:
        zero = self._baseline() if peak else registers.MID_SCALE
        transfers = self._open_transfers(length, signals)
        self._length, self._slots, self._to_send = length, slots, slots if signals else 0
        self._delivered = self._next_slot = self._edge_count = 0
        self._edges: deque[int] = deque(maxlen=SYNC_EDGES)

        core = self._core
        core[Register.LENGTH], core[Register.SLOTS] = length, slots or 0
        core[Register.PHASE], core[Register.ZERO] = self._phase, zero
        core[Register.DELAY] = 0 if peak else self._pipeline  # five times as fast, the pipeline is under a sample
        core[Register.CONTROL] = mode = self._mode | Control.PLAY * bool(signals) | Control.PEAK * peak
        with suppress(StallError), self._noting_stalls(transfers):  # the first read raises it
            transfers.arm()
            self._prime(transfers)
            core[Register.CONTROL] = mode | Control.RUN
            self._origin = self.clock.now()

    def read(self) -> Block | None:
        transfers = self._transfers
        if transfers is None or self._delivered == self._slots:
            return None
        period = self._length / SAMPLE_RATE
        active = self.clock.now()
        deadline = active + 2 * period + PATIENCE  # the slot under way may be spoilt already
        with self._noting_stalls(transfers):
            while True:
                now = self.clock.now()
                if self._feed(transfers):
                    active = now
                if transfers.receiver.finished():
                    packet, active = transfers.take(), now
                    transfers.arm()
                    if packet is not None:
                        return self._block(packet)
                elif self._rest_is_lost():
                    return None
                if now > deadline:
                    raise self._overdue()
                into_slot = (now - self._origin) % period
                self.clock.sleep_until(now + min(nap(min(now - active, into_slot)), max(POLL, period - into_slot)))

    def status(self) -> ConverterStatus:
        if self._transfers is None:
            return self._status
        lost, underruns = self._core[Register.LOST], self._core[Register.UNDERRUNS]
        return replace(self._status, lost_samples=lost * self._length, underruns=underruns)

    def _halt(self) -> None:
        self._core[Register.CONTROL] = self._mode & ~Control.ENABLE  # the core now swallows what the sender has left
        super()._halt()

    def _baseline(self) -> int:
        """The ADC's resting code. Measured from any other, the peak of a small pulse would lose to the offset."""
        with self.running(BASELINE_SAMPLES, slots=1):
            block = self.read()
        return int(np.median(block.samples)) if block else registers.MID_SCALE

    def _prime(self, transfers: Transfers) -> None:
        """Fills the player's FIFO, so that a run starts with its whole reserve."""

        def primed() -> bool:
            return Flag.PRIMED in self._core.flags or (transfers.sent == self._to_send and transfers.sender.finished())

        while not primed():
            if not wait_for(lambda: self._feed(transfers) or primed(), self.clock):
                raise self._overdue()

    def _feed(self, transfers: Transfers) -> bool:
        due = transfers.sent != self._to_send and transfers.sender.finished()
        if due:
            transfers.send()
        return due

    def _rest_is_lost(self) -> bool:
        return (
            self._slots is not None
            and self._delivered + self._core[Register.LOST] == self._slots
            and Flag.DRAINED in self._core.flags
        )

    def _block(self, packet: Codes) -> Block:
        slot, edge_count, *edges = TRAILER.unpack_from(packet.data, self._length)
        slot = self._next_slot + (slot - self._next_slot) % WRAP
        self._next_slot, self._delivered = slot + 1, self._delivered + 1
        end = self._next_slot * self._length

        # Only new edges are unwrapped: an old one would look recent again every 12 minutes.
        fresh, self._edge_count = (edge_count - self._edge_count) % WRAP, edge_count
        self._edges.extend(end - (end - edge) % WRAP for edge in reversed(edges[:fresh]))

        # Timed by the gateware's own count for each block, so the two clocks cannot drift apart.
        time = self.clock.now() - (self._core[Register.SAMPLES] - end) % WRAP / SAMPLE_RATE
        self._origin = time - end / SAMPLE_RATE
        return Block(packet[: self._length], slot, time, tuple(self._edges))

    def _overdue(self) -> StallError:
        flags = self._core.flags
        troubles = {Flag.UNDERRUN: "the DAC ran out of samples", Flag.OVERFLOW: "the capture FIFO overflowed"}
        found = " and ".join(words for flag, words in troubles.items() if flag in flags) or "no samples move"
        return StallError(
            f"expected a block within {PATIENCE:g} s of its time, found that {found}; the next run resets the DMA"
        )
