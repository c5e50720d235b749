"""Xilinx's .bit file: a header of tagged texts, then the words that configure the chip."""

import io
import re
from dataclasses import dataclass

from pdedge_device.errors import InputError

DESIGN = "pdedge"
PART = "7z020clg400"

PREAMBLE = bytes.fromhex("0009 0ff00ff00ff00ff000 0001")
NO_USER_ID = 0xFFFFFFFF
DAMAGED = "expected a whole .bit file, found one that is damaged or cut short; copy it again"


@dataclass(frozen=True)
class Bitfile:
    design: str
    part: str
    user_id: int
    payload: bytes


def identity(content: bytes) -> int | None:
    """What the identity register of a pdedge bitstream holds, or None for another design."""
    bitfile = parse(content)
    ours = (bitfile.design, bitfile.part) == (DESIGN, PART) and bitfile.user_id != NO_USER_ID
    return bitfile.user_id if ours else None


def parse(content: bytes) -> Bitfile:
    if not content.startswith(PREAMBLE):
        raise InputError("expected a Xilinx .bit file, found another kind of file")
    fields = io.BytesIO(content[len(PREAMBLE) :])
    title, part, _date, _time = (_field(fields, tag, 2).rstrip(b"\0").decode(errors="replace") for tag in "abcd")
    payload = _field(fields, "e", 4)
    if fields.read(1):
        raise InputError(DAMAGED)
    user_id = re.search(r";UserID=(?:0X)?([0-9A-F]{1,8})(;|$)", title, re.IGNORECASE)
    return Bitfile(title.partition(";")[0], part, int(user_id[1], 16) if user_id else NO_USER_ID, payload)


def pack(bitfile: Bitfile) -> bytes:
    """The date is fixed, so that the same design gives the same file."""
    texts = (f"{bitfile.design};UserID={bitfile.user_id:08X};Version=open", bitfile.part, "1970/01/01", "00:00:00")
    header = b"".join(_tagged(tag, text.encode() + b"\0", 2) for tag, text in zip("abcd", texts, strict=True))
    return PREAMBLE + header + _tagged("e", bitfile.payload, 4)


def _tagged(tag: str, value: bytes, length_size: int) -> bytes:
    return tag.encode() + len(value).to_bytes(length_size, "big") + value


def _field(fields: io.BytesIO, tag: str, length_size: int) -> bytes:
    head = fields.read(1 + length_size)
    length = int.from_bytes(head[1:], "big")
    value = fields.read(length)
    if head + value != _tagged(tag, value, length_size):
        raise InputError(DAMAGED)
    return value
