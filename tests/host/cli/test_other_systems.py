"""Host commands, and the simulated board's process, in a Python without what Windows lacks."""

import os
import subprocess
import sys

import numpy as np

from pdedge.simulating.prpd import simulate_image

# The standard library and the dependencies have their own ways on Windows, so only our packages are refused.
WITHOUT_POSIX = """
import builtins, os, platformdirs, signal, socket, sys

def refusing(name, globals=None, *rest, load=builtins.__import__, **options):
    ours = (globals or {}).get("__name__", "").startswith("pdedge")
    if ours and name in ("fcntl", "termios", "tty", "pty", "pwd", "grp", "resource", "syslog"):
        raise ModuleNotFoundError(name)
    return load(name, globals, *rest, **options)

builtins.__import__ = refusing
for name in "geteuid getuid memfd_create pread sched_getaffinity sched_setaffinity statvfs killpg sync".split():
    vars(os).pop(name, None)
del signal.SIGHUP, signal.SIGALRM, signal.SIGPIPE, signal.alarm, socket.AF_UNIX
"""
COMMANDS = """
import importlib, pkgutil, pdedge.boards
from pdedge.cli import main

for module in pkgutil.iter_modules(pdedge.boards.__path__, "pdedge.boards."):
    importlib.import_module(module.name)
for name in "bench", "loopback", "monitor", "logs", "rollback":
    getattr(pdedge, name)
for command in "doctor", "replay frame.png", "flash --card PYNQ":
    try:
        assert not main(command.split(), standalone_mode=False)
    except SystemExit as end:
        assert not end.code
"""


def test_commands_need_nothing_that_only_posix_has(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WITHOUT_POSIX)
    (tmp_path / "PYNQ").mkdir()
    (tmp_path / "PYNQ/BOOT.BIN").touch()
    simulate_image("corona", np.random.default_rng(0)).save(tmp_path / "frame.png")

    def run(code):
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.run(
            [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    assert "ModuleNotFoundError: termios" in run("import pdedge_device.rpc.relay").stderr
    done = run(COMMANDS)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "PYNQ/pdedge-release.zip").exists()
