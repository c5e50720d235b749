"""What nextpnr 0.11 writes wrongly without a word. Most such features are refused, and one is mended."""

import re
from collections.abc import Iterator

from pdedge_device.errors import CheckError
from pdedge_gateware.flow.chip import Chip
from pdedge_gateware.flow.errors import BadSeedError
from pdedge_gateware.flow.netlist import Cell, Netlist

# Width 9 loses a parity bit, a RAMB36 of width 1 lacks a setting, and wider ports are the simple dual-port mode
# (YosysHQ/nextpnr 1764, openXC7/nextpnr-xilinx 95 and 150).
SOUND_WIDTHS = {"RAMB18E1": (0, 1, 2, 4, 18), "RAMB36E1": (0, 2, 4, 18, 36)}

DSP_TIED_PINS = re.compile(r"(INMODE|ALUMODE(?=[23])|OPMODE(?=6))(\d)")


def refuse_known_faults(netlist: Netlist) -> None:
    for cell in netlist.cells.values():
        if _feeds_a_lut_twice(cell):
            raise BadSeedError(f"expected a pin for each input of the LUT {cell.name}, found two inputs on one")
        for fault in _faults(cell):
            raise CheckError(f"expected only features that nextpnr writes correctly, found {fault} in {cell.name}")


def dsp_ties(netlist: Netlist, chip: Chip) -> str:
    """The FASM that nextpnr leaves out for eight pins of a DSP, whose constants come from inside the tile.
    These are the bits that Vivado sets: the tie, with the inverter off (openXC7/nextpnr-xilinx 159)."""
    lines = []
    for cell in netlist.cells.values():
        if cell.kind != "DSP48E1":
            continue
        tile, half = chip.grid[cell.place], f"DSP_{cell.site[-1]}"
        for port, net in cell.inputs.items():
            if (pin := DSP_TIED_PINS.fullmatch(port)) and (level := netlist.constant(net)) is not None:
                bus, bit = pin[1], int(pin[2])
                inverted = cell.number(f"IS_{bus}[{bit}]_INVERTED") | cell.number(f"IS_{bus}_INVERTED") >> bit & 1
                lines.append(f"{tile.name}.{half}_{port}.DSP_{'VCC' if level ^ inverted else 'GND'}_{tile.kind[-1]}")
                lines.append(f"{tile.name}.DSP48.{half}.ZIS_{bus}_INVERTED[{bit}]")
    return "".join(f"{line}\n" for line in lines)


def _feeds_a_lut_twice(cell: Cell) -> bool:
    """nextpnr then writes a wrong table (YosysHQ/nextpnr 1781)."""
    roles = (role for name, role in cell.attributes.items() if name.startswith("X_ORIG_PORT_A"))
    return cell.kind.startswith("LUT") and any(re.search(r"I\dI\d", role) for role in roles)


def _faults(cell: Cell) -> Iterator[str]:
    if cell.kind in SOUND_WIDTHS:
        for name in cell.parameters:
            if _is_unsound_ram_setting(cell, name):
                yield f"{name} = {cell.setting(name)}"
    if cell.kind == "DSP48E1" and cell.setting("USE_SIMD") == "FOUR12":  # it sets one of the mode's two bits
        yield "USE_SIMD = FOUR12"


def _is_unsound_ram_setting(cell: Cell, name: str) -> bool:
    if re.fullmatch("(READ|WRITE)_WIDTH_[AB]", name):
        return cell.number(name) not in SOUND_WIDTHS[cell.kind]
    if re.fullmatch("(INIT|SRVAL)_[AB]", name):  # written as 0, whatever they are
        return cell.number(name) != 0
    if re.fullmatch("RAM_EXTENSION_[AB]", name):
        return cell.setting(name) != "NONE"
    return name == "RAM_MODE" and cell.setting(name) != "TDP"
