"""The buffers of one run of Xilinx's DMA: signals go out in turn, and packets come into a ring of buffers."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from pdedge_device.converter import Codes
from pdedge_device.drivers.dma import Channel
from pdedge_device.drivers.library import allocate

RING = 3  # the caller holds the last two blocks while the DMA fills a third


class Transfers:
    def __init__(self, sender: Channel, receiver: Channel, signals: Sequence[Codes]) -> None:
        self.sender, self.receiver = sender, receiver
        self.sent = 0
        self._size = signals[0].nbytes
        self._ring = deque(allocate(self._size) for _ in range(RING))
        for buffer in self._ring:
            buffer.flush()
        self._signals = [_uploaded(signal) for signal in signals]

    def begin(self) -> None:
        self.receiver.begin(self._ring[0], self._size)  # first, or it swallows four beats that come out stale
        self.sender.begin(self._signals[self.sent % len(self._signals)], self._size)
        self.sent += 1

    def finished(self) -> bool:
        return self.receiver.finished() & self.sender.finished()

    def take(self) -> Codes | None:
        """The finished packet as a view of its buffer, or None if TLAST came early."""
        if self.receiver.transferred != self._size:
            return None
        self._ring.rotate(-1)
        # Through a memoryview, which keeps pynq's buffer alive for as long as the caller keeps the samples.
        return np.frombuffer(self._ring[-1].data, np.uint8, self._size)


def _uploaded(signal: Codes) -> Any:
    buffer = allocate(signal.nbytes)
    np.asarray(buffer)[: signal.nbytes].view(signal.dtype)[:] = signal
    buffer.flush()
    buffer.coherent = True  # nothing writes to it again, and pynq would flush it for each transfer
    return buffer
