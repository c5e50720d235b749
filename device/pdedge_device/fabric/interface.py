"""All that the fabric's classifier, its compiler and its driver must agree on. docs/fabric.md explains it."""

from enum import IntEnum

from pdedge_device.features import SIDE

# The shape of the network. Its weights and scales are loaded.
KERNEL = 5
FIRST_CHANNELS, SECOND_CHANNELS = 16, 48
POOLED_SIDE = (SIDE - KERNEL + 1) // 2
FEATURE_SIDE = POOLED_SIDE - KERNEL + 1
FEATURES = SECOND_CHANNELS * FEATURE_SIDE**2
MOST_CLASSES = 8

# A convolution is done in tiles: so many channels at once, of two rows of eight positions.
TILE_CHANNELS, TILE_COLUMNS = 16, 8
SECOND_TAPS = SECOND_CHANNELS // TILE_CHANNELS * FIRST_CHANNELS * KERNEL**2

SHORTEST_SIDE, LONGEST_SIDE = SIDE, 2048  # of a frame
FED = 6  # outputs of the resize that one of its inputs feeds

# Bits after the binary point.
WEIGHT_FRACTION = 23  # a weight of the resize, in 25 bits
CODE_FRACTION = 15  # an ADC code after either pass of the resize, and a gain
LEVEL_FRACTION = 18  # a grey level
PILOT_FRACTION = 6  # a code that is the mean of two pilots' windows
MULTIPLIER_FRACTION = 32  # a channel's scale
VALUE_FRACTION = 16  # its bias, and its result: an activation or a logit

DECISION_CYCLES = 2559  # of the bus clock, from a frame's last sample to its logits, whatever the frame and the model

REGION_WORDS = 2**14
REPORTS = 64  # the latest are kept


class Region(IntEnum):
    """Of the address space, each REGION_WORDS long, after that of the registers. Only the reports can be read."""

    REPORTS = 1
    SETTINGS = 2
    COLUMNS = 3  # tables of the resize: for each size, the size and then FED taps for each input; at the end, 0
    ROWS = 4
    FILTERS = 5  # for each tap of the second convolution and then of the first, a byte for each channel of a tile
    FILTER_SCALES = 6  # for each channel, in the same order, a multiplier and a bias
    DENSE = 7  # for each feature, a byte for each class
    DENSE_SCALES = 8


class Setting(IntEnum):
    """Words of their region. A frame that passes one of the pilots' limits gets no report."""

    TAG = 0  # it rises by one as each slot begins
    MOST_CLIPPED = 1  # samples of both pilots on a rail
    MOST_ERROR = 2  # of a pilot's step from the line through LOW and HIGH, in codes times (HIGH − LOW)
    LOW_FROM = 3  # the codes between which LOW must come back
    LOW_TO = 4
    HIGH_FROM = 5
    HIGH_TO = 6
    GUARDS = 7  # the limit of each `Score`, from this word on


class Score(IntEnum):
    """What the guards measure. A frame is `unknown` if one is above its limit."""

    FLOOR = 0  # the least grey level of the 28×28 image
    FLATNESS = 1  # its range, negated
    STRANGENESS = 2  # the sum of the logits, negated


class Report(IntEnum):
    """Words of a report, whose place is its tag modulo REPORTS. They are written from the last to the first."""

    TAG = 0
    DECIDED_AT = 1  # in cycles of the bus clock, as is the next
    LAST_SAMPLE_AT = 2
    TRIPPED = 3  # a bit for each `Score`
    SEQUENCE = 4
    FLOOR = 5
    RANGE = 6
    LOGITS = 7
    TAG_AGAIN = 15


REPORT_WORDS = Report.TAG_AGAIN + 1

# A tap of the resize, from bit 0: its weight, its output, and whether it is that output's first and last.
TAP_FIELDS = {"weight": 25, "output": 5, "first": 1, "last": 1}
