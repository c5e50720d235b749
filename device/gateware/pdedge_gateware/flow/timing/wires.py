"""The delay of a net to each of its sinks, summed along its route.

nextpnr's own sums leave out the way from the routing into a LUT, which takes up to 0.52 ns, and the multiplexers inside
a slice. They also have no early figure.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pdedge_device.errors import CheckError
from pdedge_gateware.flow.chip import Chip, Wire
from pdedge_gateware.flow.netlist import Cell, Net, Netlist, Pin, Pip, Place
from pdedge_gateware.flow.timing.figures import INSTANT, Delay, Figures, envelope

NS_PER_OHM_FEMTOFARAD = 1e-6

# A switch in a slice, as TARGET<SOURCE, and the instance and the source of its figure. The first match holds.
SLICE_SWITCHES = {
    r".5?FFMUX_OUT<.X": ("/.5?FFL?$", ".x"),
    r"DFFMUX_OUT<CARRY4_CO3": ("/DFFL?$", "carry4_co3"),
    r".5?FFMUX_OUT<.*": ("/.5?FFL?$", r".[56]lut|carry4_(o.|co[012])|f[78].?mux"),
    r"DMUX<CARRY4_CO3": ("/DMUXL?$", "carry4_co3"),
    r".MUX<.*": ("/.MUXL?$", r"(?!carry4_co3)\w+"),
    r".CY0_OUT<.X": ("/.CY0$", ".x"),
    r".CY0_OUT<.*": ("/CARRY4$", ".5lut"),
    r"CEUSEDMUX_OUT<CE": ("/.5?FF$", "ce"),
    r"SRUSEDMUX_OUT<SR": ("/.5?FF$", "sr"),
    r"CLKINV_OUT<CLK": ("/.5?FF$", "clk"),
}
SLICE_STRAIGHT_WIRES = r"[A-D]<.6LUT_O6|COUT<CARRY4_CO3|PRECYINIT_OUT<(AX|CIN)"
FLIP_FLOP_WIRES = {"CE": "CEUSEDMUX_OUT", "SR": "SRUSEDMUX_OUT", "CK": "CLKINV_OUT"}
SELECT_WIRES = {"F7AMUX": "AX", "F7BMUX": "CX", "F8MUX": "BX"}


@dataclass(frozen=True)
class _Switch:
    delay: Delay
    resistance: float = 0  # Ω, behind which it drives its target
    capacitance: float = 0  # fF, with which it loads its source
    buffered: bool = True


@dataclass(frozen=True)
class _TileKind:
    pips: dict[tuple[str, str], _Switch]  # by target and source
    site_pins: dict[str, tuple[str, _Switch]]  # by the tile's wire
    wires: dict[str, tuple[float, float]]  # resistance and capacitance


@dataclass(frozen=True)
class _Branch:
    pip: Pip
    switch: _Switch
    resistance: float  # of the node that it drives
    capacitance: float
    children: list["_Branch"]

    @property
    def load(self) -> float:
        """A pass transistor does not hide what lies behind it."""
        return self.capacitance + sum(
            child.switch.capacitance + (0 if child.switch.buffered else child.load) for child in self.children
        )


class Wires:
    def __init__(self, chip: Chip, figures: Figures) -> None:
        self._chip = chip
        self._figures = figures
        self._kinds: dict[str, _TileKind] = {}

    def delays(self, netlist: Netlist, net: Net, sinks: list[Pin]) -> dict[Pin, Delay]:
        assert net.driver
        driver = netlist.cells[net.driver.cell]
        reached: dict[tuple[Place, str], dict[str, Delay]] = defaultdict(dict)
        for pip, delay in _arrivals(self._tree(net, driver)):
            if "." in pip.target:
                site, wire = pip.target.split(".")
                # The router permutes a LUT's inputs, so a site's pin is known by the tile's wire that feeds it.
                name = wire if "." in pip.source else self._kind(pip.place).site_pins[pip.source][0]
                reached[pip.place, site][name] = delay
        cells = {sink: netlist.cells[sink.cell] for sink in sinks}
        return {
            sink: self._at_sink(driver, cell, sink.port, reached[cell.place, cell.site]) for sink, cell in cells.items()
        }

    def _at_sink(self, driver: Cell, cell: Cell, port: str, reached: dict[str, Delay]) -> Delay:
        same_site = (driver.place, driver.site) == (cell.place, cell.site)
        if not cell.site.startswith("SLICE"):
            if reached:  # where a site's pin is not named as the cell's is, any of this net's may be the one
                return reached.get(port) or envelope(reached.values())
            if same_site:
                return INSTANT
        elif (wire := _slice_wire(cell, port)) in reached:
            return reached[wire]
        elif wire is None and same_site:
            return self._figures.worst("slicel", "/(CARRY4|F7.MUX)$", "INTERCONNECT", ".6lut")
        raise CheckError(f"expected a route to {cell.name}/{port}, found none")

    def _tree(self, net: Net, driver: Cell) -> list[_Branch]:
        """The branches that leave the driver."""
        branches, feeding = [], {}
        for pip in net.pips:
            node: set[Wire] = self._chip.node((pip.place, pip.target))
            metal = [self._kind(place).wires.get(wire, (0, 0)) for place, wire in sorted(node)]
            branch = _Branch(pip, self._switch(pip), sum(r for r, _ in metal), sum(c for _, c in metal), [])
            branches.append(branch)
            feeding.update(dict.fromkeys(node, branch))
        roots = []
        for branch in branches:
            place, _, source = branch.pip
            if (place, source) in feeding:
                feeding[place, source].children.append(branch)
            elif place == driver.place and source.startswith(f"{driver.site}."):
                roots.append(branch)
            else:
                raise CheckError(f"expected an unbroken route for {net.name}, found nothing that drives {source}")
        return roots

    def _switch(self, pip: Pip) -> _Switch:
        kind = self._kind(pip.place)
        if "." in pip.target and "." in pip.source:
            return _Switch(self._inside_slice(pip) if pip.target.startswith("SLICE") else INSTANT)
        if "." in pip.target and pip.source in kind.site_pins:
            return kind.site_pins[pip.source][1]
        if "." in pip.source and pip.target in kind.site_pins:
            return kind.site_pins[pip.target][1]
        if (pip.target, pip.source) not in kind.pips:
            raise CheckError(f"expected a delay for the switch from {pip.source} to {pip.target}, found none")
        return kind.pips[pip.target, pip.source]

    def _inside_slice(self, pip: Pip) -> Delay:
        switch = f"{pip.target.partition('.')[2]}<{pip.source.partition('.')[2]}"
        if re.fullmatch(SLICE_STRAIGHT_WIRES, switch):
            return INSTANT
        for pattern, (instance, source) in SLICE_SWITCHES.items():
            if re.fullmatch(pattern, switch):
                return envelope(
                    self._figures.worst(file, instance, "INTERCONNECT", source) for file in ("slicel", "slicem")
                )
        raise CheckError(f"expected a delay for the switch {switch} of a slice, found none")

    def _kind(self, place: Place) -> _TileKind:
        kind = self._chip.grid[place].kind
        if kind not in self._kinds:
            self._kinds[kind] = _tile_kind(json.loads((self._chip.database / f"tile_type_{kind}.json").read_bytes()))
        return self._kinds[kind]


def _arrivals(roots: list[_Branch]) -> Iterator[tuple[Pip, Delay]]:
    """Elmore's delay, with half of a node's resistance in front of its load."""
    waiting = [(branch, INSTANT) for branch in roots]
    while waiting:
        branch, before = waiting.pop()
        charging = (branch.switch.resistance + branch.resistance / 2) * branch.load * NS_PER_OHM_FEMTOFARAD
        after = before + branch.switch.delay + Delay(charging, charging)
        yield branch.pip, after
        waiting += [(child, after) for child in branch.children]


def _slice_wire(cell: Cell, port: str) -> str | None:
    """The slice's wire at this port, or None where a fixed wire comes straight from a neighbouring LUT or mux."""
    if cell.bel.endswith("LUT"):
        return cell.bel[0] + port[1:]
    if cell.bel.endswith("FF"):
        return FLIP_FLOP_WIRES.get(port, f"{cell.bel}MUX_OUT")
    if cell.bel in SELECT_WIRES:
        return SELECT_WIRES[cell.bel] if port == "S0" else None
    if port.startswith("DI"):
        return f"{'ABCD'[int(port[2])]}CY0_OUT"
    return {"CIN": "CIN", "CYINIT": "PRECYINIT_OUT"}.get(port)


