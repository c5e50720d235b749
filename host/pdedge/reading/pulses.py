"""Tables with a row a pulse: a phase and an amplitude, and perhaps a count and a channel."""

import re
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdedge.reading import names
from pdedge.reading.axes import is_index, rises_evenly
from pdedge.reading.options import ReadOptions
from pdedge.reading.patterns import PulseList, UnclearPatternError, from_decibels, in_proportion
from pdedge.reading.tables import Table, Values
from pdedge_device.errors import InputError
from pdedge_device.pulses.pattern import Pulses

_MOST_DOTS = 1_000_000  # that stand for a list with counts


class Column(NamedTuple):
    name: str
    values: Values

    def says(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(names.words(self.name)))


def as_pulses(table: Table, reading: ReadOptions) -> PulseList | None:
    """None if no column is a phase."""
    columns = list(map(Column, table.columns or [""] * table.values.shape[1], table.values.T))
    channels = [column for column in columns if _names_channels(column)]
    counts = [column for column in columns if column.says(names.COUNT) and not rises_evenly(column.values)]
    columns = _without(columns, channels + counts * (len(columns) > 2))
    phase = _phase(columns, reading)
    others = [column for column in _without(columns, [phase]) if not is_index(column.values)] if phase else []
    if not phase or not others:
        return None
    amplitudes = [column for column in others if column.says(names.AMPLITUDE)] or others
    wanted = None if len(amplitudes) == 1 else reading.channel
    amplitude = amplitudes[_choose([column.name for column in amplitudes], wanted, "one column of amplitudes")]
    rows = _rows_of_channel(table, channels, reading.channel)
    if len(amplitudes) > 1:  # a pulse that one channel missed leaves its cell empty
        rows &= ~np.isnan(amplitude.values)
    degrees, heights = _degrees(phase, reading)[rows], amplitude.values[rows]
    weights = counts[0].values[rows] if counts and len(table.columns) > 2 else np.ones(len(degrees))
    _check_rows(degrees, heights, weights)
    if in_decibels([amplitude.name], table, reading):
        heights = from_decibels(heights)
    dots = in_proportion(weights, _MOST_DOTS) if (weights != 1).any() else slice(None)
    return PulseList(round(weights.sum()), Pulses(degrees[dots], heights[dots]))


def in_decibels(headings: list[str], table: Table, reading: ReadOptions) -> bool:
    stated = headings + [note for note in table.notes if re.match(r"\W*(amplitude.?)?(unit|einheit)", note, re.I)]
    return reading.amplitude_unit == "db" or (
        not reading.amplitude_unit and any(names.DECIBELS.search(names.words(text)) for text in stated)
    )


def _without(columns: list[Column], unwanted: list[Column]) -> list[Column]:
    return [column for column in columns if not any(column is other for other in unwanted)]


def _names_channels(column: Column) -> bool:
    """In a three-phase system, a column headed `Phase` may number the conductors."""
    if column.says(names.PHASE):
        return bool(np.isin(column.values, (0, 1, 2, 3)).all())
    return column.says(names.CHANNEL) and bool(np.isin(column.values, np.arange(1000)).all())


def _rows_of_channel(table: Table, columns: list[Column], wanted: str | int | None) -> NDArray[np.bool_]:
    tags = [column.values.astype(int).astype(str) for column in columns] + [np.array(table.channels)] * bool(
        table.channels
    )
    if not tags or wanted == "all":
        return np.ones(len(table.values), bool)
    varied = [tag for tag in tags if (tag != tag[0]).any()] or tags[:1]
    joined = reduce(lambda left, right: np.char.add(np.char.add(left, "-"), right), varied)
    found = np.unique(joined).tolist()
    return np.asarray(
        joined == found[_choose(found, wanted, "the pulses of one channel", ", or merge them with `all`")]
    )


def _choose(found: list[str], wanted: str | int | None, expected: str, advice: str = "") -> int:
    try:
        return names.choose_channel(found, wanted)
    except InputError as error:
        raise UnclearPatternError(str(error).replace("one channel", expected) + advice) from None


def _phase(columns: list[Column], reading: ReadOptions) -> Column | None:
    named = [column for column in columns if is_phase(column.name)]
    if len(named) > 1 and reading.phase_unit is None:  # the same phase in two units
        named = [column for column in named if names.unit_in(column.name, names.CYCLE) == 360] or named
    if len(named) == 1:
        return named[0]
    pair = [column for column in columns if not is_index(column.values) and not column.says(names.CHANNEL_NAME)]
    if len(pair) == 2 == len(columns) and not any(names.is_time(column.name) for column in pair):
        return _phase_by_values(pair, reading)
    times = [column for column in columns if names.is_time(column.name)]
    return times[0] if len(times) == 1 and reading.kind == "pulses" else None


