"""A real build of sample.v, recorded with the part of Project X-Ray's database (CC0) that it uses.

With it, the quick tests need none of Debian testing's tools. To record it anew: python -m tests.gateware.flow.recording
"""

import json
import lzma
import re
import tempfile
from pathlib import Path

from pdedge_gateware import constraints
from pdedge_gateware.flow.build import build
from pdedge_gateware.flow.chip import Chip
from pdedge_gateware.flow.netlist import read_netlist
from pdedge_gateware.flow.target import Target
from pdedge_gateware.flow.toolchain import toolchain

ARCHIVE = Path(__file__).with_name("sample.json.xz")
VERILOG = Path(__file__).with_name("sample.v")
BALLS = {"pads_in[0]": "W14", "pads_in[1]": "Y14", "pad_out": "Y18", "clock_out": "V15"}
TARGET = Target(
    constraints.PART,
    "sample",
    {port: {"PACKAGE_PIN": ball, "IOSTANDARD": "LVCMOS33"} for port, ball in BALLS.items()},
    {"FCLKCLK0": 50_000_000, "FCLKCLK1": 100_000_000},
    longest_crossing=15,
    widest_input_skew=3,
)
TIMINGS = ("BRAM_L", "CLBLM_L", "CLK_BUFG_TOP_R", "DSP_R", "PSS2", "RIOI3", "slicel", "slicem")
OTHER_TILES = {"BRAM_L_X6Y0", "CLBLM_L_X2Y0", "INT_L_X2Y0", "RIOB33_SING_X73Y50", "RIOB33_SING_X73Y99"}


def unpack(folder):
    for name, text in json.loads(lzma.decompress(ARCHIVE.read_bytes())).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def record(folder):
    tools = toolchain(print)
    build(tools, VERILOG.read_text(), TARGET, 1, folder, print)
    files = {name: (folder / name).read_text() for name in ("routed.fasm", "routed.sdf", "read-back.bits")}
    files["routed.sdf"] = re.sub(r".*INTERCONNECT \\\$PACKER_..._DRV.*\n", "", files["routed.sdf"])
    files["routed.json"] = _without_constant_routes((folder / "routed.json").read_text())
    excerpt = _excerpt(Chip(tools.xray_database, TARGET.part), read_netlist(files["routed.json"]), files["routed.fasm"])
    files |= {f"database/{name}": text for name, text in excerpt.items()}
    ARCHIVE.write_bytes(lzma.compress(json.dumps(files).encode(), preset=9 | lzma.PRESET_EXTREME))


def _without_constant_routes(text):
    design = json.loads(text)
    (module,) = design["modules"].values()
    for name in ("$PACKER_GND_NET", "$PACKER_VCC_NET"):
        module["netnames"][name]["attributes"]["ROUTING"] = " "
    for item in [*module["cells"].values(), *module["netnames"].values()]:
        item["attributes"].pop("src", None)
    return json.dumps(design)


def _excerpt(chip, netlist, fasm):
    def load(name):
        return json.loads((chip.database / name).read_bytes())

    pips = [pip for net in netlist.nets.values() for pip in net.pips]
    wires = {wire for pip in pips for wire in chip.node((pip.place, pip.target))}
    names = {(chip.grid[place].kind, wire) for place, wire in wires}
    required = (chip.part_folder / "required_features.fasm").read_text()
    configured = OTHER_TILES | set(re.findall(r"^(\w+)\.", fasm + required, re.MULTILINE))
    tiles = configured | {chip.grid[place].name for place, _ in wires}

    grid = {name: tile for name, tile in load("xc7z020/tilegrid.json").items() if name in tiles}
    borders = load("xc7z020/tileconn.json")
    for border in borders:
        kinds = border["tile_types"]
        border["wire_pairs"] = [pair for pair in border["wire_pairs"] if set(zip(kinds, pair, strict=True)) <= names]
    files = {
        "xc7z020/tilegrid.json": json.dumps(grid),
        "xc7z020/tileconn.json": json.dumps([border for border in borders if border["wire_pairs"]]),
    }
    for kind in sorted({kind for kind, _ in names}):
        plain = load(f"tile_type_{kind}.json")
        used = {frozenset(pip[1:]) for pip in pips if chip.grid[pip.place].kind == kind}
        plain["pips"] = {name: p for name, p in plain["pips"].items() if {p["src_wire"], p["dst_wire"]} in used}
        plain["wires"] = {name: wire for name, wire in plain["wires"].items() if (kind, name) in names}
        for site in plain["sites"]:
            site["site_pins"] = {name: p for name, p in site["site_pins"].items() if p and (kind, p["wire"]) in names}
        files[f"tile_type_{kind}.json"] = json.dumps(plain)

    whole = [f"timings/{name}.sdf" for name in TIMINGS]
    whole += [f"{chip.part}/required_features.fasm", f"{chip.part}/package_pins.csv"]
    for kind in sorted({chip.tiles[name].kind.lower() for name in configured} | {"riob33"}):
        whole += [f"segbits_{kind}.db", f"ppips_{kind}.db"]
    files |= {name: (chip.database / name).read_text() for name in whole if (chip.database / name).exists()}
    contents = (chip.database / "segbits_bram_l.block_ram.db").read_text()
    return files | {"segbits_bram_l.block_ram.db": "".join(re.findall(r".*Y1\.INIT_3F.*\n", contents))}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as workshop:
        record(Path(workshop))
