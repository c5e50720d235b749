from pathlib import Path

import click

import pdedge
from pdedge.cli import _options
from pdedge.cli._output import note, print_json


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@_options.as_json
def gateware(folder: Path, as_json: bool) -> None:
    """Write the overlay's Verilog, Tcl and constraints, for the PYNQ-Z1 and Z2."""
    from pdedge_gateware.project import BUILD_COMMAND

    files = pdedge.gateware(folder)
    if as_json:
        print_json({"files": files, "command": BUILD_COMMAND})
        return
    click.echo("\n".join(map(str, files)))
    note(f"To build pdedge.bit and pdedge.hwh, run in {folder}: {BUILD_COMMAND}")
    note(
        "This design has been simulated and synthesised with Yosys. It has not been built in Vivado or run on a board."
    )
