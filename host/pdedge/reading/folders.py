"""Finds the inputs in folders, in the order in which a person would list them."""

import re
from collections.abc import Iterable
from pathlib import Path

from pdedge.reading.inputs import is_input
from pdedge_device.errors import InputError
from pdedge_device.files import StrPath

_STRAY = re.compile(r"\..*|__macosx|__pycache__|\$recycle\.bin|@eadir|readme(\..*)?", re.IGNORECASE)


def find_inputs(paths: Iterable[StrPath]) -> list[Path]:
    """The files named, with each folder replaced by the inputs in it."""
    found = []
    for path in map(Path, paths):
        files = files_under(path) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path}: expected images, pulse lists or waveforms in this folder, found none")
        found += files
    return found


def files_under(folder: Path, _above: frozenset[Path] = frozenset()) -> list[Path]:
    """The inputs in a folder and below, in natural order. Links are followed, but not in a circle."""
    if (real := folder.resolve()) in _above:
        return []
    files = []
    for entry in visible_entries(folder):
        if entry.is_dir():
            files += files_under(entry, _above | {real})
        elif is_input(entry) and not entry.is_fifo():  # opening a pipe would wait for ever
            files.append(entry)
    return files


def visible_entries(folder: Path) -> list[Path]:
    """What a folder holds, less what operating systems and tools leave there."""
    entries = (entry for entry in folder.iterdir() if not _STRAY.fullmatch(entry.name))
    return sorted(entries, key=lambda entry: natural_order(entry.name))


def natural_order(name: str) -> tuple[list[str], str]:
    """A key that puts b2 before b10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(24), part) for part in name.casefold().split("/")], name
