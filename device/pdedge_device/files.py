"""Writes that leave the old file or the new one, whatever happens in between."""

import itertools
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]

_DRAFT = re.compile(r"\.[0-9a-f]{32}\.part")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has ended well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _clear_drafts(path.parent)
    with _draft_in(path.parent) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
        if os.name == "nt":  # which renames no open file; elsewhere the lock must outlast the draft's name
            file.close()
        Path(file.name).replace(path)


def write_atomically(path: Path, content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def write_keeping(path: Path, content: bytes) -> Path | None:
    """Writes to a path that a user named. Gives the file beside it that now holds what was there, if that differed."""
    with replacing(path) as file:
        file.write(content)
        file.flush()  # a full disk fails here, before anything is set aside
        return _keep(path) if path.exists() and not _holds(path, content) else None


def kept_note(kept: Path) -> str:
    return f"the file that was there is kept as {kept}"


@contextmanager
def output_folder(chosen: StrPath | None, default: Path) -> Iterator[Path]:
    """The folder that the user chose, or else a new one: `default`, `default-2` and so on. It stays only if used."""
    if chosen is not None:
        Path(chosen).mkdir(parents=True, exist_ok=True)
        yield Path(chosen)
        return
    default.parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        folder = default if number == 1 else default.with_name(f"{default.name}-{number}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()


def _keep(path: Path) -> Path:
    """`x.png` stays in place, and gains the first free name of `x.old-1.png`, `x.old-2.png` and so on."""
    for number in itertools.count(1):
        kept = path.with_name(f"{path.stem}.old-{number}{path.suffix}")
        with suppress(FileExistsError):
            _duplicate(path, kept)
            break
        if kept.is_file() and not kept.is_symlink() and _are_equal(path, kept):
            break
    return kept


def _duplicate(path: Path, copy: Path) -> None:
    try:
        os.link(path, copy)
    except OSError:  # FAT has no links
        with path.open("rb") as old, copy.open("xb") as new:
            shutil.copyfileobj(old, new)
            new.flush()
            os.fsync(new.fileno())


def _holds(path: Path, content: bytes) -> bool:
    return path.stat().st_size == len(content) and path.read_bytes() == content


def _are_equal(path: Path, other: Path) -> bool:
    return path.stat().st_size == other.stat().st_size and _holds(path, other.read_bytes())


@contextmanager
def _draft_in(folder: Path) -> Iterator[BinaryIO]:
    """A new hidden file, locked for as long as its writer lives."""
    while True:
        draft = folder / f".{uuid.uuid4().hex}.part"
        try:
            with draft.open("xb") as file:
                with suppress(OSError):  # where there are no locks, no draft is cleared either
                    _lock(file, wait=True)
                if draft.exists():  # else another writer cleared it before it was locked
                    yield file
                    return
        finally:
            with suppress(OSError):
                draft.unlink()


def _clear_drafts(folder: Path) -> None:
    """Removes those whose writers were killed. A live one is locked, or on Windows open and so not removable."""
    with suppress(OSError):
        for name in filter(_DRAFT.fullmatch, os.listdir(folder)):  # noqa: PTH208  # a Path an entry is slow
            with suppress(OSError), (folder / name).open("r+b") as file:
                if not _lock(file, wait=False):
                    file.close()
                (folder / name).unlink()


def _lock(file: BinaryIO, wait: bool) -> bool:
    """Whether this system has such locks."""
    try:
        import fcntl
    except ImportError:
        return False
    fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    return True
