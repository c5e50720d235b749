"""The delays that Project X-Ray took from Vivado for speed grade -1, in the slow corner."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pdedge_device.errors import CheckError

ENTRY = re.compile(
    r'\(CELLTYPE "(?P<cell>\w+)"\)\s*\(INSTANCE (?P<instance>[\w/]+)\)'
    r"|\((?P<kind>IOPATH|INTERCONNECT|SETUP|HOLD) (?P<first>\w+) (\(posedge )?(?P<second>\w+)\)? "
    r"(\([-\d.:]+\))?\((?P<early>[-\d.]+)::(?P<late>[-\d.]+)\)\)"
)


@dataclass(frozen=True, slots=True)
class Delay:
    early: float
    late: float

    def __add__(self, other: "Delay") -> "Delay":
        return Delay(self.early + other.early, self.late + other.late)


INSTANT = Delay(0, 0)


def envelope(delays: Iterable[Delay]) -> Delay:
    delays = list(delays)
    return Delay(min(delay.early for delay in delays), max(delay.late for delay in delays))


@dataclass(frozen=True)
class Figure:
    """A path from `first` to `second`, or a check of `first` against the clock `second`."""

    cell: str
    instance: str
    kind: str
    first: str
    second: str
    delay: Delay


class Figures:
    def __init__(self, database: Path) -> None:
        self._folder = database / "timings"
        self._files: dict[str, list[Figure]] = {}
        self._answers: dict[tuple[str, ...], Delay] = {}

    def of(self, file: str) -> list[Figure]:
        if file not in self._files:
            self._files[file] = _parse((self._folder / f"{file}.sdf").read_text())
        return self._files[file]

    def worst(self, file: str, cell: str, kind: str, first: str, second: str = ".*") -> Delay:
        """The envelope of all figures that match. `cell` is searched for in "TYPE INSTANCE"; the pins match whole."""
        question = file, cell, kind, first, second
        if question not in self._answers:
            delays = [
                figure.delay
                for figure in self.of(file)
                if figure.kind == kind
                and re.fullmatch(first, figure.first)
                and re.fullmatch(second, figure.second)
                and re.search(cell, f"{figure.cell} {figure.instance}")
            ]
            if not delays:
                raise CheckError(f"expected a figure for {kind} {first} {second} of {cell} in {file}.sdf, found none")
            self._answers[question] = envelope(delays)
        return self._answers[question]


def _parse(text: str) -> list[Figure]:
    """Of a path's two pairs of times, the first is for the fast corner and the second for the slow one."""
    figures, cell, instance = [], "", ""
    for entry in ENTRY.finditer(text):
        if entry["cell"]:
            cell, instance = entry["cell"], entry["instance"]
        else:
            delay = Delay(float(entry["early"]), float(entry["late"]))
            figures.append(Figure(cell, instance, entry["kind"], entry["first"], entry["second"], delay))
    return figures
