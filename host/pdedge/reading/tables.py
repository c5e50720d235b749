"""Tables of numbers as people save them: any common separator, decimal commas, titles and empty rows."""

import re
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, pairwise
from sys import intern
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdedge.reading.files import CHUNK, check_size
from pdedge.reading.names import CHANNEL, PHASE, words
from pdedge.reading.table_layout import MISSING, SWAP_MARKS, TableLayout, find_layout, is_filled
from pdedge.reading.text import open_text
from pdedge_device.errors import InputError

Values = NDArray[np.float64]

_HEAD_ROWS = 1000


class Column(NamedTuple):
    name: str
    values: Values

    def says(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(words(self.name)))


@dataclass(frozen=True)
class Table:
    values: Values  # rows by columns; NaN for an empty cell. Columns of words are left out
    columns: tuple[str, ...] = ()  # empty without a header
    notes: list[str] = field(default_factory=list)  # what stands above the numbers, or to the left of the first rows
    channels: list[str] = field(default_factory=list)  # of each row, if a column of words names them

    def split(self) -> list[Column]:
        return list(map(Column, self.columns or [""] * self.values.shape[1], self.values.T))


def parse_table(file: BinaryIO, sheet: str | None = None, *, head_only: bool = False) -> Table:
    text, breaks = open_text(file, sheet)
    with text:
        lines = text.readlines(CHUNK)
        layout = find_layout(lines)
        check_size((breaks - layout.start) * len(layout.columns))
        rest = () if head_only else iter(lambda: text.read(CHUNK) + text.readline(), "")
        values, channels, number = array("d"), list[str](), layout.start + 1
        for chunk in chain(["".join(lines[layout.start :][: _HEAD_ROWS if head_only else None])], rest):
            values.frombytes(_numbers(chunk, layout, number).tobytes())
            channels += _channels(chunk, layout)
            number += chunk.count("\n")
    names = tuple(layout.names[column] for column in layout.columns if layout.names)
    return Table(np.frombuffer(values).reshape(-1, len(layout.columns)), names, _notes(lines, layout), channels)


def _notes(lines: list[str], layout: TableLayout) -> list[str]:
    """Rigol, for one, writes a row of names over a row of values, so each cell is also paired with that below it."""
    rows = list(map(layout.dialect.cells, lines[: layout.start]))
    beside = (layout.dialect.cells(line)[: layout.columns[0]] for line in lines[layout.start : layout.start + 20])
    paired = [pair for upper, lower in pairwise(rows) for pair in zip(upper, lower, strict=False)]
    paired = [(name, value) for name, value in paired if not any(map(str.isdigit, name))]
    return [*lines[: layout.start], *map("; ".join, chain(beside, paired))]


def _channels(text: str, layout: TableLayout) -> Iterator[str]:
    worded = [(column, words(name)) for column, name in enumerate(layout.names) if column not in layout.columns]
    if columns := [column for column, name in worded if CHANNEL.match(name) or PHASE.fullmatch(name)]:
        for cells in map(layout.dialect.cells, filter(is_filled, text.split("\n"))):
            yield intern(" ".join(cells[column] for column in columns if column < len(cells)))


def _numbers(text: str, layout: TableLayout, first_line: int) -> Values:
    """Regular lines go to numpy; the rest go cell by cell, which also finds the words for an error."""
    with suppress(ValueError):
        return _regular_numbers(text, layout)
    lines = enumerate(text.split("\n"), first_line)
    return np.array([_row(line, layout, number) for number, line in lines if is_filled(line)])


def _regular_numbers(text: str, layout: TableLayout) -> Values:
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
