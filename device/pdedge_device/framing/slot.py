"""How an image or a record travels from the DAC to the ADC. The gateware reads this too. A slot holds, in 8-bit codes:

    rest | pilot | header | rest | payload | pilot | rest

The payload ends with the slot, so a small frame does not wait for idle samples; the header says where it starts.
Odd frames travel upside down, which keeps a run of dark images from charging a coupling capacitor.
"""

import struct

VERSION = 1
LOW, HIGH, REST = 26, 229, 128  # a chain within limits is linear from 10% to 90% of its range
FULL_SCALE = 255
LOW_ZONE, HIGH_ZONE = 96, 160  # a code below the first is clearly low, and one from the second on is clearly high
# The edge from LOW to HIGH marks the time. Between them the steps move each data line, alone and in pairs.
PILOT = (LOW, HIGH, 0x55, 0xAA, 0x33, 0xCC)

HEADER = struct.Struct("<BHHIIff")  # version, sequence, rows (0: a record), columns, gap, scale, zero
HEADER_SYMBOLS = 8 * (HEADER.size + 2)  # with its CRC-16
NOTICEABLE_DROOP = 0.5  # grey levels from the top of an image to its bottom; less is left in it

SYMBOL = 8  # samples: slow enough to survive a chain that blurs the payload


class Lengths:
    """Of a frame's parts, in samples."""

    def __init__(self, symbol: int = SYMBOL) -> None:
        self.symbol = symbol
        self.step = step = 6 * symbol
        self.pilot = len(PILOT) * step
        self.header = HEADER_SYMBOLS * symbol
        self.lead = 8 * symbol  # how early a frame may come
        self.tail = 32 * symbol  # how late
        self.overhead = self.lead + 2 * self.pilot + self.header + self.tail
        self.search = self.lead + self.tail + 2 * step  # from the start of a slot, in which the first edge must lie

        # A pilot is measured by three sums: over LOW, over HIGH, and across the edge between them.
        self.window = window = 4 * symbol
        settled = 3 * symbol // 2
        self.windows = [slice(start, start + window) for start in (settled, step + settled, step - window // 2)]
        self.middle = settled + window // 2  # of a step
