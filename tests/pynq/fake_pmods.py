"""pynq's own Pmod classes load their firmware into fake processors, which answer the mailbox as that firmware does.
GPIO and interrupts go through the kernel, not through registers, so they are replaced just above it."""

from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pynq
from pynq.lib import pmod

from pdedge_device.converter.profile import Profile
from tests.pynq.fake_zynq import FakeZynq, Words, metadata

PMOD = Profile(name="pmod", driver="pmod", sample_rate=1000, bits=12, volts=(0.0, 2.0))
PORTS = {"iop_pmoda": 0x4000_0000, "iop_pmodb": 0x4200_0000}
GPIO_NAMES = [*(f"mb_{port}_{use}" for port in PORTS for use in ("reset", "intr_ack")), "pmoda_rp_pin_sel"]
MAILBOX, COMMAND = 0xF000, 0xFFFC
FIRMWARE = {name: Path(pmod.BIN_LOCATION, f"pmod_{name}.bin").read_bytes() for name in ("dac", "adc")}


class Processor(Words):
    hung = False

    def __init__(self, wire, module):
        self.wire, self.module = wire, module

    def write(self, offset, value):
        self[offset] = value
        if offset == 0:  # a new program
            self.hung = False
            self.right_firmware = None
        if offset == COMMAND and value & 1 and not self.hung:
            self.right_firmware = self.right_firmware or self._holds(FIRMWARE[self.module])
            assert self.right_firmware
            if self.module == "dac" and value & 0xF0002 == 2:
                self.wire.append(2.5 * (value >> 20) / 4096)
            if self.module == "adc" and value & 0x7F == 0x13:
                self[MAILBOX] = min(4095, round(self.wire[-1] / 2.048 * 4096))
            self[COMMAND] = 0

    def _holds(self, program):
        return np.array([self[offset] for offset in range(0, len(program), 4)], "<u4").tobytes().startswith(program)


def base_overlay():
    def hierarchy(port):
        empty = {name: {} for name in ("ip", "hierarchies", "interrupts", "gpio")}
        return {**empty, "fullpath": port, "memories": {"mb_bram_ctrl": {}}}

    return metadata(
        hierarchy_dict={port: hierarchy(port) for port in PORTS},
        mem_dict={
            f"{port}/mb_bram_ctrl": {"base_address": at, "size": 2**16, "state": None} for port, at in PORTS.items()
        },
        gpio_dict={name: {"index": index} for index, name in enumerate(GPIO_NAMES)},
        interrupt_pins={f"{port}/dff_en_reset_vector_0/q": {} for port in PORTS},
    )


def pmod_board(monkeypatch):
    def install(zynq):
        zynq.blocks = {PORTS["iop_pmoda"]: Processor(zynq.wire, "adc"), PORTS["iop_pmodb"]: Processor(zynq.wire, "dac")}

    zynq = FakeZynq(base_overlay, install)
    zynq.wire, zynq.gpio = [], {name: Mock(direction="out") for name in GPIO_NAMES}
    monkeypatch.setattr(pynq.gpio, "_gpio_map", {})
    monkeypatch.setattr(pynq.gpio, "_GPIO", lambda index, direction: zynq.gpio[GPIO_NAMES[index]])
    monkeypatch.setattr(pynq.GPIO, "get_gpio_pin", lambda index: index)
    monkeypatch.setattr(pynq.lib.pynqmicroblaze.pynqmicroblaze, "Interrupt", Mock())
    return zynq
