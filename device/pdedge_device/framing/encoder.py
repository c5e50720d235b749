"""From an image or a record to the codes of its slot."""

import binascii
from typing import NamedTuple

import numpy as np

from pdedge_device.converter import Codes, whole_block
from pdedge_device.converter.profile import Profile
from pdedge_device.framing.slot import HEADER, HIGH, LOW, PILOT, REST, SYMBOL, VERSION, Lengths

SEQUENCES = 2**16
SHORTEST_SLOT = 120_000  # samples: a mains cycle at 6 MS/s, the least in which a pattern or a record is gathered


class Payload(NamedTuple):
    """An image (2-D) or a record (1-D), spread over the codes from LOW to HIGH: value = scale × code + zero."""

    codes: Codes
    scale: float
    zero: float

    @classmethod
    def of(cls, values: Codes) -> "Payload":
        least, most = float(values.min()), float(values.max())
        scale = (most - least) / (HIGH - LOW)
        steps = np.subtract(values, least, dtype=np.float32)
        steps /= scale or 1
        steps += LOW + 0.5
        return cls(steps.astype(np.uint8), scale, least - scale * LOW)


class FrameLayout(Lengths):
    """A frame on the converters of a profile."""

    def __init__(self, profile: Profile) -> None:
        super().__init__(2 if profile.slow else SYMBOL)
        self.profile = profile
        self.spare_bits = profile.bits - 8

    def slot(self, payload_size: int) -> int:
        return whole_block(max(payload_size + self.overhead, 0 if self.profile.slow else SHORTEST_SLOT))

    def encode(self, payload: Payload, sequence: int, slot: int) -> Codes:
        """The DAC's codes for one slot."""
        rows, columns = (0, *payload.codes.shape)[-2:]
        gap = slot - self.overhead - payload.codes.size
        fields = HEADER.pack(VERSION, sequence % SEQUENCES, rows, columns, gap, payload.scale, payload.zero)
        bits = np.unpackbits(np.frombuffer(fields + checksum(fields).to_bytes(2, "big"), np.uint8))
        pilot = np.array(PILOT, np.uint8).repeat(self.step)
        header = np.array((LOW, HIGH), np.uint8)[bits].repeat(self.symbol)
        signal = np.concatenate(
            [_rest(self.lead), pilot, header, _rest(gap), payload.codes.ravel(), pilot, _rest(self.tail)]
        )
        if sequence % 2:
            np.invert(signal, out=signal)
        return signal.astype(self.profile.dtype) << self.spare_bits if self.spare_bits else signal


def checksum(fields: bytes) -> int:
    return binascii.crc_hqx(fields, 0xFFFF)


def _rest(length: int) -> Codes:
    return np.full(length, REST, np.uint8)
