"""The places where a file states its sample rate: a time column, a line of its header, or a variable."""

import math
import re
import unicodedata
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pdedge_device.errors import InputError

_PREFIXES = {"": 1.0, "p": 1e-12, "n": 1e-9, "u": 1e-6, "μ": 1e-6, "m": 1e-3}
_RATE_PREFIXES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}  # no one samples in millihertz, and many write MHZ or mhz
_WORD_PREFIXES = {"pico": "p", "nano": "n", "micro": "u", "milli": "m"}

_TIME = re.compile(r"(?:.*\.)?(?:time ?(?:stamp)?s?|zeit|temps|tiempo|x-axis|seconds?|t)(?![a-z\d])(?P<unit>.*)")
_TIME_BY_UNIT = re.compile(r".*(?P<unit>[(\[][pnuμm]?s(?:ec(?:ond)?s?)?[)\]])")
_NOTE = re.compile(
    r"(?:sampl(?:e|ing)[ _]?(?:(?P<rate>rate|freq(?:uency)?)|interval|period)|\b(?P<fs>fs))"
    r"\s*(?:[(\[](?P<before>[^)\]]*)[)\]])?[\s:=]*"
    r"(?P<value>\+?\d+(?:[.,]\d+)*(?:e[-+]?\d+)?) *(?P<after>[^\s,;]*)"
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}|.*[.,].*[.,].*")  # 1,250 has two readings, so it is left unread
_RATE_NAMES = {"fs", "sr", "rate", "samplerate", "samplingrate", "samplingfrequency"}
_INTERVAL_NAMES = {"dt", "tinterval", "sampleinterval", "xinc", "xincrement"}


def is_time(name: str) -> bool:
    return bool(_time_name(name))


def rate_of_times(name: str, times: NDArray[Any]) -> float | None:
    """The rate of a time column, which is in seconds unless its name says otherwise. None for a column of counts."""
    match = _time_name(name)
    unit = match["unit"].strip(" _/()[]").removeprefix("in ") if match else ""
    first, last = float(times[0]), float(times[-1])
    step = (last - first) / max(len(times) - 1, 1)
    if unit.startswith("sample") or (1 <= step < math.inf and not unit):
        return None
    if not 0 < step < math.inf or not _is_even(times, step):
        raise InputError(
            "expected evenly rising times, found a gap, a NaN or disorder; mend it, or state --sample-rate"
        )
    seconds = _seconds(unit)
    if seconds is None:
        raise InputError(f"expected times in s, ms, us, ns or ps, found {name!r}; state --sample-rate")
    return _rate(1 / (step * seconds))


def rate_in_notes(rows: list[list[str]]) -> float | None:
    """From a header line such as `Sample Interval,4e-10` or `# sample rate: 100 MHz`."""
    for names, values in pairwise(rows):  # Rigol writes a row of names over a row of values
        if increment := dict(zip(names, values, strict=False)).get("Increment"):
            rows = [["sample interval", increment], *rows]
    for row in rows:
        note = _NOTE.search(unicodedata.normalize("NFKC", " ".join(row)).lower())
        if note and not _THOUSANDS.fullmatch(note["value"]):
            unit, is_rate = note["before"] or note["after"], note["rate"] or note["fs"]
            factor = _hertz(unit) if is_rate else _seconds(unit)
            if factor and (value := float(note["value"].replace(",", ".")) * factor):
                return _rate(value if is_rate else 1 / value)
    return None


def rate_in_variables(scalars: Mapping[str, float]) -> float | None:
    for name, value in scalars.items():
        word = name.rpartition(".")[2].replace("_", "").lower().removesuffix("hz")
        if value > 0 and word in _RATE_NAMES | _INTERVAL_NAMES:
            return _rate(value if word in _RATE_NAMES else 1 / value)
    return None


def _time_name(name: str) -> re.Match[str] | None:
    plain = unicodedata.normalize("NFKC", name).lower().lstrip("#% ")
    return _TIME_BY_UNIT.match(plain) or _TIME.match(plain)


def _is_even(times: NDArray[Any], step: float) -> bool:
    """Times may be rounded, even so far that neighbours are equal; a missing row is half a step off, or more."""
    steps = np.diff(times.astype(np.float64, copy=False))
    shortest, longest = steps.min(), steps.max()
    rounded = shortest == 0 and np.count_nonzero(steps == 0) > len(steps) / 20 and longest < step * len(steps) / 20
    drift = np.cumsum(np.subtract(steps, step, out=steps), out=steps)
    return bool(shortest >= 0 and max(drift.max(), -drift.min()) <= (longest if rounded else 0.45 * step))


def _seconds(unit: str) -> float | None:
    match = re.fullmatch(r"(.*?)(?:s|secs?|seconds?)|", unit)
    prefix = match and (match[1] or "")
    return None if prefix is None else _PREFIXES.get(_WORD_PREFIXES.get(prefix, prefix))


def _hertz(unit: str) -> float | None:
    match = re.fullmatch(r"([kmg]?)(?:hz|sa?/s|sps|samples/s)?", unit)
    return _RATE_PREFIXES[match[1]] if match else None


def _rate(value: float) -> float | None:
    """Without the last digits, which come from rounded times."""
    return float(f"{value:.7g}") if 0 < value < math.inf else None
