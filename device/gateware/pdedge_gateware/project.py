"""A folder from which one Vivado command builds the overlay."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from pdedge_device.drivers import registers
from pdedge_device.errors import InputError
from pdedge_device.files import write_atomically
from pdedge_gateware.verilog import CLOCK_MODULE, CORE_MODULE, clock_verilog, core_verilog

BUILD_COMMAND = "vivado -mode batch -source build.tcl"

# The PYNQ-Z1 and Z2 have the same part, and the same balls behind these headers (base.xdc of each, in Xilinx/PYNQ).
PART = "xc7z020clg400-1"
PMOD_A = ("Y18", "Y19", "Y16", "Y17", "U18", "U19", "W18", "W19")
PMOD_B = ("W14", "Y14", "T11", "T10", "V16", "W16", "V12", "W13")
ARDUINO = {"D0": "T14", "D4": "V15", "D8": "V17"}
BALLS = {
    **{f"dac_data[{bit}]": ball for bit, ball in enumerate(PMOD_A)},
    **{f"adc_data[{bit}]": ball for bit, ball in enumerate(PMOD_B)},
    "dac_ck": ARDUINO["D0"],
    "adc_ck": ARDUINO["D4"],
    "mains_sync": ARDUINO["D8"],
}


def gateware(folder: Path | str) -> list[Path]:
    """Writes the Verilog, the Tcl and the constraints. A file of the same name with other content is never replaced."""
    files = {Path(folder) / name: text.encode() for name, text in _sources().items()}
    for path, content in files.items():
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"expected no {path}, found one with other content; remove it, or name another folder")
    for path, content in files.items():
        write_atomically(path, content)
    return list(files)


def _sources() -> dict[str, str]:
    templates = Environment(
        loader=PackageLoader(__package__), undefined=StrictUndefined, keep_trailing_newline=True, trim_blocks=True
    )
    facts = {"part": PART, "balls": BALLS, "core": CORE_MODULE, "clock": CLOCK_MODULE, "registers": registers}
    return {
        f"{CORE_MODULE}.v": core_verilog(),
        f"{CLOCK_MODULE}.v": clock_verilog(),
        **{
            name: templates.get_template(name).render(facts, command=BUILD_COMMAND)
            for name in templates.list_templates()
        },
    }
