"""Works out from its first lines how a table of numbers is written: separator, decimal mark, header and columns."""

import csv
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import islice, pairwise, zip_longest

from pdedge.reading.names import CYCLE, SECONDS, is_time
from pdedge_device.errors import InputError

SWAP_MARKS = str.maketrans(",.", ".,")
MISSING = {"", "n/a", "na", "null", "#n/a", "#div/0!", "#value!", "#ref!", "#num!"}

_SPACED_CELL = re.compile(r"\S+(?:\s+[(\[][^)\]]*[)\]])?")  # "Time (s)" is one cell
_UNIT = re.compile(r"[(\[].*[)\]]|-?|(db)?[pnuμmk]?(v|volts?|a|amps?|c|hz)|dbm?|sequence|[a-z.]*units?")
# With a unit, with the other decimal mark, or negative as accountants write it.
_NOT_PLAIN = re.compile(
    r"[-+]?\d([-+\d.,e]* ?[a-zµμ°]{1,3}|\d*[.,]\d+(e[-+]?\d+)?|[\d.,]*-)|\([\d.,]+\)", re.IGNORECASE
)
_HEAD_LINES = 1000
_SAMPLED_ROWS = 50
_SAMPLED_WIDTH = 2000


@dataclass(frozen=True)
class Dialect:
    separator: str | None  # None for white space
    decimal_comma: bool = False

    def cells(self, line: str) -> list[str]:
        if self.separator is None:
            return [cell.strip('"') for cell in _SPACED_CELL.findall(line)]
        return [cell.strip() for cell in next(csv.reader([line], delimiter=self.separator, skipinitialspace=True), [])]

    def number(self, cell: str) -> float | None:
        cell = unicodedata.normalize("NFKC", cell)
        try:
            return float((cell.translate(SWAP_MARKS) if self.decimal_comma else cell).replace("−", "-"))
        except ValueError:
            return None


_COMMAS, _DECIMAL_COMMAS = Dialect(","), Dialect(None, decimal_comma=True)


@dataclass(frozen=True)
class TableLayout:
    dialect: Dialect
    columns: list[int]  # the cells of a row that hold numbers
    width: int  # cells in a row, those of text included
    start: int  # lines above the first row of numbers
    names: list[str]  # of all cells in a row; empty without a header


def is_filled(line: str) -> bool:
    return bool(line.strip(' \t\n,;"'))


def find_layout(lines: list[str]) -> TableLayout:
    """Later lines show what a row looks like; what is unlike them at the top is the header."""
    filled = list(filter(is_filled, lines[:_HEAD_LINES]))
    sample = list(islice(filter(re.compile(r"\d").search, reversed(filled)), _SAMPLED_ROWS))[::-1]
    dialect = max(_possible_dialects("".join(sample)), key=lambda dialect: _digits_read(dialect, sample))
    if dialect == _COMMAS and _is_one_column(filled, sample):
        dialect = _DECIMAL_COMMAS
    body = [dialect.cells(line) for line in sample]
    further = map(dialect.cells, lines[_HEAD_LINES :: len(lines) // _SAMPLED_ROWS + 1])  # a channel may start late
    late = [column for row in further for column, cell in enumerate(row) if dialect.number(cell) is not None]
    columns = sorted(
        {*_number_columns(dialect, body), *(c for c in late if all(row[c : c + 1] == [""] for row in body))}
    )
    above: list[list[str]] = []
    for index, row in enumerate(map(dialect.cells, lines)):
        cells = [row[column] if column < len(row) else "" for column in columns]
        if any(cells) and _is_data(dialect, cells, first=not above):
            width = max(map(len, body[len(body) // 2 :]))
            names = _names(above, columns, width)
            return TableLayout(dialect, columns, max(width, len(names) if dialect.separator else 0), index, names)
        if any(cells):
            above.append(row)
    found = f"{filled[-1].strip()[:40]!r}" if filled else "an empty file"
    raise InputError(f"expected rows of plain numbers, found {found}")


def _possible_dialects(text: str) -> list[Dialect]:
    """The first wins among equals."""
    separators = [",", *(separator for separator in ";\t" if separator in text), None]
    marks = [False, True] if "," in text else [False]
    return [Dialect(separator, decimal_comma) for decimal_comma in marks for separator in separators]


def _number_columns(dialect: Dialect, rows: list[list[str]]) -> list[int]:
    """Numbers that are not plain count, so that they are reported and their column is not passed over as words."""
    cells = ((column, cell) for row in rows for column, cell in enumerate(row))
    counts = Counter(column for column, cell in cells if dialect.number(cell) is not None or _NOT_PLAIN.fullmatch(cell))
    if counts and dialect.separator is None:  # white space leaves no empty cells, so a word is out of place
        return list(range(Counter(map(len, reversed(rows))).most_common(1)[0][0]))
    most = max(counts.values(), default=0)
    return sorted(column for column, count in counts.items() if 4 * count > most)


def _digits_read(dialect: Dialect, lines: list[str]) -> int:
    cells = (cell for line in lines for cell in dialect.cells(line[:_SAMPLED_WIDTH]))
    return sum(sum(map(str.isdigit, cell)) for cell in cells if dialect.number(cell) is not None)


def _is_one_column(lines: list[str], sample: list[str]) -> bool:
    """Whether lines like `12,5` hold one number with a decimal comma, or two whole numbers."""
    body = [line.strip() for line in sample if re.match(r"\s*[-+.\d]", line)]
    pairs = [line.split(",") for line in body if "," in line]
    if not pairs or not all(re.fullmatch(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?", line) for line in body):
        return False
    if len(pairs) < len(body) or any(whole == "-0" or re.match(r"0\d", fraction) for whole, fraction in pairs):
        return True
    header = [line for line in lines if not re.match(r"\s*[-+.\d]", line)]
    counts_up = all(int(after[0]) == int(before[0]) + 1 for before, after in pairwise(pairs))
    if counts_up or (header and len(list(filter(None, _COMMAS.cells(header[-1])))) == 2):
        return False
    raise InputError(
        f"{body[0]!r} could be two columns or one number with a decimal comma; name both columns, or use decimal points"
    )


def _is_data(dialect: Dialect, cells: list[str], first: bool) -> bool:
    """A damaged first row counts too, so that it is reported and not taken for a header."""
    if first and not cells[0] and all(map(str.isdigit, cells[1:])):
        return False  # numbered columns beside an unnamed index, as pandas writes them
    words = [cell for cell in cells if dialect.number(cell) is None and cell.lower() not in MISSING]
    has_number = any(dialect.number(cell) is not None for cell in cells)
    return not words or (has_number and all(re.search(r"\d[.,]\d", word) for word in words))


def _names(above: list[list[str]], columns: list[int], width: int) -> list[str]:
    """The last row above the numbers, or the last two if one is of units. The first column may lack a name."""
    upper, last = (row + [""] * (max(width, columns[-1] + 1) - len(row)) for row in [[], [], *above][-2:])
    named = any(upper) and all(upper[column] or is_time(last[column]) for column in columns[1:])
    if named and all(_is_unit(last[column]) for column in columns):
        pairs = zip_longest(upper, last, fillvalue="")
        return [f"{name} ({unit.strip('()[]')})".lstrip() if unit else name for name, unit in pairs]
    return last if above and all(last[column] for column in columns[1:]) else []


def _is_unit(cell: str) -> bool:
    unit = unicodedata.normalize("NFKC", cell).lower()
    return unit in SECONDS or unit in CYCLE or bool(_UNIT.fullmatch(unit))
