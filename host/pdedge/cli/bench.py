from typing import Any

import click

import pdedge
from pdedge.cli import _latency, _options
from pdedge_device.replay.results import BenchResult


@click.command()
@_options.model
@_options.board
@_options.profile
@click.option(
    "--frames", type=click.IntRange(1, 10**7), help="How many to time.  [default: 300; 10 on a slow route and on rtl]"
)
@click.option("--compare", metavar="RESULT", type=_options.PATH, help="An earlier bench.json, or its folder.")
@_latency.output_option("bench")
@_options.as_json
def bench(as_json: bool, **settings: Any) -> None:
    """Measure latency by stage, sustained rate, memory and cold start.

    Exits 1 if a frame was dropped or damaged, or on a regression beyond noise.
    """
    _latency.finish(pdedge.bench(**settings), BenchResult, as_json)
