"""Partial-discharge classifiers, from a folder of measurements to a PYNQ Zynq-7000 board."""

import ast
import pkgutil
from pathlib import Path

# The public names are listed in __init__.pyi and load on first use, which keeps `pdedge --help` quick.
_HOMES = {
    alias.name: line.module
    for line in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(line, ast.ImportFrom)
    for alias in line.names
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, pkgutil.resolve_name(f"{_HOMES[name]}:{name}"))


def __dir__() -> list[str]:
    return __all__
