"""Locks between processes. The kernel frees one when its holder dies, so none is ever stale."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pdedge_device.errors import BoardError
from pdedge_device.system.machine import read_system_file


def runtime_folder() -> Path:
    """It is in memory: it works on a full card, and does not wear one."""
    return Path(os.environ.get("PDEDGE_LOCKS", "/run/lock"))


@contextmanager
def exclusive(resource: str, holder: str) -> Iterator[None]:
    import fcntl  # a host imports the services that take locks, and may lack it

    path = runtime_folder() / f"pdedge-{resource.lower()}.lock"
    # There, even root may not open with O_CREAT a file that another user made (fs.protected_regular).
    with path.open("r+" if path.exists() else "a", encoding="utf-8") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            rival = path.read_text(encoding="utf-8") or "a process that has just started"
            raise BoardError(f"the {resource} is in use by {rival}; wait for it to end, or stop it") from None
        file.truncate(0)
        unit = re.search(r"[^/]+\.service$", read_system_file("/proc/self/cgroup"), re.MULTILINE)
        file.write(f"{holder} (process {os.getpid()})" + (f" in {unit[0]}" if unit else ""))
        file.flush()
        yield
