"""The bitstream that comes with pdedge, and the figures of its build. `make bitstream` renews both."""

import lzma
from pathlib import Path

from pdedge_device.errors import SetupError

BITSTREAM = Path(__file__).with_name("pdedge.bit.xz")
FIGURES = Path(__file__).with_name("build.json")


def bitstream() -> bytes:
    try:
        return lzma.decompress(BITSTREAM.read_bytes())
    except (OSError, lzma.LZMAError) as error:
        raise SetupError(
            f"expected the shipped bitstream in {BITSTREAM}, found {error}; install pdedge again"
        ) from None
