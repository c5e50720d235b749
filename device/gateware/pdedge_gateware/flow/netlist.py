"""The routed design, from the JSON that nextpnr writes."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Place = tuple[int, int]  # a tile's column and row

CONSTANT_CELLS = {"PSEUDO_GND": 0, "PSEUDO_VCC": 1}


class Pin(NamedTuple):
    cell: str
    port: str


class Pip(NamedTuple):
    """A switch between two wires of a tile. A wire inside a site is named SITE.WIRE."""

    place: Place
    target: str
    source: str


@dataclass(frozen=True)
class Cell:
    name: str
    kind: str  # the primitive, such as LUT3 or RAMB18E1
    place: Place
    site: str
    bel: str
    parameters: dict[str, str]
    attributes: dict[str, str]
    inputs: dict[str, int]  # the net at each connected port
    outputs: dict[str, int]

    def number(self, parameter: str) -> int:
        return int(self.parameters.get(parameter, "0").replace("x", "0"), 2)

    def setting(self, parameter: str) -> str:
        """As it would be written in Verilog: 2, or DIRECT."""
        value = self.parameters[parameter]
        return str(self.number(parameter)) if re.fullmatch("[01x]+", value) else value.strip()


@dataclass
class Net:
    name: str
    pips: list[Pip]
    driver: Pin | None = None
    sinks: list[Pin] = field(default_factory=list)


@dataclass(frozen=True)
class Netlist:
    cells: dict[str, Cell]
    nets: dict[int, Net]

    def constant(self, net: int) -> int | None:
        driver = self.nets[net].driver
        return CONSTANT_CELLS.get(self.cells[driver.cell].kind) if driver else None

    def label(self, pin: Pin) -> str:
        """Synthesis keeps the designer's names for nets, but not for flip-flops and LUTs."""
        cell = self.cells[pin.cell]
        if cell.site.startswith("SLICE") and cell.outputs:
            return f"{self.nets[cell.outputs.get(pin.port, min(cell.outputs.values()))].name}/{pin.port}"
        return f"{pin.cell}/{pin.port}"


def read_netlist(text: str | bytes) -> Netlist:
    (module,) = json.loads(text)["modules"].values()
    cells = {name: _cell(name, plain) for name, plain in module["cells"].items()}
    nets = {
        net["bits"][0]: Net(name, _pips(net["attributes"]["ROUTING"]))
        for name, net in module["netnames"].items()
        if "ROUTING" in net["attributes"]
    }
    for cell in cells.values():
        for port, net in cell.outputs.items():
            nets[net].driver = Pin(cell.name, port)
        for port, net in cell.inputs.items():
            nets[net].sinks.append(Pin(cell.name, port))
    return Netlist(cells, nets)


def _cell(name: str, plain: dict[str, Any]) -> Cell:
    attributes = plain["attributes"]
    tile, _, position = attributes["NEXTPNR_BEL"].partition("/")
    site, _, bel = position.partition(".")
    connected = {port: bits[0] for port, bits in plain["connections"].items() if bits}
    outputs = {port: net for port, net in connected.items() if plain["port_directions"][port] == "output"}
    if plain["type"] == "PAD":
        outputs = connected if attributes["X_IO_DIR"] == "IN" else {}
    inputs = {port: net for port, net in connected.items() if port not in outputs}
    kind = attributes.get("X_ORIG_TYPE", plain["type"])
    return Cell(name, kind, _place(tile), site, bel, plain["parameters"], attributes, inputs, outputs)


def _pips(routing: str) -> list[Pip]:
    """The attribute is a list of wire, pip and strength, and a net's first wire has no pip."""
    named = (pip.split("/") for pip in routing.split(";")[1::3] if pip)
    return [Pip(_place(tile), target, source) for tile, target, source in named]


def _place(tile: str) -> Place:
    column, row = tile[1:].split("Y")
    return int(column), int(row)
