"""A folder with the design's Verilog and constraints, and the bitstream that the open flow builds from it."""

import json
from collections.abc import Callable
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from pdedge_device.errors import InputError
from pdedge_device.files import StrPath, write_atomically
from pdedge_device.records import to_json
from pdedge_gateware import constraints
from pdedge_gateware.flow.build import Build, build
from pdedge_gateware.flow.chip import Chip
from pdedge_gateware.flow.target import Target
from pdedge_gateware.flow.toolchain import toolchain
from pdedge_gateware.identity import identity
from pdedge_gateware.pin_file import check_balls, read_pins
from pdedge_gateware.verilog import TOP_MODULE, top_verilog

VIVADO_COMMAND = "vivado -mode batch -source build.tcl"
VERILOG = f"{TOP_MODULE}.v"
PINS = "pins.xdc"
BITSTREAM = f"{TOP_MODULE}.bit"
FIGURES = "build.json"
WORK = "open-flow"


def gateware(folder: StrPath) -> list[Path]:
    """Writes the Verilog, the constraints and a script for Vivado.

    A pins.xdc that is already there is kept. Any other file with other content is an error, and is never replaced.
    """
    files = {Path(folder) / name: text.encode() for name, text in _sources().items()}
    for path, content in files.items():
        if path.exists() and not (path.is_file() and (path.name == PINS or path.read_bytes() == content)):
            raise InputError(f"expected no {path}, found one with other content; remove it, or name another folder")
    for path, content in files.items():
        if not path.exists():
            write_atomically(path, content)
    return list(files)


def build_gateware(folder: StrPath, tell: Callable[[str], None] = lambda step: None) -> Build:
    """Writes the folder as `gateware` does, and builds pdedge.bit there with its pins.xdc. `tell` hears each step."""
    folder = Path(folder).resolve()
    gateware(folder)
    pins = read_pins(folder / PINS)
    tools = toolchain(tell)
    check_balls(pins, Chip(tools.xray_database, constraints.PART).balls, folder / PINS)
    for name in (BITSTREAM, FIGURES):  # or a failed build would leave an earlier one, with other pins, to be flashed
        (folder / name).unlink(missing_ok=True)
    target = Target(
        constraints.PART,
        TOP_MODULE,
        pins,
        constraints.CLOCKS,
        constraints.LONGEST_CROSSING,
        constraints.WIDEST_INPUT_SKEW,
    )
    content, result = build(tools, (folder / VERILOG).read_text(), target, identity(), folder / WORK, tell)
    write_atomically(folder / BITSTREAM, content)
    write_atomically(folder / FIGURES, json.dumps(to_json(result), indent=2) + "\n")
    return result


def _sources() -> dict[str, str]:
    templates = Environment(
        loader=PackageLoader(__package__), undefined=StrictUndefined, keep_trailing_newline=True, trim_blocks=True
    )
    facts = {"constraints": constraints, "top": TOP_MODULE, "identity": identity(), "command": VIVADO_COMMAND}
    return {
        VERILOG: top_verilog(identity()),
        **{name: templates.get_template(name).render(facts) for name in templates.list_templates()},
    }
