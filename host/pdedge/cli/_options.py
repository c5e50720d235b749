"""Options that several commands share."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

import pdedge

PATH = click.Path(path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
board = click.option("--board", default="sim", help="sim[:PRESET], rtl[:PRESET], ssh://user@host or serial://PORT.")
model = click.option("--model", help="A .pdm file, or a built-in model: micro-cnn (images) or decpd (waveforms).")
profile = click.option("--profile", help="A board profile: a shipped name or a TOML file.")
seed = click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="The same seed gives the same result.")
target = click.option("--target", default="cortex-a9", help="The CPU: cortex-a9, host, arm64, x86-64, avx2 or avx512.")


def waveform_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --channel, --sample-rate and --raw-type, and hands them to the command as `reading: ReadOptions`."""

    @click.option("--channel", help="Of a waveform file with several: its name, or its number from 1.")
    @click.option("--sample-rate", type=float, metavar="HZ", help="Of waveform files, in place of what they state.")
    @click.option("--raw-type", metavar="TYPE", help="Of raw binary files: int8, int16, float32, >i2 and so on.")
    @wraps(command)
    def with_options(channel: str | None, sample_rate: float | None, raw_type: str | None, **others: Any) -> None:
        command(reading=pdedge.ReadOptions(channel, sample_rate, raw_type), **others)

    return with_options


def monitor_options(command: Callable[..., None]) -> Callable[..., None]:
    """Hands them to the command as `settings: MonitorSettings`, which is None if none was given."""

    @click.option("--agreement", type=int, metavar="WINDOWS", help="That must agree for an alarm.  [default: 8]")
    @click.option("--least-rate", type=float, help="Pulses a second, under which it is quiet.  [default: 20]")
    @click.option("--least-noise", type=float, help="Codes rms, under which it is dead.  [default: 1; waveforms 0.6]")
    @click.option("--harmless", multiple=True, metavar="CLASS", help="A class that raises no alarm; repeatable.")
    @click.option("--gain", type=float, help="One code in the unit of a waveform model's data.  [default: 1]")
    @click.option("--picocoulombs", type=float, help="The charge of one code.")
    @detector_options
    @wraps(command)
    def with_settings(**options: Any) -> None:
        chosen = {field.name: options.pop(field.name) for field in fields(pdedge.MonitorSettings)}
        given = {name: value for name, value in chosen.items() if value not in (None, ())}
        command(settings=pdedge.MonitorSettings(**given) if given else None, **options)

    return with_settings


def detector_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option(
            "--gate", "gates", type=(float, float), multiple=True, metavar="FROM TO", help="Phases to ignore."
        ),
        click.option("--dead-time", type=float, metavar="SECONDS", help="Ends a pulse.  [default: 2e-6]"),
        click.option("--threshold", type=float, help="In noise deviations.  [default: 5.2]"),
    ):
        command = option(command)
    return command
