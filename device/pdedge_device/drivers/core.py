"""The registers of our gateware, and the checks that it is what the driver takes it for."""

import math
from typing import Any

from pdedge_device.drivers.library import import_pynq
from pdedge_device.drivers.registers import CORE, FABRIC_CLOCK, IDENTITY, INPUT_CLOCK, MAGIC, VERSION, Flag, Register
from pdedge_device.errors import BoardError
from pdedge_device.system.clock import Clock

WRAP = 2**32
CLOCK_TRIAL = 10e-3  # seconds
CLOCK_TOLERANCE = 0.01
REBUILD = "build the overlay that this release's `pdedge gateware` writes"


class Core:
    """No register is touched before `check`: an address without logic, or without a clock, hangs the whole chip."""

    def __init__(self, overlay: Any) -> None:
        if CORE not in overlay.ip_dict:
            found = ", ".join(overlay.ip_dict)
            raise BoardError(f"expected a block `{CORE}` in {overlay.bitfile_name}, found {found}; {REBUILD}")
        self._pynq = import_pynq()
        self._overlay = overlay
        block = overlay.ip_dict[CORE]
        self._registers = self._pynq.MMIO(block["phys_addr"], block["addr_range"])

    def __getitem__(self, register: Register) -> int:
        return int(self._registers.read(register))

    def __setitem__(self, register: Register, value: int) -> None:
        self._registers.write(register, int(value))  # pynq takes no enumeration and no numpy integer

    @property
    def flags(self) -> Flag:
        return Flag(self[Register.STATUS])

    def set_input_clock(self) -> None:
        """Before a download, so that the MMCM starts on the clock that it keeps.

        pynq would copy the dividers from the .hwh, where Vivado has worked them out for another PLL than the board's.
        """
        self._overlay.clock_dict = {}
        self._pynq.Clocks.fclk0_mhz = INPUT_CLOCK / 1e6

    def check(self, clock: Clock) -> None:
        input_clock = self._pynq.Clocks.fclk0_mhz * 1e6
        if not math.isclose(input_clock, INPUT_CLOCK, rel_tol=1e-6):
            raise BoardError(_wrong_clock("FCLK0", INPUT_CLOCK, input_clock))
        identity = self[Register.IDENTITY]
        if identity != IDENTITY:
            found = f"version {identity & 0xFF}" if identity >> 8 == MAGIC else f"the identity {identity:#010x}"
            raise BoardError(f"expected pdedge gateware of version {VERSION}, found {found}; {REBUILD}")
        self._measure(clock)

    def _measure(self, clock: Clock) -> None:
        """pynq's figure assumes a 50 MHz crystal. Each count is timed on both sides, so a delay is no false alarm."""
        before_first, first, after_first = clock.now(), self[Register.TICKS], clock.now()
        clock.sleep_until(after_first + CLOCK_TRIAL)
        before_last, last, after_last = clock.now(), self[Register.TICKS], clock.now()
        ticks = (last - first) % WRAP
        slowest, fastest = ticks / (after_last - before_first), ticks / (before_last - after_first)
        if not slowest * (1 - CLOCK_TOLERANCE) <= FABRIC_CLOCK <= fastest * (1 + CLOCK_TOLERANCE):
            raise BoardError(_wrong_clock("the fabric's clock", FABRIC_CLOCK, fastest))


def _wrong_clock(name: str, expected: float, found: float) -> str:
    return (
        f"expected {name} at {expected / 1e6:g} MHz, found {found / 1e6:.4g} MHz; "
        "the overlay needs the 50 MHz crystal and the 1000 MHz I/O PLL of a PYNQ-Z1 or Z2"
    )
