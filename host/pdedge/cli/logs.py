from pathlib import Path

import click

import pdedge
from pdedge.cli import _options
from pdedge.cli._output import note, print_json


@click.command()
@click.option("--board", required=True, help="ssh://user@host or serial://PORT; sim for a rehearsal.")
@click.option("-o", "--output", type=_options.PATH, help="A new or empty folder. [default: a new ./pdedge-logs]")
@_options.as_json
def logs(board: str, output: Path | None, as_json: bool) -> None:
    """Fetch a board's logs."""
    from pdedge.boards.remote import is_rehearsal
    from pdedge.flashing.installing import rehearsal_notice

    paths = pdedge.logs(board, output)
    if as_json:
        print_json({"files": paths, "rehearsal": is_rehearsal(board)})
    elif paths:
        click.echo("\n".join(map(str, paths)))
    else:
        note("The board has no logs yet.")
    if is_rehearsal(board):
        note(f"note: {rehearsal_notice()}")
