"""All that the gateware and its driver must agree on. Both import it; docs/hardware.md explains it."""

from enum import IntEnum, IntFlag

VERSION = 3
BASE_ADDRESS = 0x4000_0000  # the first address of the port M_AXI_GP0

BUS_CLOCK = 50_000_000  # Hz, FCLK0: the ports, the registers and the DMA
TICK_CLOCK = 150_000_000  # Hz, FCLK1: the converters' pins
NETWORK_CLOCK = 100_000_000  # Hz, FCLK2: the classifier's network
SAMPLE_RATE = 6_000_000
TICKS_PER_SAMPLE = TICK_CLOCK // SAMPLE_RATE
PEAK_GROUP = 5  # conversions to a sample in peak mode
TICKS_PER_CONVERSION = TICKS_PER_SAMPLE // PEAK_GROUP
DEFAULT_PHASE = 19  # 127 ns after the DAC's edge: settled, and clear of the next one
DEFAULT_CAPTURE_TICK = 3  # half a conversion from where data with 25 ns in the ADC and 10 ns on the way would change
LONGEST_DELAY = 15
MID_SCALE = 128

# The DMA moves whole, aligned lines, one a burst, so no burst crosses 4 KiB.
LINE_BYTES = 64
ARMING_KEY = 0x41524D21  # "ARM!"

# A captured packet is a slot's samples and then one line, the trailer. Its 32-bit words are the packet's number,
# inverted so that blank memory is no trailer; the slot's number; the count of sync edges since the start; and the
# sample counts of the latest edges, newest first.
SYNC_EDGES = 6
TRAILER_WORDS = 3 + SYNC_EDGES


class Register(IntEnum):
    """Byte offsets. Counters wrap at 32 bits. Those of a run, and its faults, are cleared once the DMA is idle."""

    # Read only
    IDENTITY = 0x00  # a hash of the design's sources
    CYCLES = 0x04  # of the bus clock, since the design was loaded
    PERIODS = 0x08  # of the sample clock, likewise
    FAULTS = 0x0C
    SAMPLES = 0x10  # converted in this run
    LINES = 0x14  # that the memory has acknowledged in this run, trailers included
    LOST = 0x18  # slots for which the ring had no place
    # Read and write
    ARM = 0x20  # ARMING_KEY starts a run, and any other value ends it. It reads as 1 or 0
    LIMIT = 0x24  # the count of packets that may be begun: the driver raises it as it gives places back
    # Read, and write while the DMA is idle
    CONTROL = 0x40
    LENGTH = 0x44  # lines of samples in a slot
    SLOTS = 0x48  # in the run; 0 is without end
    PHASE = 0x4C  # ticks from the DAC's clock edge to the ADC's
    CAPTURE_TICK = 0x50  # in peak mode, ticks from the ADC's clock edge to the reading of its pins
    DELAY = 0x54  # the ADC's pipeline, in samples
    ZERO = 0x58  # the code from which peaks are measured
    PLAY_FIRST = 0x60  # a ring's first line, as its address over LINE_BYTES
    PLAY_END = 0x64  # the line after its last
    CAPTURE_FIRST = 0x68
    CAPTURE_END = 0x6C


class Control(IntFlag):
    PLAY = 1  # the DAC takes its samples from the play ring
    COPY = 2  # capture what the player gives, without leaving the bus clock
    LOOPBACK = 4  # capture it at the pins' registers, while the DAC rests
    PEAK = 8
    TWOS_COMPLEMENT = 16  # at the pins
    CLASSIFY = 32  # the classifier also gets what is captured


class Fault(IntFlag):
    """Any of these ends the run. Packets that were whole before it are sound."""

    UNDERRUN = 1
    OVERFLOW = 2
    READ_ERROR = 4
    WRITE_ERROR = 8


SIGNATURE = 0x5044  # "PD"


class Sign(IntEnum):
    """Masks of the signs of life on EMIO GPIO 0 to 31, which can be read whatever the fabric holds."""

    BUS_BEAT = 0x0000_001F  # counts the bus clock
    SAMPLE_BEAT = 0x0000_03E0  # counts the sample clock
    ACTIVE = 0x0000_0400  # the DMA is armed, or has a burst to finish
    READY = 0x0000_0800  # out of reset
    VERSION = 0x0000_F000
    SIGNATURE = 0xFFFF_0000