def _tile_kind(plain: dict[str, Any]) -> _TileKind:
    site_pins = {
        pin["wire"]: (name, _Switch(_slow(pin["delay"]), float(pin.get("res") or 0), float(pin.get("cap") or 0)))
        for site in plain["sites"]
        for name, pin in site["site_pins"].items()
        if pin
    }
    pips = {}
    for pip in plain["pips"].values():
        ways = [("src_to_dst", pip["dst_wire"], pip["src_wire"])]
        if pip["is_directional"] == "0":
            ways.append(("dst_to_src", pip["src_wire"], pip["dst_wire"]))
        for way, target, source in ways:
            delay, resistance = _slow(pip[way]["delay"]), float(pip[way]["res"] or 0)
            if pip["is_pseudo"] == "1" and source in site_pins and target in site_pins:  # through an unused site
                delay += site_pins[source][1].delay + site_pins[target][1].delay
                resistance += site_pins[target][1].resistance
            buffered = not int(pip["is_pass_transistor"])
            pips[target, source] = _Switch(delay, resistance, float(pip[way]["in_cap"] or 0), buffered)
    wires = {name: (float(wire["res"]), float(wire["cap"])) for name, wire in plain["wires"].items() if wire}
    return _TileKind(pips, site_pins, wires)


def _slow(corners: list[str] | None) -> Delay:
    """From the fast corner's early and late times and then the slow one's. A plain joint has none."""
    return Delay(float(corners[2]), float(corners[3])) if corners else INSTANT
