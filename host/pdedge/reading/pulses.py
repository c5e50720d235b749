"""Instruments' exports of pulses: lists of phase and amplitude, and count matrices."""

import re
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pdedge.reading.tables import Table
from pdedge_device.errors import InputError
from pdedge_device.pulses.pattern import Plot, Pulses

MATRIX_SIDES = range(8, 4097)

_MOST_DOTS = 20_000  # that stand for a matrix
_SHORTEST_RECORD = 400  # rows: a shorter table is no waveform, however evenly a column rises
_PHASE = re.compile(r"phase|angle|(?<![a-z])(deg|phi|rad)|[°φϕ]", re.IGNORECASE)
_AMPLITUDE = re.compile(r"(?<![a-z])(amp|mag|charge|peak|(q|pc|nc|mv|dbm?)(?![a-z]))", re.IGNORECASE)
_RADIANS = re.compile(r"(?<![a-z])rad", re.IGNORECASE)
_DECIBELS = re.compile(r"(?<![a-z])db", re.IGNORECASE)

Values = NDArray[np.float64]


class UnclearExportError(InputError):
    """The table is a pulse list or a count matrix, but cannot be read as it stands."""


@dataclass(frozen=True)
class Export:
    count: int  # of pulses in the file
    dots: Pulses
    plot: Plot = field(default_factory=Plot)

    def draw(self) -> NDArray[np.uint8]:
        return self.plot.draw(self.dots)


def as_export(table: Table) -> Export | None:
    """The pulses in a table, or None if it looks like neither a pulse list nor a count matrix."""
    return _from_list(table) or _from_matrix(table)


def is_record(head: Table) -> bool:
    """Whether the top of a table already shows one signal in time, so that the rest need not be parsed to tell."""
    signals = sum(not _is_time(column) for column in head.values.T)
    return signals <= 1 and not any(map(_PHASE.search, head.columns))


def _from_list(table: Table) -> Export | None:
    values = table.values
    names = table.columns or ("",) * values.shape[1]
    phases = [column for column, name in enumerate(names) if _PHASE.search(name)]
    if len(phases) != 1 and len(names) == 2:
        phases = _phase_by_values(values)
    if len(phases) != 1 or len(names) < 2 or (len(names) in MATRIX_SIDES and not _AMPLITUDE.search(" ".join(names))):
        return None
    others = [column for column in range(len(names)) if column != phases[0] and not _is_time(values[:, column])]
    if not others:
        return None
    amplitudes = [column for column in others if _AMPLITUDE.search(names[column])] or others
    if len(amplitudes) > 1:
        found = ", ".join(repr(names[column][:30]) for column in amplitudes[:5])
        raise UnclearExportError(f"expected one column of amplitudes, found {found}; name only one `amplitude`")
    phase, amplitude = values[:, phases[0]], values[:, amplitudes[0]]
    if _RADIANS.search(names[phases[0]]):
        phase = np.degrees(phase)
    if not (valid := np.isfinite(amplitude) & (np.abs(phase) <= 720)).all():
        row = valid.argmin()
        found = f"{phase[row]:g}° and {amplitude[row]:g} for pulse {row + 1:,}"
        raise UnclearExportError(f"expected a phase and an amplitude, found {found}; mend or remove that row")
    if _DECIBELS.search(names[amplitudes[0]]):  # a level's sign is no polarity
        amplitude = amplitude - min(amplitude.min(), 0)
    return Export(len(phase), Pulses(phase, amplitude))


def _phase_by_values(values: Values) -> list[int]:
    """Which of two unnamed columns is the phase in degrees: none in a waveform, whose time column rises evenly."""
    values = values[np.isfinite(values).all(axis=1)]
    if not len(values) or any(_is_time(column) for column in values.T):
        return []
    low, high = values.min(axis=0), values.max(axis=0)
    unsigned = (low >= 0) & (high > 10) & (high <= 360)
    signed = (low >= -180) & (high <= 180) & (high - low > 180)
    in_radians = (low >= 0) & (high > 6) & (high <= 2 * np.pi)
    reach = np.where(signed, high - low, high)
    for column, other in ((0, 1), (1, 0)):
        rival = unsigned[other] or signed[other] or in_radians[other]
        outreaches = (reach[column] > 180 and reach[other] <= 100) or (reach[column] > 350 and reach[other] <= 300)
        if (unsigned[column] or signed[column]) and (not rival or (outreaches and not in_radians[other])):
            return [column]
    if (unsigned | signed).any():
        found = " and ".join(f"{least:g} to {most:g}" for least, most in zip(low, high, strict=True))
        raise UnclearExportError(f"either column could be the phase ({found}); add a header such as phase,amplitude")
    return []


def _is_time(column: Values) -> bool:
    return len(column) >= _SHORTEST_RECORD and _rises_evenly(column)


def _rises_evenly(line: Values) -> bool:
    if not np.isfinite(line).all():
        return False
    ramp, step = np.linspace(line[0], line[-1], len(line), retstep=True)
    return bool(step > 0 and np.abs(line - ramp).max() <= step * max(0.25, len(line) / 1000))


def _from_matrix(table: Table) -> Export | None:
    """Rows are amplitude, from the lowest; columns are phase. Axes beside the counts may say otherwise."""
    counts = table.values
    if not all(side in MATRIX_SIDES for side in counts.shape):
        return None
    side = counts[1:, 0]
    if _rises_evenly(counts[0, 1:]):
        counts = counts[1:]
    if _rises_evenly(side) or _rises_evenly(-side):
        counts = counts[:: 1 if side[0] < side[-1] else -1, 1:]
    if (counts < 0).any():
        return None
    _check_counts(counts, table.columns)
    total = float(counts.sum())
    whole = np.array_equal(counts, counts.round())
    dots = _dots(counts, min(round(total), _MOST_DOTS) if whole else _MOST_DOTS)
    return Export(round(total), dots, Plot(full_scale=1.0))


def _check_counts(counts: Values, header: tuple[str, ...]) -> None:
    if header.count("0") > 1:  # a row of counts with a word in it passes for a header
        raise UnclearExportError("expected a count in every cell, found a word or a gap in the first row; mend it")
    if not np.isfinite(counts).all():
        row, column = np.argwhere(~np.isfinite(counts))[0] + 1
        raise UnclearExportError(f"expected a count in every cell, found none in row {row}, column {column}; write 0")
    fractions = counts[counts != counts.round()]
    if len(fractions) and np.count_nonzero(counts > fractions.max()) > len(counts) and counts.max() < 1000:
        found = f"{fractions[0]:g} among larger whole numbers"
        raise UnclearExportError(f"expected counts, found {found}; save them without thousands separators")


def _dots(counts: Values, number: int) -> Pulses:
    """Pulses in proportion to the counts, so that a matrix looks like the list that it was counted from."""
    cumulative = counts.cumsum()
    cells = np.searchsorted(cumulative, (np.arange(number) + 0.5) / max(number, 1) * cumulative[-1])
    rows, columns = np.unravel_index(cells, counts.shape) + np.random.default_rng(0).random((2, number))
    return Pulses(columns / counts.shape[1] * 360, rows / counts.shape[0])
