"""Opens a zip that may come from anyone."""

import io
import zipfile
from typing import Any

ENTRY_BYTES = 256  # that an entry may take in the listing, on average
ENTRY_MARK = b"PK\x01\x02"
TAIL_BYTES = 2**17  # zipfile reads less than this to find the listing


class _Watched(io.BufferedReader):
    """zipfile reads the whole listing in one go, and then spends 400 bytes on each entry before any can be counted."""

    most_entries: int | None = None

    def read(self, size: int | None = -1) -> bytes:
        if self.most_entries is None or size is None or size < TAIL_BYTES:
            return super().read(size)
        if (
            size > self.most_entries * ENTRY_BYTES
            or (listing := super().read(size)).count(ENTRY_MARK) > self.most_entries
        ):
            raise zipfile.BadZipFile(f"it has over {self.most_entries:,} entries")
        return listing


def open_zip(file: Any, most_entries: int) -> zipfile.ZipFile:
    """Names are in UTF-8, for macOS does not mark its own as such."""
    watched = _Watched(file)
    watched.most_entries = most_entries
    archive = zipfile.ZipFile(watched, metadata_encoding="utf-8")
    watched.most_entries = None
    return archive
