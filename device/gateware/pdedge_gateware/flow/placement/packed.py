"""The netlist as nextpnr has packed it: the chip's own cells, with no places yet."""

import json
from typing import NamedTuple

from pdedge_gateware.flow.netlist import Pin

LUT, FLIP_FLOP, CARRY, DSP = "SLICE_LUTX", "SLICE_FFX", "CARRY4", "DSP48E1_DSP48E1"
RAM18, RAM36 = "RAMB18E1_RAMB18E1", "RAMB36E1_RAMB36E1"
WIDE_MULTIPLEXER = "SELMUX2_1"


class Link(NamedTuple):
    net: int
    driver: Pin
    sink: Pin


class Packed:
    def __init__(self, text: bytes) -> None:
        (module,) = json.loads(text)["modules"].values()
        cells = module["cells"]
        self.kinds: dict[str, str] = {name: cell["type"] for name, cell in cells.items()}
        self.bels: dict[str, str] = {
            name: bel for name, cell in cells.items() if (bel := cell["attributes"].get("BEL"))
        }
        pins = [
            (Pin(name, port), nets[0], cell["port_directions"][port] == "output")
            for name, cell in cells.items()
            for port, nets in cell["connections"].items()
            if nets
        ]
        drivers = {net: pin for pin, net, drives in pins if drives}
        drivers |= {net: pin for pin, net, _ in pins if net not in drivers and self.kinds[pin.cell] == "PAD"}
        self.links = [Link(net, drivers[net], pin) for pin, net, _ in pins if drivers.get(net, pin) != pin]
        self.drivers = {link.sink: link.driver for link in self.links}

    def of_kind(self, kind: str) -> list[str]:
        return [cell for cell, its_kind in self.kinds.items() if its_kind == kind]

    def chains(self, kind: str, *ports: str) -> list[list[str]]:
        """The cells of a kind, in the order in which each feeds one of these ports of the next."""
        cells = self.of_kind(kind)
        fed = ((self.drivers.get(Pin(cell, port)), cell) for cell in cells for port in ports)
        following = {driver.cell: cell for driver, cell in fed if driver and self.kinds[driver.cell] == kind}
        chains = [[cell] for cell in sorted(set(cells) - set(following.values()))]
        for chain in chains:
            while chain[-1] in following:
                chain.append(following[chain[-1]])
        return chains
