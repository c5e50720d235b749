"""The parts of a timing graph."""

from dataclasses import dataclass, field
from enum import Enum

from pdedge_gateware.flow.netlist import Pin
from pdedge_gateware.flow.timing.figures import Delay


class Unclocked(Enum):
    PAD = "pads"
    ASYNCHRONOUS = "asynchronous"


@dataclass(frozen=True)
class Clock:
    name: str
    period: float


@dataclass(frozen=True)
class Arc:
    source: Pin
    target: Pin
    delay: Delay


@dataclass(frozen=True)
class Launch:
    clock: Pin | Unclocked
    pin: Pin
    delay: Delay


@dataclass(frozen=True)
class Check:
    clock: Pin | Unclocked
    pin: Pin
    setup: float
    hold: float


@dataclass
class Graph:
    clocks: dict[Pin, Clock] = field(default_factory=dict)
    arcs: list[Arc] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
