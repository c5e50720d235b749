"""Keeps the DMA's memory from being freed while it still runs, should this process be killed.

The kernel frees a buffer when the device file that allocated it is last closed. The DMA would still fill the rest of
its ring, in what may by then be another program's memory. So a child holds that file, and outlives a killed parent.
"""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DEVICES = Path("/dev/dri")  # of zocl, from which pynq allocates
LINGER = 6  # seconds: the longest ring holds 5.6


@contextmanager
def memory_kept(devices: Path = DEVICES, linger: float = LINGER) -> Iterator[None]:
    files = _open_files(devices)
    if not files:
        yield
        return
    # Its input ends only when this process does. systemd sends SIGTERM to what a dead service leaves behind, and a
    # terminal or `timeout` signals a whole group, so it has a session of its own.
    command = ["/bin/sh", "-c", f"trap '' HUP INT TERM; read _; sleep {linger}"]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, pass_fds=files, start_new_session=True
    ) as keeper:
        try:
            yield
        finally:
            keeper.kill()


def _open_files(folder: Path) -> list[int]:
    files = []
    for link in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):  # that of the listing itself
            if link.readlink().parent == folder:
                files.append(int(link.name))
    return files
