"""The board's end of `flash`, `rollback`, `doctor` and `logs`. It runs from memory, whatever is installed."""

import platform
import shutil
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass

from pdedge_device.installation.doctor import Finding, examine
from pdedge_device.installation.install import Installer
from pdedge_device.installation.slots import Slots
from pdedge_device.release import FileDigest, Release, root
from pdedge_device.rpc.agent import Agent
from pdedge_device.rpc.services import remote
from pdedge_device.system.lock import exclusive

LOG_PIECE = 2**18  # bytes to a message


@dataclass(frozen=True)
class Installed:
    architecture: str
    release: Release | None


class Maintenance(ExitStack):
    @remote
    def begin(self, holder: str) -> Installed:
        """Takes the installer's lock until the connection ends, and says what there is to build on."""
        self.enter_context(exclusive("installer", holder))
        current = Slots(root()).current
        return Installed(platform.machine(), current.release if current else None)

    @remote
    def installed_file(self, entry: FileDigest) -> bytes | None:
        """None if no release has a sound copy."""
        path = Slots(root()).find(entry)
        return path.read_bytes() if path else None

    @remote
    def doctor(self, host_time: float) -> list[Finding]:
        return examine(host_time)

    @remote
    def logs(self) -> dict[str, int]:
        """The size of each."""
        folder = root() / "logs"
        return {str(path.relative_to(folder)): path.stat().st_size for path in folder.rglob("*") if path.is_file()}

    @remote
    def read_log(self, name: str, start: int) -> bytes:
        with (root() / "logs" / name).open("rb") as file:
            file.seek(start)
            return file.read(LOG_PIECE)

    @remote
    def journal(self) -> bytes:
        """What systemd kept of `boot.py` and of our own units."""
        if not shutil.which("journalctl"):
            return b""
        command = ["journalctl", "--quiet", "--no-pager", "--lines=2000", "--unit=bootpy", "--unit=pdedge*"]
        return subprocess.run(command, input=b"", capture_output=True, timeout=20).stdout


def serve() -> None:
    with Maintenance() as maintenance:
        Agent(maintenance, Installer(root())).serve_stdio()
