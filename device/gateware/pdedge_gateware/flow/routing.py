"""Packing and routing by nextpnr, with our own placement between them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pdedge_device.errors import CheckError
from pdedge_gateware.flow.chip import Chip
from pdedge_gateware.flow.errors import BadSeedError
from pdedge_gateware.flow.netlist import Netlist, read_netlist
from pdedge_gateware.flow.placement import place
from pdedge_gateware.flow.placement.packed import Packed
from pdedge_gateware.flow.target import Target
from pdedge_gateware.flow.toolchain import NEXTPNR, Toolchain

DEADLINE = 600  # seconds for one seed

# These have no option on the command line. The router looks so many tiles beyond a net's cells, and the processor's
# pins lie up to 30 rows from its cell. With less it stalls for minutes, and with much more it crawls through wide nets.
ROUTER_SETTINGS = {"router2/estimateWeight": "2.0", "router2/bbMargin/x": 10, "router2/bbMargin/y": 30}

# The primitive's defaults. Where an instance leaves one out, nextpnr would take most of these registers to be off.
DSP_REGISTERS = "ACASC AD ALUMODE A BCASC B CARRYIN CARRYINSEL C D INMODE M OPMODE P"
DSP_DEFAULTS = {
    **{f"{register}REG": "1" for register in DSP_REGISTERS.split()},
    "A_INPUT": "DIRECT",
    "B_INPUT": "DIRECT",
    "USE_DPORT": "FALSE",
    "USE_MULT": "MULTIPLY",
    "USE_PATTERN_DETECT": "NO_PATDET",
    "USE_SIMD": "ONE48",
}


@dataclass(frozen=True)
class Routed:
    netlist: Netlist
    fasm: str


def route(tools: Toolchain, chip: Chip, synthesised: Path, target: Target, seed: int) -> Routed:
    """Works in the netlist's folder, and leaves routed.json, routed.fasm and nextpnr's own routed.sdf there."""
    folder = synthesised.parent
    design = json.loads(synthesised.read_bytes())
    top = design["modules"][target.top]
    top["settings"] = ROUTER_SETTINGS
    for cell in top["cells"].values():
        if cell["type"] == "DSP48E1":
            cell["parameters"] = DSP_DEFAULTS | cell["parameters"]
        if cell["type"] == "PS7" and not cell["connections"].get("DDRARB"):
            # nextpnr ties the other unused inputs low. These would read 1, which marks memory requests as urgent.
            cell["connections"]["DDRARB"], cell["port_directions"]["DDRARB"] = ["0"] * 4, "input"
    (folder / "prepared.json").write_text(json.dumps(design))
    (folder / "prepared.xdc").write_text(_pin_constraints(target) + _clock_constraints(top, target.clocks))
    inputs = ("--chipdb", tools.chip_database, "--device", target.part, "--top", target.top, "--json", "prepared.json")
    nextpnr = partial(tools.run, NEXTPNR, *inputs, "-o", "xdc=prepared.xdc", deadline=DEADLINE)
    nextpnr("--pack-only", "--write", "packed.json", log=folder / "nextpnr-packing.log")
    bels = place(Packed((folder / "packed.json").read_bytes()), chip, target.clocks, seed)
    (folder / "placement.py").write_text(
        f"for cell, bel in {bels!r}.items():\n    ctx.cells[cell].setAttr('BEL', bel)\n"
    )
    try:
        nextpnr(
            *("--pre-place", "placement.py", "--router", "router2", "--seed", str(seed), "--threads", "1"),
            *("--timing-allow-fail", "-o", "fasm=routed.fasm", "--write", "routed.json", "--sdf", "routed.sdf"),
            log=folder / f"nextpnr-{seed}.log",
        )
    except CheckError as error:
        raise BadSeedError(error) from None
    return Routed(read_netlist((folder / "routed.json").read_bytes()), (folder / "routed.fasm").read_text())


def _pin_constraints(target: Target) -> str:
    return "".join(
        f"set_property {name} {value} [get_ports {{{port}}}]\n"
        for port, properties in target.pins.items()
        for name, value in properties.items()
    )


def _clock_constraints(top: dict[str, Any], clocks: Mapping[str, int]) -> str:
    """nextpnr knows a clock by the name of the net behind its buffer."""
    names = {tuple(net["bits"]): name for name, net in top["netnames"].items() if not net["hide_name"]}
    cells = top["cells"].values()
    frequencies = {
        net: clocks.get(f"FCLKCLK{index}")
        for cell in cells
        if cell["type"] == "PS7"
        for index, net in enumerate(cell["connections"].get("FCLKCLK", ()))
    }
    buffers = [cell["connections"] for cell in cells if cell["type"] == "BUFG"]
    return "".join(
        f"create_clock -period {1e9 / frequency:.3f} [get_nets {{{names[tuple(buffer['O'])]}}}]\n"
        for buffer in buffers
        if (frequency := frequencies.get(buffer["I"][0])) and tuple(buffer["O"]) in names
    )
