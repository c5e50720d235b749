"""Compiled code, kept between runs under the hash of what it was made from, and checked before each use."""

import atexit
import functools
import hashlib
import logging
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

from pdedge_device.errors import SetupError
from pdedge_device.files import write_atomically

FOLDER_VARIABLE = "PDEDGE_CACHE"


def cached_folder(inputs: tuple[object, ...], fill: Callable[[Path], None]) -> Path:
    """The folder made from these inputs. `fill` runs unless there is one that is still as `fill` left it.

    A folder counts once a seal beside it gives its name and digest. No name is used twice, so processes that build at
    the same time cannot disturb each other, and a library is never confused with a damaged one that is still loaded.
    """
    key = _key(inputs)
    if folder := _sealed(_root(), key):
        return folder
    root = _writable_root()
    return _sealed(root, key) or _build(root, key, fill)


def working_folder(inputs: tuple[object, ...]) -> Path:
    """A folder that these inputs find again in a later run. Its user writes in it, and checks what it reads."""
    folder = _writable_root() / _key(inputs)
    folder.mkdir(exist_ok=True)
    return folder


def _build(root: Path, key: str, fill: Callable[[Path], None]) -> Path:
    folder, sealed = root / f"{key}-{uuid.uuid4().hex[:8]}", False
    folder.mkdir()
    try:
        fill(folder)
        if rivals := _sealed(root, key):
            return rivals
        write_atomically(root / f"{key}.seal", f"{folder.name.removeprefix(key)} {_digest(folder)}")
        sealed = True
        return folder
    finally:
        if not sealed:
            shutil.rmtree(folder, ignore_errors=True)


def _sealed(root: Path, key: str) -> Path | None:
    """The folder that the key's seal names, if it is whole. A damaged one is removed."""
    with suppress(OSError, ValueError):
        ending, digest = (root / f"{key}.seal").read_text(encoding="ascii").split()
        folder = (root / key).with_name(key + ending)
        if _digest(folder) == digest:
            return folder
        shutil.rmtree(folder)
    return None


def _digest(folder: Path) -> str:
    return _key(tuple((file.name, hashlib.sha256(file.read_bytes()).digest()) for file in sorted(folder.iterdir())))


def _key(inputs: tuple[object, ...]) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]


def _root() -> Path:
    return Path(os.environ.get(FOLDER_VARIABLE) or platformdirs.user_cache_dir("pdedge")).resolve()


def _writable_root() -> Path:
    root = _root()
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError as error:
        return _stand_in(root, error.strerror)
    return root


@functools.cache
def _stand_in(root: Path, reason: str | None) -> Path:
    """A cache that lasts as long as this process."""
    remedy = f"set {FOLDER_VARIABLE} to a folder that you can write"
    try:
        folder = tempfile.mkdtemp(prefix="pdedge-")
    except OSError:
        raise SetupError(f"expected to write the cache in {root}, found: {reason}; {remedy}") from None
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    logging.getLogger(__name__).warning(
        "note: the cache %s cannot be written (%s), so no compiled code or checkpoint is kept; %s", root, reason, remedy
    )
    return Path(folder)
