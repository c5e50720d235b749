"""Text tables as people save them: any common separator, decimal commas, titles, empty rows and trailing commas."""

import csv
import io
from array import array
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from pdedge.reading.table_layout import MISSING, SWAP_MARKS, TableLayout, find_layout, is_filled
from pdedge_device.errors import InputError

MOST_BYTES = 1 << 30
MOST_VALUES = 40_000_000
MOST_WORD_BYTES = 32 << 20  # of a table of words
MOST_WORD_LINES = 400_000
MOST_LINE_BYTES = 8 << 20

_HEAD_LINES = 1000
_CHUNK = 1 << 18


@dataclass(frozen=True)
class Table:
    values: NDArray[np.float64]  # rows by columns; NaN for an empty cell. Columns of words are left out
    columns: tuple[str, ...]  # empty without a header
    preamble: list[list[str]]  # the cells above the numbers, and notes to the left of the first rows


@contextmanager
def opened(path: Path, most_bytes: int = MOST_BYTES) -> Iterator[BinaryIO]:
    """A file to read. An InputError inside the block gains the file's name."""
    try:
        size = path.stat().st_size
        if size == 0:
            raise InputError("the file is empty")
        check_bytes(size, most_bytes)
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error
    except MemoryError as error:
        raise InputError(f"{path}: too large for the memory that is free; split the file") from error
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error


def check_bytes(size: int, most: int) -> None:
    if size > most:
        raise InputError(f"expected at most {most >> 20} MiB, found {size / 2**20:,.1f} MiB; split the file")


def check_size(values: int) -> None:
    if values > MOST_VALUES:
        raise InputError(f"expected at most {MOST_VALUES:,} values, found {values:,}; split the file")


def read_rows(path: Path) -> list[list[str]]:
    """The cells of a table of words, stripped, without empty rows or empty cells at the end of a row."""
    with opened(path, MOST_WORD_BYTES) as file:
        if (lines := _count_line_breaks(file)) > MOST_WORD_LINES:
            raise InputError(f"expected at most {MOST_WORD_LINES:,} lines, found {lines:,}; split the file")
        try:
            text = file.read().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError("expected UTF-8 text, found another encoding; save it as CSV UTF-8") from error
        separator = max("\t;,", key=lambda separator: _regularity(_rows(text[:_CHUNK], separator)))
        return _rows(text, separator)


def read_table(path: Path, *, head_only: bool = False) -> Table:
    with opened(path) as file:
        return parse_table(file, head_only=head_only)


def parse_table(file: BinaryIO, *, head_only: bool = False) -> Table:
    breaks = _count_line_breaks(file)
    # Only the header can hold more than ASCII, and oscilloscopes write it in all manner of encodings.
    with io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace") as text:
        lines = text.readlines(_CHUNK)
        layout = find_layout(lines[:_HEAD_LINES])
        check_size((breaks - layout.start) * len(layout.columns))
        preamble = _preamble(lines, layout)
        if head_only:
            head = _numbers("".join(lines[layout.start : _HEAD_LINES]), layout, layout.start + 1)
            return Table(head, layout.names, preamble)
        values, number, chunk = array("d"), layout.start + 1, "".join(lines[layout.start :])
        while chunk:
            values.frombytes(_numbers(chunk, layout, number).tobytes())
            number, chunk = number + chunk.count("\n"), text.read(_CHUNK) + text.readline()
    return Table(np.frombuffer(values).reshape(-1, len(layout.columns)), layout.names, preamble)


def _rows(text: str, separator: str) -> list[list[str]]:
    rows = []
    for row in csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True):
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not (len(cells) == 1 and cells[0].startswith("sep=")):  # Excel's hint
            rows.append(cells)
    return rows


def _regularity(rows: list[list[str]]) -> int:
    """How many rows a separator splits into the same number of cells."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _count_line_breaks(file: BinaryIO) -> int:
    """A quick first pass, so that a file past the limits is refused before it is parsed."""
    breaks = unbroken = 0
    for chunk in iter(partial(file.read, _CHUNK), b""):
        if b"\0" in chunk:
            raise InputError("expected UTF-8 text, found binary data or UTF-16; save it as CSV UTF-8")
        found = chunk.count(b"\n") or chunk.count(b"\r")
        breaks, unbroken = breaks + found, 0 if found else unbroken + len(chunk)
        if unbroken > MOST_LINE_BYTES:
            raise InputError(f"expected lines of at most {MOST_LINE_BYTES >> 20} MiB; write one sample a line")
    file.seek(0)
    return breaks


def _preamble(lines: list[str], layout: TableLayout) -> list[list[str]]:
    rows = [layout.dialect.cells(line) for line in lines[: layout.start]]
    if first := layout.columns[0]:
        rows += [layout.dialect.cells(line)[:first] for line in lines[layout.start : layout.start + 20]]
    return [row for row in rows if any(row)]


def _numbers(text: str, layout: TableLayout, first_line: int) -> NDArray[np.float64]:
    """Regular lines go to numpy; the rest go cell by cell, which also finds the words for an error."""
    with suppress(ValueError):
        return _regular_numbers(text, layout)
    lines = enumerate(text.split("\n"), first_line)
    return np.array([_row(line, layout, number) for number, line in lines if is_filled(line)])


def _regular_numbers(text: str, layout: TableLayout) -> NDArray[np.float64]:
    separator = layout.dialect.separator
    if layout.dialect.decimal_comma:
        text, separator = text.translate(SWAP_MARKS), separator and separator.translate(SWAP_MARKS)
    if text.isspace():
        raise ValueError("numpy would warn of no data")
    columns = layout.columns if separator else None
    values = np.loadtxt(text.split("\n"), delimiter=separator, usecols=columns, comments=None, quotechar='"', ndmin=2)
    separators, spare = divmod(text.count(separator), len(values)) if separator else (0, 0)
    if spare or separators >= layout.width or values.shape[1] != len(layout.columns):
        raise ValueError("numpy has passed over a cell too many")
    return values


def _row(line: str, layout: TableLayout, number: int) -> list[float]:
    cells = layout.dialect.cells(line)
    if any(cells[layout.width :]):
        raise InputError(f"line {number}: expected {layout.width} cells, found more in {line.strip()[:40]!r}")
    cells += [""] * (layout.width - len(cells))
    row = []
    for cell in (cells[column] for column in layout.columns):
        value = np.nan if cell.lower() in MISSING else layout.dialect.number(cell)
        if value is None:
            raise InputError(f"line {number}: expected a plain number, found {cell[:40]!r}")
        row.append(value)
    return row
