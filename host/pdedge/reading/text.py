"""The text of a table, from a text file or a sheet of a workbook."""

import io
import re
from typing import TYPE_CHECKING, BinaryIO, TextIO

from pdedge.reading.files import CHUNK, count_line_breaks, head_of
from pdedge.reading.workbooks import sheet_as_csv
from pdedge_device.errors import InputError

if TYPE_CHECKING:
    from bs4.dammit import UnicodeDammit

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xlsm")

_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]  # unless a byte-order mark names another
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_NOT_ASCII = bytes(range(128, 256))


def open_text(file: BinaryIO, sheet: str | None = None, sampled: int = CHUNK) -> tuple[TextIO, int]:
    """The text, and how many line breaks it has. Its encoding is that of the first `sampled` bytes."""
    if head_of(file, 4) == b"PK\3\4":
        file = sheet_as_csv(file, sheet)
    head = head_of(file, sampled)
    head = head.rstrip(_NOT_ASCII) if len(head) == sampled else head  # a character may be cut in two
    decoded = _decoded(head)
    if _CONTROL.search(decoded.unicode_markup or "\0", 0, 4096):
        raise InputError("expected text, found binary data; if it is raw samples, state their type with --raw-type")
    breaks = count_line_breaks(file)
    file.seek(len(head) - len(decoded.markup))  # past a byte-order mark
    return io.TextIOWrapper(file, decoded.original_encoding, errors="replace"), breaks


def spells_numbers(head: bytes) -> bool:
    """Raw samples may all be printable by chance, but are not mostly digits."""
    text = _decoded(head).unicode_markup or ""
    return not _CONTROL.search(text) and 2 * len(re.findall(r"[-\d.,;\s]", text)) > len(text)


def _decoded(content: bytes) -> "UnicodeDammit":
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(content, user_encodings=_ENCODINGS)
