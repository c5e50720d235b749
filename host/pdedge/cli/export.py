from pathlib import Path

import click

import pdedge
from pdedge.cli import _options
from pdedge.cli._output import note, print_json
from pdedge_device.files import kept_note


@click.command()
@_options.model
@click.option("-o", "--output", type=_options.PATH, required=True, metavar="DIR", help="The folder to write to.")
@_options.target
@_options.as_json
def export(model: str | None, output: Path, target: str, as_json: bool) -> None:
    """Write a model's ONNX graphs, weights and compiled code."""
    loaded = pdedge.load(model or "micro-cnn")
    kept: list[Path] = []
    files = pdedge.export(loaded, output, target, on_keep=kept.append)
    for path in kept:
        note(f"note: {kept_note(path)}")
    if as_json:
        print_json({"files": files, "kept": kept, "target": target, "origin": loaded.manifest.origin})
    else:
        click.echo("\n".join(map(click.format_filename, files)))
