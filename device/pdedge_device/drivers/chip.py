"""What the driver of our gateware needs of a Zynq. A board gives it through pynq, and the `rtl` board simulates it."""

from contextlib import AbstractContextManager
from typing import Protocol

from pdedge_device.converter import Codes


class Window(Protocol):
    """Registers of 32 bits, by their byte offsets."""

    def read(self, offset: int, /) -> int: ...

    def write(self, offset: int, value: int, /) -> None: ...

    def read_words(self, offset: int, count: int, /) -> list[int]:
        """Signed, and read in the order of their addresses."""

    def write_words(self, offset: int, words: Codes, /) -> None: ...


class Buffer(Protocol):
    """Contiguous memory, which lasts as long as any view of its `content`."""

    address: int  # as the fabric sees it
    content: Codes  # bytes, as the CPU sees them through its cache

    def flush(self) -> None:
        """Lets the fabric see all that the CPU has written."""

    def fetch(self, start: int, stop: int) -> None:
        """Lets the CPU see what the fabric has written to these bytes."""


class Chip(Protocol):
    identity: int  # that the bitstream says it has

    def borrowed(self) -> AbstractContextManager[object]:
        """Hold this from before the bitstream loads until the DMA has stopped."""

    def load(self) -> None: ...

    def window(self, address: int, size: int) -> Window: ...

    def allocate(self, size: int) -> Buffer: ...
