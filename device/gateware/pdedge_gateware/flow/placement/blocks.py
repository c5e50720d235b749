"""Cells in groups that have a fixed shape on the chip, and so are placed as one."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from enum import Enum

from pdedge_gateware.flow.netlist import Pin
from pdedge_gateware.flow.placement.packed import CARRY, DSP, FLIP_FLOP, LUT, RAM18, RAM36, WIDE_MULTIPLEXER, Packed

LETTERS = "ABCD"  # a slice's positions, each with a LUT and a flip-flop


class Shape(Enum):
    LOGIC = "a LUT, a flip-flop, or a LUT with the flip-flop that it feeds"
    CHAIN = "slices of a carry chain, one above the other"
    DSPS = "a cascade"
    RAM = "a block RAM"


@dataclass(frozen=True)
class Block:
    shape: Shape
    rows: list[dict[str, str]]  # from the bottom up: the cell for each part of a site
    controls: Hashable = None  # of a flip-flop in LOGIC; those of one slice must share theirs

    @property
    def cells(self) -> list[str]:
        return [cell for row in self.rows for cell in row.values()]


def blocks(packed: Packed) -> list[Block]:
    """Of all cells but those that nextpnr places: pads, clock buffers, and a wide multiplexer with its LUTs."""
    takers = {packed.drivers[Pin(cell, "D")]: cell for cell in packed.of_kind(FLIP_FLOP)}
    found = [
        Block(Shape.CHAIN, [dict(_carry_slice(packed, carry, takers)) for carry in chain])
        for chain in packed.chains(CARRY, "CIN")
    ]
    in_chains = {cell for block in found for cell in block.cells}
    widened = {link.driver.cell for link in packed.links if packed.kinds[link.sink.cell] == WIDE_MULTIPLEXER}
    for lut in packed.of_kind(LUT):
        if lut not in in_chains and lut not in widened:
            taker = takers.get(Pin(lut, "O6"))
            parts = {"6LUT": lut, "FF": taker} if taker else {"6LUT": lut}
            found.append(Block(Shape.LOGIC, [parts], taker and _controls(packed, taker)))
    taken = {cell for block in found for cell in block.cells}
    lone = [cell for cell in packed.of_kind(FLIP_FLOP) if cell not in taken]
    found += [Block(Shape.LOGIC, [{"FF": cell}], _controls(packed, cell)) for cell in lone]
    cascades = packed.chains(DSP, "PCIN0", "ACIN0", "BCIN0")
    found += [Block(Shape.DSPS, [{"DSP48E1": cell} for cell in cascade]) for cascade in cascades]
    for kind, part in {RAM18: "RAMB18_X0Y0.RAMB18E1", RAM36: "RAMB36_X0Y0.RAMB36E1"}.items():
        found += [Block(Shape.RAM, [{part: cell}]) for cell in packed.of_kind(kind)]
    return found


def _carry_slice(packed: Packed, carry: str, takers: dict[Pin, str]) -> Iterator[tuple[str, str]]:
    """The packer has given each input of a CARRY4 a LUT of its own."""
    yield "CARRY4", carry
    shared = None
    for index, letter in enumerate(LETTERS):
        for port, part in (("S", "6LUT"), ("DI", "5LUT")):
            if (driver := packed.drivers.get(Pin(carry, f"{port}{index}"))) and packed.kinds[driver.cell] == LUT:
                yield letter + part, driver.cell
        if (taker := takers.get(Pin(carry, f"O{index}"))) and shared in (None, _controls(packed, taker)):
            shared = _controls(packed, taker)
            yield f"{letter}FF", taker


def _controls(packed: Packed, flip_flop: str) -> Hashable:
    return tuple(packed.drivers.get(Pin(flip_flop, port)) for port in ("CK", "CE", "SR"))