def is_phase(name: str) -> bool:
    """`Phase ref` and `Phase A` are voltages, unless a unit of phase follows."""
    plain = names.words(name)
    return bool(names.PHASE.search(plain) and (names.unit_in(name, names.CYCLE) or not names.VOLTAGE.search(plain)))


def _phase_by_values(pair: list[Column], reading: ReadOptions) -> Column | None:
    """Of two columns, the one that alone could be degrees. Told that these are pulses, the first is the phase."""
    values = np.column_stack([column.values for column in pair])
    values = values[np.isfinite(values).all(axis=1)]
    told = reading.kind == "pulses" or reading.phase_unit is not None
    if not len(values) or (not told and any(map(_is_wave, values.T))):
        return None
    low, high = values.min(axis=0), values.max(axis=0)
    signed = (low >= -180) & (high <= 180) & (high - low > 180)
    in_degrees = signed | ((low >= 0) & (high > 10) & (high <= 360))
    in_radians = (low >= 0) & (high > 6) & (high <= 2 * np.pi)
    reach = np.where(signed, high - low, high)
    for one, other in (0, 1), (1, 0):
        if pair[other].says(names.AMPLITUDE) and not pair[one].says(names.AMPLITUDE) and (told or in_degrees[one]):
            return pair[one]
    for one, other in (0, 1), (1, 0):
        outreaches = (reach[one] > 180 and reach[other] <= 100) or (reach[one] > 350 and reach[other] <= 300)
        alone = in_degrees[one] and not in_radians[other] and (outreaches or not in_degrees[other])
        if alone and reading.phase_unit in (None, "deg"):
            return pair[one]
    if told:
        return pair[int(low[0] < 0 <= low[1])]
    if in_degrees.any() or (in_radians.any() and reading.channel is None):
        found = " and ".join(f"{least:g} to {most:g}" for least, most in zip(low, high, strict=True))
        raise UnclearPatternError(
            f"expected a phase in degrees and an amplitude, found that either column could be the phase ({found}); "
            "add a header such as phase,amplitude, or state --phase-unit if the phase is first, or --kind waveform"
        )
    return None


def _is_wave(values: Values) -> bool:
    """Sampled mains rises and falls in small steps. The phases of pulses jump, or are sorted."""
    steps, span = np.diff(values), np.ptp(values)
    return len(steps) > 100 and bool(
        np.abs(steps).max() < span / 5 and min(steps.clip(0).sum(), -steps.clip(None, 0).sum()) > span / 2
    )


def _degrees(phase: Column, reading: ReadOptions) -> Values:
    unit = phase.name if reading.phase_unit is None else str(reading.phase_unit)
    if seconds := names.unit_in(unit, names.SECONDS):
        if reading.mains_frequency is None:
            raise UnclearPatternError(f"expected an angle, found times ({unit}); state the frequency with --mains")
        return phase.values * (seconds * reading.mains_frequency * 360) % 360
    cycle = float(unit) if reading.phase_unit and unit.isdecimal() else names.unit_in(unit, names.CYCLE)
    largest = np.abs(np.nan_to_num(phase.values)).max()
    if cycle is None and (largest <= 100 or names.is_time(unit) or phase.says(names.STEPS)):
        raise UnclearPatternError(
            f"expected phases in a stated unit, found values up to {largest:g}, which may not be degrees; "
            "state --phase-unit: deg, rad, percent, cycles, ms, or the steps to a cycle"
        )
    return phase.values * (360 / (cycle or 360))


def _check_rows(degrees: Values, heights: Values, weights: Values) -> None:
    valid = np.isfinite(heights) & (np.abs(degrees) <= 720) & (weights >= 0) & (weights < 1e15)
    if not len(valid):
        raise UnclearPatternError("expected pulses on this channel, found none; check --channel")
    if not valid.all():
        row = valid.argmin()
        found = f"{degrees[row]:g}° and {heights[row]:g}, counted {weights[row]:g} times, for pulse {row + 1:,}"
        raise UnclearPatternError(f"expected a phase and an amplitude, found {found}; mend that row, or --phase-unit")
