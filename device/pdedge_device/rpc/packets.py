"""A reliable, compressed byte stream across a noisy console, as lines of text. Both ends run this code.

The host speaks first and the board answers, one packet each. A packet says where its data belongs in the stream and
how much has arrived from the other side, so losing or repeating one does no harm. Every line starts with `#`: should
one reach a shell, it is a comment.
"""

import base64
import struct
import zlib
from typing import NamedTuple

FROM_HOST, FROM_BOARD = b"#:", b"#="
GOODBYE = b"#-bye-"
LARGEST_CHUNK = 2304  # bytes: its line stays under the 4 KB that a tty buffers
POLL = 0.5  # seconds that the board may hold an answer back while it has nothing to say
IDLE_LIMIT = 30.0  # seconds without a line, after which the board gives the console back
_HEADER = struct.Struct("<BH?QQ")


class Packet(NamedTuple):
    turn: int  # an answer repeats its question's; 0 answers a line that was damaged
    chunk: int  # the most that the answer may carry
    ended: bool  # the board's program has gone, and `data` says why
    offset: int
    received: int
    data: bytes


def encode(marker: bytes, packet: Packet) -> bytes:
    body = _HEADER.pack(*packet[:-1]) + packet.data
    return marker + base64.b64encode(body + _checksum(body)) + b"\n"


def decode(marker: bytes, line: bytes) -> Packet | None:
    try:
        raw = base64.b64decode(line.rpartition(marker)[2])
    except ValueError:
        return None
    body = raw[:-4]
    if len(body) < _HEADER.size or raw[-4:] != _checksum(body):
        return None
    return Packet._make((*_HEADER.unpack_from(body), body[_HEADER.size :]))


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4, "little")


class Stream:
    """One end: what it has yet to get across, and what has come."""

    def __init__(self) -> None:
        self.unsent = bytearray()  # compressed, and kept until it is acknowledged
        self.unread = bytearray()
        self._acknowledged = self._received = 0
        self._compressor, self._decompressor = zlib.compressobj(), zlib.decompressobj()

    def queue(self, data: bytes) -> None:
        self.unsent += self._compressor.compress(data) + self._compressor.flush(zlib.Z_SYNC_FLUSH)

    def packet(self, turn: int, chunk: int) -> Packet:
        return Packet(turn, chunk, False, self._acknowledged, self._received, bytes(self.unsent[:chunk]))

    def absorb(self, packet: Packet) -> bool:
        """Whether the packet brought progress in either direction."""
        delivered = max(packet.received - self._acknowledged, 0)
        del self.unsent[:delivered]
        self._acknowledged += delivered
        fresh = packet.data[self._received - packet.offset :]
        self._received += len(fresh)
        self.unread += self._decompressor.decompress(fresh)
        return bool(delivered or fresh)
