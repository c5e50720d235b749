"""The number in the identity register: a hash of the design's sources, blind to layout, comments and docstrings."""

import ast
import functools
import hashlib
from collections.abc import Iterator, Mapping
from importlib.util import resolve_name
from pathlib import Path

import pdedge_device

PACKAGES = {"pdedge_gateware": Path(__file__).parent, "pdedge_device": Path(pdedge_device.__file__).parent}
ROOTS = ("pdedge_gateware.verilog", "pdedge_gateware.constraints")


@functools.cache
def identity() -> int:
    return digest(sources(PACKAGES))


def sources(packages: Mapping[str, Path]) -> dict[str, ast.Module]:
    """The roots, and all that they import from these packages. Nothing is run, so Amaranth need not load."""
    trees: dict[str, ast.Module] = {}
    waiting = list(ROOTS)
    while waiting:
        module = waiting.pop()
        if module not in trees and (file := _file(module, packages)):
            trees[module] = ast.parse(file.read_bytes())
            package = module if file.name == "__init__.py" else module.rpartition(".")[0]
            waiting += _imported(trees[module], package, packages)
    return trees


def digest(trees: Mapping[str, ast.Module]) -> int:
    """Never all zeros or all ones, which a dead bus also reads."""
    text = "".join(f"{module} {_spelled(trees[module])}\n" for module in sorted(trees))
    return 1 + int.from_bytes(hashlib.sha256(text.encode()).digest(), "big") % (2**32 - 2)


def _file(module: str, packages: Mapping[str, Path]) -> Path | None:
    """Modules have lower-case names. A class must not pass for one where the file system ignores case."""
    package, *parts = module.split(".")
    if package not in packages:
        return None
    stem = packages[package].joinpath(*parts)
    files = (stem.with_suffix(".py"), stem / "__init__.py")
    return next((file for file in files if file.is_file() and module.islower()), None)


def _imported(tree: ast.Module, package: str, packages: Mapping[str, Path]) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            home = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield f"{home}.{alias.name}" if _file(f"{home}.{alias.name}", packages) else home


def _spelled(node: object) -> str:
    """`ast.dump` differs between versions of Python, which add fields that are empty unless new syntax is used."""
    if isinstance(node, ast.JoinedStr):  # some releases of 3.12 add empty pieces
        pieces = [piece for piece in node.values if not (isinstance(piece, ast.Constant) and piece.value == "")]
        return f"JoinedStr{_spelled(pieces)}"
    if isinstance(node, ast.AST):
        fields = ((name, _spelled(value)) for name, value in sorted(ast.iter_fields(node)) if value is not None)
        return f"{type(node).__name__}({','.join(f'{name}={text}' for name, text in fields if text != '[]')})"
    if isinstance(node, list):
        return f"[{','.join(_spelled(item) for item in node if not _is_docstring(item))}]"
    return ascii(node)


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
