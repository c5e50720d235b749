"""Any overlay that joins a DMA's sender to a DMA's receiver, such as PYNQ_Workshop's dma_tutorial.bit."""

from collections.abc import Sequence

from pdedge_device.converter import PATIENCE, Block, Codes, StallError
from pdedge_device.drivers.library import wait_for
from pdedge_device.drivers.streaming import DmaConverter
from pdedge_device.errors import InputError

REMEDY = "check that the overlay joins its two streams, TLAST included, and was built by the image's Vivado release"


class LoopbackConverter(DmaConverter):
    description = "digital loopback, no converter"
    paced = False
    _in_flight = False

    def start(self, length: int, signals: Sequence[Codes] = (), slots: int | None = None, peak: bool = False) -> None:
        if peak:
            raise InputError(f"expected a driver with a peak mode, found a {self.description}; use the profile an108")
        self._open_transfers(length, signals or [self.profile.rest(length)])
        self._slots = slots

    def read(self) -> Block | None:
        transfers = self._transfers
        if transfers is None or transfers.sent == self._slots:
            return None
        with self._noting_stalls(transfers):
            self._in_flight = True
            transfers.arm()  # first, or the receiver swallows four beats that come out as stale samples
            transfers.send()
            if not wait_for(lambda: transfers.sender.finished() & transfers.receiver.finished(), self.clock):
                raise StallError(f"expected a block back from the DMA within {PATIENCE:g} s, found none; {REMEDY}")
            packet = transfers.take()
            if packet is None:
                raise StallError(f"expected a whole block, found {transfers.receiver.transferred:,} bytes; {REMEDY}")
            self._in_flight = False
        return Block(packet.view(self.profile.dtype), transfers.sent - 1, self.clock.now())

    def _halt(self) -> None:
        super()._halt()
        if self._in_flight:  # the overlay's FIFO has no reset of its own, and would spill into the next run
            self._load()
            self._in_flight = False
