"""Compiled code, kept between runs under the hash of what it was made from."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs


def cached_folder(inputs: tuple[object, ...], fill: Callable[[Path], None]) -> Path:
    """The folder made from these inputs. `fill` runs if there is none yet; a folder appears whole or not at all."""
    root = Path(os.environ.get("PDEDGE_CACHE") or platformdirs.user_cache_dir("pdedge")).resolve()
    folder = root / hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]
    if folder.is_dir():
        return folder
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root) as workshop:
        draft = Path(workshop, "draft")
        draft.mkdir()
        fill(draft)
        for file in draft.iterdir():
            with file.open("r+b") as written:
                os.fsync(written.fileno())
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():  # otherwise another process got there first, with the same content
                raise
    return folder
