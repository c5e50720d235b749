"""The processor's own registers that concern our gateware (UG585, appendix B). None needs anything of the fabric."""

from collections.abc import Callable
from typing import NamedTuple

from pdedge_device.drivers.chip import Window
from pdedge_device.drivers.registers import BUS_CLOCK, NETWORK_CLOCK, TICK_CLOCK, Sign

SLCR, GPIO, HP0 = 0xF800_0000, 0xE000_A000, 0xF800_8000
DDR_PLL_CTRL, IO_PLL_CTRL, APER_CLK_CTRL = 0x104, 0x108, 0x12C
CLOCK_CONTROLS = FPGA0_CLK_CTRL, FPGA1_CLK_CTRL, FPGA2_CLK_CTRL = 0x170, 0x180, 0x190
GPIO_CLOCK = 1 << 22
DATA_2_RO = 0x68  # EMIO GPIO 0 to 31
CHANNEL_CONTROLS = (0x00, 0x14)  # AFI_RDCHAN_CTRL and AFI_WRCHAN_CTRL
NARROW = 1  # 32 bits, not 64
CRYSTAL = 50_000_000  # Hz, on a PYNQ-Z1 or Z2


class Pll(NamedTuple):
    name: str
    control: int
    selector: int  # SRCSEL
    frequency: int  # Hz, as a PYNQ-Z1 or Z2 boots


IO_PLL = Pll("I/O PLL", IO_PLL_CTRL, 0b00, 1_000_000_000)
DDR_PLL = Pll("DDR PLL", DDR_PLL_CTRL, 0b11, 1_050_000_000)  # the only one that divides to a multiple of 6 MHz


class Processor:
    def __init__(self, window: Callable[[int, int], Window]) -> None:
        self._slcr, self._gpio, self._port = window(SLCR, 0x200), window(GPIO, 0x80), window(HP0, 0x20)

    def set_clocks(self) -> None:
        self._set_clock(FPGA0_CLK_CTRL, IO_PLL, BUS_CLOCK)
        self._set_clock(FPGA1_CLK_CTRL, DDR_PLL, TICK_CLOCK)
        self._set_clock(FPGA2_CLK_CTRL, IO_PLL, NETWORK_CLOCK)

    def save_clocks(self) -> tuple[int, ...]:
        return tuple(self._slcr.read(control) for control in CLOCK_CONTROLS)

    def restore_clocks(self, saved: tuple[int, ...]) -> None:
        """pynq sets an overlay's dividers but never its PLL, so the next overlay would run 5% fast."""
        for control, setting in zip(CLOCK_CONTROLS, saved, strict=False):  # an older release saved only two
            self._slcr.write(control, setting)

    def frequency(self, pll: Pll) -> int:
        """If the crystal is a PYNQ's."""
        return CRYSTAL * (self._slcr.read(pll.control) >> 12 & 0x7F)

    def sign(self, mask: Sign) -> int:
        gates = self._slcr.read(APER_CLK_CTRL)
        if not gates & GPIO_CLOCK:  # Linux stops that clock while it has no GPIO in use, and the lines then read 0
            self._slcr.write(APER_CLK_CTRL, gates | GPIO_CLOCK)
        return (self._gpio.read(DATA_2_RO) & mask) // (mask & -mask)

    def is_port_wide(self) -> bool:
        """HP0 is 64 bits wide after a reset. Widening it once it has been used is reported to hang the chip."""
        return not any(self._port.read(control) & NARROW for control in CHANNEL_CONTROLS)

    def _set_clock(self, control: int, pll: Pll, frequency: int) -> None:
        self._slcr.write(control, 1 << 20 | pll.frequency // frequency << 8 | pll.selector << 4)
