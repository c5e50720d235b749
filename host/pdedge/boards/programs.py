"""Python programs for a board that has none of our code, and the sudo that runs them."""

import getpass
import io
import os
import shlex
import sys
import zipfile
from modulefinder import ModuleFinder
from pathlib import Path

import pdedge_device
from pdedge_device.errors import BoardError
from pdedge_device.system.systemd import PYNQ_PYTHON

PASSWORD_VARIABLE = "PDEDGE_PASSWORD"
SUDO_PROMPT = "pdedge-sudo-password:"
READY = "pdedge-is-root"

# The zip lies in memory, for the card may be full.
_FROM_MEMORY = """
import os, sys
if sys.version_info < (3, 10):
    sys.exit("expected Python 3.10 or later, found %d.%d: use a PYNQ 3.0.1 or 3.1 image" % sys.version_info[:2])
os.write(package := os.memfd_create("pdedge"), {package!r})
sys.path.insert(0, "/proc/self/fd/%d" % package)
from {module} import *
{main}
"""


def from_memory(module: str, main: str) -> bytes:
    """A program that runs `main` among the names of a device module. It carries that module and all that it imports."""
    home = Path(pdedge_device.__file__).parents[1]
    finder, package = ModuleFinder([str(home)]), io.BytesIO()
    finder.import_hook(module)
    files = [Path(file) for found in finder.modules.values() if (file := vars(found)["__file__"])]
    with zipfile.ZipFile(package, "w") as archive:  # the serial link compresses better than a zip does
        for file in sorted(files):
            archive.writestr(file.relative_to(home).as_posix(), file.read_bytes())
    return _FROM_MEMORY.format(package=package.getvalue(), module=module, main=main).encode()


def as_root(code: str, *sudo_options: str) -> str:
    """A shell command that runs `code` in PYNQ's Python."""
    # The quotes in the prompt keep a console's echo of the command from passing for the prompt itself.
    prompt = SUDO_PROMPT.replace("-", "''-", 1)
    ending = "'\n'" if "-S" in sudo_options else ""  # on a pipe, stderr is read by the line
    return f"sudo {shlex.join(sudo_options)} -p {prompt}{ending} {shlex.join([*PYNQ_PYTHON, '-c', code])}"


def ask_password(address: str) -> bytes:
    """The board's password. It goes to a prompt on the board and nowhere else."""
    if PASSWORD_VARIABLE in os.environ:
        return os.environ[PASSWORD_VARIABLE].encode()
    if not sys.stdin.isatty():
        raise BoardError(f"{address} asks for a password, and there is no terminal to ask at: set {PASSWORD_VARIABLE}")
    return getpass.getpass(f"Password for sudo on {address}: ").encode()


def refused(address: str, what: str) -> BoardError:
    return BoardError(
        f"{address}: {what} refused the password. Check: the user name (a stock image has xilinx, password xilinx); "
        f"{PASSWORD_VARIABLE}, if it is set; that the user may run sudo"
    )
