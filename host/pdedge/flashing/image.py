"""A stock card image, raw or zipped, read as a stream: unpacked, it is several gigabytes."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pdedge.support.progress import counter
from pdedge_device.errors import InputError

SECTOR = 512
BLOCK = 2**20
_PARTITION = struct.Struct("<4xB3xII")  # an entry of the master boot record: type, first sector, sectors
_FAT_TYPES = {0x01, 0x04, 0x06, 0x0B, 0x0C, 0x0E}


class Image:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as (stream, self.size):
            self._boot = self._find_boot_partition(stream.read(SECTOR))

    def copy_boot_partition(self, destination: Path) -> None:
        """Reads on to the end of a zip, whose checksum must be found right before anything is erased."""
        end = self.size if zipfile.is_zipfile(self.path) else self._boot.stop
        with self._opened() as (stream, _), destination.open("wb") as copy, counter("Checking", end, "B") as advance:
            for start, block in _blocks(stream, 0, end):
                if self._boot.start < start + len(block) and start < self._boot.stop:
                    copy.write(block[max(self._boot.start - start, 0) : self._boot.stop - start])
                advance(len(block))

    def blocks_with(self, boot_partition: Path) -> Iterator[bytes]:
        """The whole image, with that file in place of its boot partition."""
        with self._opened() as (stream, _), boot_partition.open("rb") as replacement:
            yield from (block for _, block in _blocks(stream, 0, self._boot.start))
            yield from (replacement.read(len(block)) for _, block in _blocks(stream, self._boot.start, self._boot.stop))
            yield from (block for _, block in _blocks(stream, self._boot.stop, self.size))

    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], int]]:
        if not self.path.is_file():
            raise InputError(f"expected a card image as a .zip or .img file, found no file {self.path}")
        with self.path.open("rb") as file:
            if file.read(2) != b"PK":
                file.seek(0)
                yield file, self.path.stat().st_size
                return
            try:
                with zipfile.ZipFile(file) as archive:
                    member = self._only_image(archive)
                    with archive.open(member) as stream:
                        yield stream, member.file_size
            except (zipfile.BadZipFile, zlib.error, EOFError) as error:
                raise self._damaged(f"a damaged zip ({error})") from error
            except RuntimeError as error:  # encrypted, or packed by a method that Python lacks
                raise InputError(f"{self.path}: {error}: unzip it, and give the .img file") from error

    def _only_image(self, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
        names = [name for name in archive.namelist() if name.lower().endswith(".img") and "__MACOSX" not in name]
        if len(names) != 1:
            raise InputError(f"{self.path}: expected one .img file in the zip, found {len(names)}")
        return archive.getinfo(names[0])

    def _find_boot_partition(self, record: bytes) -> range:
        if record[510:] != b"\x55\xaa":
            raise self._damaged("no partition table")
        partitions = list(_PARTITION.iter_unpack(record[446:510]))
        if (end := max(first + count for _, first, count in partitions) * SECTOR) > self.size:
            raise self._damaged(f"{self.size:,} of its {end:,} bytes")
        kind, first, count = partitions[0]
        if kind not in _FAT_TYPES or not first:
            raise self._damaged("a first partition that is not FAT")
        return range(first * SECTOR, (first + count) * SECTOR)

    def _damaged(self, found: str) -> InputError:
        return InputError(f"{self.path}: expected a whole PYNQ card image, found {found}: download it again")


def _blocks(stream: IO[bytes], start: int, stop: int) -> Iterator[tuple[int, bytes]]:
    return ((position, stream.read(min(BLOCK, stop - position))) for position in range(start, stop, BLOCK))
