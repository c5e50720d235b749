"""What kind of computer this is, so that every figure can say where it was taken."""

import os
import platform
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

_ZYNQ_CPU_CLOCK = "/sys/kernel/debug/clk/cpu_6or4x/clk_rate"

Place = Literal["board", "emulator", "host"]


@dataclass(frozen=True)
class Machine:
    place: Place
    architecture: str
    cpu: str
    cpu_mhz: int | None
    cores: int
    system: str
    python: str
    numpy: str


@dataclass(frozen=True)
class Memory:
    """Resident megabytes of this process, now and at their highest; None off Linux."""

    resident: float | None
    peak: float | None


def describe() -> Machine:
    cpu = _field("/proc/cpuinfo", "model name") or platform.processor() or platform.machine()
    versions = platform.platform(), platform.python_version(), np.__version__
    return Machine(_place(), platform.machine(), cpu, _cpu_mhz(), os.cpu_count() or 1, *versions)


def memory_mb() -> Memory:
    # getrusage will not do: its peak starts from that of the parent.
    sizes = (_field("/proc/self/status", name) for name in ("VmRSS", "VmHWM"))
    return Memory(*(round(int(size.split()[0]) * 1024 / 1e6, 1) if size else None for size in sizes))


def _place() -> Place:
    if not platform.machine().startswith("armv7"):
        return "host"
    return "board" if "xlnx,zynq-7000" in read_system_file("/proc/device-tree/compatible") else "emulator"


def _cpu_mhz() -> int | None:
    if hertz := read_system_file(_ZYNQ_CPU_CLOCK):
        return round(int(hertz) / 1e6)
    if _place() == "board" and "pynq" in sys.modules:  # without debugfs; this figure assumes a 50 MHz crystal
        return round(float(sys.modules["pynq"].Clocks.cpu_mhz))
    megahertz = _field("/proc/cpuinfo", "cpu MHz")
    return round(float(megahertz)) if megahertz else None


def _field(path: str, name: str) -> str | None:
    found = re.search(rf"^{name}\s*:\s*(.+)$", read_system_file(path), re.MULTILINE)
    return found[1] if found else None


def read_system_file(path: str | Path) -> str:
    """Empty where it is missing or closed to this user."""
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""
