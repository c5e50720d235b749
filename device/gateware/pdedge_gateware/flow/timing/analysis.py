"""The slack of every path in a timing graph."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from pdedge_device.errors import CheckError
from pdedge_gateware.flow.netlist import Pin
from pdedge_gateware.flow.timing.figures import INSTANT, Delay, envelope
from pdedge_gateware.flow.timing.graph import Arc, Check, Clock, Graph, Unclocked

# Allowances of our own: the database gives the clock tree almost no skew, and the processor's clocks no jitter.
SETUP_UNCERTAINTY = 0.3
HOLD_UNCERTAINTY = 0.15


@dataclass(frozen=True)
class Step:
    pin: str
    time: float


@dataclass(frozen=True)
class Group:
    """All paths from one clock, or from outside, to another."""

    source: str
    target: str
    endpoints: int
    allowed: float
    needed: float  # by the slowest path, with its setup time and the uncertainty
    path: tuple[Step, ...]
    hold: float | None  # the least margin, within one clock
    hold_pin: str | None

    @property
    def slack(self) -> float:
        """As a share of the time allowed."""
        return 1 - self.needed / self.allowed


@dataclass(frozen=True)
class Timing:
    groups: tuple[Group, ...]
    input_skews: dict[str, float]  # for each port of several bits


@dataclass(frozen=True)
class _InputPort:
    name: str


_Source = Clock | _InputPort | Unclocked


@dataclass(frozen=True)
class _Arrival:
    time: Delay
    previous: Pin | None  # on the latest path


_Arrivals = dict[Pin, dict[_Source, _Arrival]]


@dataclass(frozen=True)
class _End:
    pin: Pin
    source: _Source
    target: Clock | Unclocked
    needed: float
    hold: float | None
    time: Delay  # after the edge of the clock that takes it


def analyse(graph: Graph, longest_crossing: float, label: Callable[[Pin], str] = "/".join) -> Timing:
    """A path within one clock has one period, and so has one between a register and a pad.
    Any other has `longest_crossing`, from its register's clock pin to the next register."""
    propagation = _Propagation(graph, label)
    groups: dict[tuple[str, str], list[_End]] = defaultdict(list)
    at_inputs: dict[str, list[Delay]] = defaultdict(list)
    for check in graph.checks:
        for end in propagation.ends(check):
            groups[_name(end.source), _name(end.target)].append(end)
            if isinstance(end.source, _InputPort):
                at_inputs[end.source.name].append(end.time)
    if not groups:
        raise CheckError("expected paths to time, found none")
    spans = {port: envelope(times) for port, times in sorted(at_inputs.items()) if len(times) > 1}
    return Timing(
        tuple(_group(groups[names], longest_crossing, propagation, label) for names in sorted(groups)),
        {port: span.late - span.early for port, span in spans.items()},
    )


class _Propagation:
    def __init__(self, graph: Graph, label: Callable[[Pin], str]) -> None:
        self._label = label
        self._into: dict[Pin, list[Arc]] = defaultdict(list)
        for arc in graph.arcs:
            self._into[arc.target].append(arc)
        self._order = self._sorted_pins()
        self._clocks = self._spread({pin: {clock: _Arrival(INSTANT, None)} for pin, clock in graph.clocks.items()})
        in_tree: _Arrivals = defaultdict(dict)
        alone: _Arrivals = defaultdict(dict)
        for launch in graph.launches:
            clock, latency = self._clock(launch.clock)
            source = _InputPort(launch.pin.cell.partition("[")[0]) if clock is Unclocked.PAD else clock
            in_tree[launch.pin][source] = _Arrival(launch.delay + Delay(latency, latency), None)
            alone[launch.pin][source] = _Arrival(launch.delay, None)
        self._in_tree = self._spread(in_tree)  # from the clock's source
        self._alone = self._spread(alone)  # from the clock pin of the first register
        if gated := self._alone.keys() & self._clocks.keys():
            raise CheckError(f"expected clocks that meet no logic, found one that does at {label(min(gated))}")

    def ends(self, check: Check) -> Iterator[_End]:
        if check.pin in self._clocks:
            raise CheckError(f"expected a clock only at clock pins, found one as data at {self._label(check.pin)}")
        for source in self._in_tree.get(check.pin, ()):
            target, latency = self._clock(check.clock)
            if source == target and isinstance(target, Clock):
                time = self._in_tree[check.pin][source].time + Delay(-latency, -latency)
                hold = time.early - check.hold - HOLD_UNCERTAINTY
            else:
                time, hold = self._alone[check.pin][source].time, None
            yield _End(check.pin, source, target, time.late + check.setup + SETUP_UNCERTAINTY, hold, time)

    def path(self, end: _End) -> tuple[Step, ...]:
        arrivals = self._alone if end.hold is None else self._in_tree
        offset = end.time.late - arrivals[end.pin][end.source].time.late
        steps = []
        pin: Pin | None = end.pin
        while pin:
            steps.append(Step(self._label(pin), round(arrivals[pin][end.source].time.late + offset, 3)))
            pin = arrivals[pin][end.source].previous
        return tuple(reversed(steps))

    def _clock(self, pin: Pin | Unclocked) -> tuple[Clock | Unclocked, float]:
        """The clock at a pin, and how late it comes. One figure serves both ends of a path, which share the tree."""
        if isinstance(pin, Unclocked):
            return pin, 0
        arrivals = self._clocks.get(pin, {})
        if len(arrivals) != 1:
            raise CheckError(f"expected one clock of known period at {self._label(pin)}, found {len(arrivals)}")
        ((clock, arrival),) = arrivals.items()
        assert isinstance(clock, Clock)
        return clock, arrival.time.late

    def _sorted_pins(self) -> list[Pin]:
        sources = {pin: [arc.source for arc in arcs] for pin, arcs in self._into.items()}
        try:
            return list(TopologicalSorter(sources).static_order())
        except CycleError as error:
            raise CheckError(f"expected no loop of logic, found one through {self._label(error.args[1][0])}") from None

    def _spread(self, starts: _Arrivals) -> _Arrivals:
        arrivals = {pin: dict(sources) for pin, sources in starts.items()}
        for pin in self._order:
            for arc in self._into.get(pin, ()):
                for source, before in arrivals.get(arc.source, {}).items():
                    time = before.time + arc.delay
                    known = arrivals.setdefault(pin, {}).setdefault(source, _Arrival(time, arc.source))
                    previous = arc.source if time.late > known.time.late else known.previous
                    arrivals[pin][source] = _Arrival(envelope([time, known.time]), previous)
        return arrivals


def _group(ends: list[_End], crossing: float, propagation: _Propagation, label: Callable[[Pin], str]) -> Group:
    slowest = max(ends, key=lambda end: end.needed)
    hold, hold_pin = min(((end.hold, label(end.pin)) for end in ends if end.hold is not None), default=(None, None))
    source, target = slowest.source, slowest.target
    if isinstance(target, Clock) and (source == target or isinstance(source, _InputPort)):
        allowed = target.period
    elif isinstance(source, Clock) and target is Unclocked.PAD:
        allowed = source.period
    else:
        allowed = crossing
    path = propagation.path(slowest)
    return Group(_name(source), _name(target), len(ends), allowed, slowest.needed, path, hold, hold_pin)


def _name(end: _Source) -> str:
    if isinstance(end, _InputPort):
        return Unclocked.PAD.value
    return end.name if isinstance(end, Clock) else end.value
