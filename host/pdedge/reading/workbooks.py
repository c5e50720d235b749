"""A sheet of an Excel workbook as CSV, so that it is read by the same rules as any other table."""

import csv
import io
from functools import lru_cache
from itertools import islice
from typing import Any, BinaryIO

from pdedge.reading.files import check_bytes, check_length, check_size, parsed_as
from pdedge_device.errors import InputError
from pdedge_export.storage.zips import open_zip

MOST_UNPACKED_BYTES = 256 << 20

_MOST_PARTS = 1000
_NOTES_ROWS = 7  # a sheet no longer than this holds notes, if another is longer


def sheet_as_csv(file: BinaryIO, name: str | None) -> BinaryIO:
    check_length(file, MOST_UNPACKED_BYTES)
    return io.BytesIO(_converted(file.read(), name))


@lru_cache(maxsize=2)  # this takes seconds, and a file is opened once to tell its kind and again to be read
def _converted(content: bytes, name: str | None) -> bytes:
    import openpyxl

    with parsed_as("XLSX"):
        with open_zip(io.BytesIO(content), _MOST_PARTS) as archive:
            check_bytes(sum(part.file_size for part in archive.infolist()), MOST_UNPACKED_BYTES)
        sheets = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # which some programs state wrongly
        return _as_csv(_choose(sheets, name))


def _choose(sheets: list[Any], name: str | None) -> Any:
    if name is None:
        lengths = [sum(any(cell is not None for cell in row) for row in islice(sheet.values, 1000)) for sheet in sheets]
        least = _NOTES_ROWS if max(lengths) > _NOTES_ROWS else 0
        chosen = [sheet for sheet, length in zip(sheets, lengths, strict=True) if length > least] or sheets[:1]
    else:
        chosen = [sheet for sheet in sheets if sheet.title.casefold() == name.casefold()]
    if len(chosen) != 1:
        expected = "one sheet of data" if name is None else f"the sheet {name!r}"
        found = ", ".join(repr(sheet.title) for sheet in (chosen or sheets)[:8])
        raise InputError(f"expected {expected}, found {found}; choose with --sheet")
    return chosen[0]


def _as_csv(sheet: Any) -> bytes:
    text, cells = io.StringIO(), 0
    writer = csv.writer(text, delimiter=";")  # which no decimal mark is mistaken for
    for row in sheet.values:
        check_size(cells := cells + max(len(row), 1))
        check_bytes(text.tell(), MOST_UNPACKED_BYTES)  # a shared string may stand in every cell
        writer.writerow(" ".join(cell.split()) if isinstance(cell, str) else cell for cell in row)
    return text.getvalue().encode("utf-8-sig") + b"\n"
