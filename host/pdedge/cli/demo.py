from pathlib import Path

import click

import pdedge
from pdedge.cli import _options


@click.command()
@click.option("-o", "--output", metavar="DIR", type=_options.PATH, help="[default: a new ./pdedge-demo]")
@_options.as_json
def demo(output: Path | None, as_json: bool) -> None:
    """Run the main job on the simulated board, and write an HTML report."""
    from pdedge.cli._latency import finish
    from pdedge_device.replay.results import ReplayResult

    finish(pdedge.demo(output), ReplayResult, as_json)
