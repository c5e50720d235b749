"""The programs and packages of this computer that a command relies on."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from importlib.util import find_spec

from pdedge_device.errors import SetupError

DEADLINE = 60  # seconds


def find_tool(name: str, remedy: str) -> str:
    if not (program := shutil.which(name)):
        raise SetupError(f"expected {name} on the PATH, found none: {remedy}")
    return program


def run_tool(command: Sequence[str], **variables: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(command, input=b"", capture_output=True, env=os.environ | variables, timeout=DEADLINE)
    except subprocess.TimeoutExpired:
        raise SetupError(f"expected {command[0]} to end within {DEADLINE} s, found it still running") from None


def first_complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    return done.stderr.decode(errors="replace").strip().partition("\n")[0]


def require_training(*modules: str) -> None:
    """Checks for modules of the extra `train`, without the seconds that importing torch takes."""
    if missing := [module for module in modules if not find_spec(module)]:
        raise SetupError(
            f"expected the extra pdedge[train], found no {missing[0]}; "
            "in pdedge's checkout, run: pip install -c constraints.txt '.[train]'"
        )
