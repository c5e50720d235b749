"""The steps by which a driver proves its overlay, as a trial reports them to the process that started it."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from pdedge_device.converter import Converter, LadderError, open_converter
from pdedge_device.converter.profile import Profile
from pdedge_device.records import decode, to_json

WIRING = "wiring"
_MARK = "rung: "  # pynq prints, too


@dataclass(frozen=True)
class Rung:
    name: str
    found: str
    passed: bool = True

    def as_line(self) -> str:
        return _MARK + json.dumps(to_json(self))


def rungs_in(output: str) -> list[Rung]:
    lines = (line.removeprefix(_MARK) for line in output.splitlines() if line.startswith(_MARK))
    return [decode(Rung, json.loads(line)) for line in lines]


def climb(profile: Profile, report: Callable[[Rung], object]) -> Converter:
    """Opens the converters, and reports each step that their driver took, whether or not they open."""
    try:
        converter = open_converter(profile)
    except LadderError as error:
        for step in error.passed:
            report(Rung(step.name, step.found))
        report(Rung(error.step, error.problem, passed=False))
        raise
    for step in converter.steps:
        report(Rung(step.name, step.found))
    return converter
