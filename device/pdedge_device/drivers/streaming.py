"""What the two DMA routes share: the buffers of a run, its status, and a way back from any halt."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from pdedge_device.converter import BLOCK_MULTIPLE, Codes, ConverterStatus, StallError
from pdedge_device.drivers.dma import RECEIVER, SENDER, Channel, Port, allocate, reset_channels
from pdedge_device.drivers.overlay import OverlayConverter
from pdedge_device.errors import BoardError

RING = 3  # the caller holds the last two blocks while the DMA fills a third


class Transfers:
    """The DMA's part in one run: signals go out in turn, and packets come into a ring of buffers."""

    def __init__(self, sender: Channel, receiver: Channel, signals: Sequence[Codes], packet_size: int) -> None:
        self.sender, self.receiver = sender, receiver
        self.sent = 0
        self._packet_size = packet_size
        self._ring = deque(allocate(packet_size) for _ in range(RING))
        self._signals = [(_uploaded(signal), signal.nbytes) for signal in signals]

    def send(self) -> None:
        self.sender.begin(*self._signals[self.sent % len(self._signals)])
        self.sent += 1

    def arm(self) -> None:
        self.receiver.begin(self._ring[0], self._packet_size)

    def take(self) -> Codes | None:
        """The finished packet as a view of its buffer, or None if TLAST came early."""
        if self.receiver.transferred != self._packet_size:
            return None
        self._ring.rotate(-1)
        # Through a memoryview, which keeps pynq's buffer alive for as long as the caller keeps the samples.
        return np.frombuffer(self._ring[-1].data, np.uint8, self._packet_size)


def _uploaded(signal: Codes) -> Any:
    buffer = allocate(signal.nbytes)
    np.asarray(buffer)[: signal.nbytes].view(signal.dtype)[:] = signal
    return buffer


class DmaConverter(OverlayConverter):
    trailer_size = 0  # bytes that follow the samples of a packet
    _transfers: Transfers | None = None
    _status = ConverterStatus()
    _stall: str | None = None

    def _inspect(self) -> list[int]:
        self._ports = [Port(self._design.ip_dict, direction) for direction in (SENDER, RECEIVER)]
        room = (min(port.longest_transfer for port in self._ports) - self.trailer_size) // self.profile.dtype.itemsize
        self.longest_block = min(self.longest_block, room - room % BLOCK_MULTIPLE)
        return [port.address for port in self._ports]

    def stop(self) -> None:
        if self._transfers is not None:
            self._status = self.status()
            self._halt()
            self._transfers = None  # only now, for the DMA must never write to freed memory

    def status(self) -> ConverterStatus:
        return self._status

    def _open_transfers(self, length: int, signals: Sequence[Codes]) -> Transfers:
        self.stop()
        self._status, self._stall = ConverterStatus(), None
        self._halt()
        sender, receiver = (Channel(port, self.clock) for port in self._ports)
        packet_size = length * self.profile.dtype.itemsize + self.trailer_size
        self._transfers = Transfers(sender, receiver, signals, packet_size)
        return self._transfers

    def _halt(self) -> None:
        addresses = [port.address for port in self._ports]
        if not reset_channels(addresses, self.clock):
            self._load()
            if not reset_channels(addresses, self.clock):
                raise BoardError("the DMA does not reset, even after its overlay was loaded again; reboot the board")

    @contextmanager
    def _noting_stalls(self, transfers: Transfers) -> Iterator[None]:
        """A run that has stalled stays so."""
        if self._stall:
            raise StallError(self._stall)
        try:
            yield
        except StallError as error:
            self._stall = str(error)
            faults = transfers.sender.faults() + transfers.receiver.faults()
            self._status = replace(self._status, faults=faults or ("DMA: no whole block",), stalled=True)
            raise
