from pathlib import Path

import click

import pdedge
from pdedge.cli import _latency, _options
from pdedge_device.replay.results import ReplayResult


@click.command()
@_latency.output_option("demo")
@_options.as_json
def demo(output: Path | None, as_json: bool) -> None:
    """Run the main job on the simulated board, and write an HTML report."""
    _latency.finish(pdedge.demo(output), ReplayResult, as_json)
