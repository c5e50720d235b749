from dataclasses import asdict

import click

import pdedge
from pdedge.cli import _options
from pdedge.cli._output import note, print_json


@click.command()
@click.option("--board", required=True, help="ssh://user@host or serial://PORT; sim for a rehearsal.")
@_options.as_json
def rollback(board: str, as_json: bool) -> None:
    """Go back to the board's previous release."""
    flashed = pdedge.rollback(board)
    if as_json:
        print_json(asdict(flashed))
    else:
        click.echo(f"{flashed} is current again. Another rollback returns to {flashed.previous}.")
    for remark in flashed.notes:
        note(f"note: {remark}")
