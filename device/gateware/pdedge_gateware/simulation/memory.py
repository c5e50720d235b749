"""The board's contiguous memory, and a cache that is never brought up to date unasked."""

import weakref

import numpy as np

from pdedge_device.converter import Codes
from pdedge_device.errors import BoardError
from pdedge_gateware.simulation.model import Memory

FIRST_ADDRESS, SIZE, PAGE = 0x1800_0000, 128 << 20, 4096  # the pool of a PYNQ image


class CachedBuffer:
    def __init__(self, address: int, stored: Codes) -> None:
        self.address, self._stored = address, stored
        self.content: Codes = np.zeros_like(stored)

    def flush(self) -> None:
        self._stored[:] = self.content

    def fetch(self, start: int, stop: int) -> None:
        self.content[start:stop] = self._stored[start:stop]


class Pool:
    def __init__(self) -> None:
        self._bytes = np.zeros(SIZE, np.uint8)
        self._in_use: weakref.WeakValueDictionary[int, Codes] = weakref.WeakValueDictionary()

    def port(self, sound_bits: int) -> Memory:
        return Memory(self._bytes.ctypes.data, sound_bits, FIRST_ADDRESS, SIZE)

    def allocate(self, size: int) -> CachedBuffer:
        start = 0
        for taken, content in sorted(self._in_use.items()):
            if start + size > taken:
                start = taken + -(-len(content) // PAGE) * PAGE
        if start + size > SIZE:
            raise BoardError(f"expected {size:,} bytes of contiguous memory, found less; use shorter blocks")
        buffer = CachedBuffer(FIRST_ADDRESS + start, self._bytes[start : start + size])
        self._in_use[start] = buffer.content
        return buffer
