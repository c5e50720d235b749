"""Any overlay that joins a DMA's sender to a DMA's receiver, such as PYNQ_Workshop's dma_tutorial.bit."""

from collections.abc import Sequence

from pdedge_device.converter import BLOCK_MULTIPLE, PATIENCE, Block, Codes, ConverterStatus, StallError
from pdedge_device.drivers.dma import RECEIVER, SENDER, Channel, Port, reset_channels
from pdedge_device.drivers.library import wait_for
from pdedge_device.drivers.overlay import OverlayConverter
from pdedge_device.drivers.transfers import Transfers
from pdedge_device.errors import BoardError, InputError

REMEDY = "check that the overlay joins its two streams, TLAST included, and was built by the image's Vivado release"


class LoopbackConverter(OverlayConverter):
    description = "digital loopback, no converter"
    paced = False
    _transfers: Transfers | None = None
    _status = ConverterStatus()
    _stall: str | None = None
    _in_flight = False

    def _inspect(self) -> list[int]:
        self._ports = [Port(self._design.ip_dict, direction) for direction in (SENDER, RECEIVER)]
        room = min(port.longest_transfer for port in self._ports) // self.profile.dtype.itemsize
        self.longest_block = min(self.longest_block, room - room % BLOCK_MULTIPLE)
        return [port.address for port in self._ports]

    def start(self, length: int, signals: Sequence[Codes] = (), slots: int | None = None, peak: bool = False) -> None:
        if peak:
            raise InputError(f"expected a driver with a peak mode, found a {self.description}; use the profile an108")
        self.stop()
        self._slots, self._status, self._stall = slots, ConverterStatus(), None
        self._halt()
        sender, receiver = (Channel(port, self.clock) for port in self._ports)
        self._transfers = Transfers(sender, receiver, signals or [self.profile.rest(length)])

    def read(self) -> Block | None:
        transfers = self._transfers
        if self._stall and transfers:
            raise StallError(self._stall)
        if transfers is None or transfers.sent == self._slots:
            return None
        try:
            packet = self._exchange(transfers)
        except StallError as error:
            faults = transfers.sender.faults() + transfers.receiver.faults()
            self._stall = str(error)
            self._status = ConverterStatus(faults=faults or ("DMA: no whole block",), stalled=True)
            raise
        return Block(packet.view(self.profile.dtype), transfers.sent - 1, self.clock.now())

    def stop(self) -> None:
        if self._transfers is not None:
            self._halt()
            self._transfers = None  # only now, for the DMA must never write to freed memory

    def status(self) -> ConverterStatus:
        return self._status

    def _exchange(self, transfers: Transfers) -> Codes:
        self._in_flight = True
        transfers.begin()
        if not wait_for(transfers.finished, self.clock):
            raise StallError(f"expected a block back from the DMA within {PATIENCE:g} s, found none; {REMEDY}")
        packet = transfers.take()
        if packet is None:
            raise StallError(f"expected a whole block, found {transfers.receiver.transferred:,} bytes; {REMEDY}")
        self._in_flight = False
        return packet

    def _halt(self) -> None:
        addresses = [port.address for port in self._ports]
        # The overlay's FIFO has no reset of its own, and what is left in it would spill into the next run.
        if not reset_channels(addresses, self.clock) or self._in_flight:
            self.overlay.load()
            self._in_flight = False
            if not reset_channels(addresses, self.clock):
                raise BoardError("the DMA does not reset, even after its overlay was loaded again; reboot the board")
