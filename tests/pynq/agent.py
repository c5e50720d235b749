"""The agent on a fake chip, for tests/host/boards/test_real_drivers.py. Its arguments are a driver and a folder."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from pdedge_device.drivers.registers import Register
from pdedge_device.replay.session import Session
from pdedge_device.rpc.agent import Agent
from pdedge_device.simulator.analog import AnalogPath, preset
from tests.device.drivers.model_chip import ModelDesign
from tests.pynq.boards import gateware_board, loopback_board, put_beneath_pynq
from tests.pynq.fabrics import Fifo
from tests.pynq.fake_pmods import pmod_board

SPOILT_PHASES = range(16, 21)  # the default is among them, so frames arrive whole only at a calibrated one


class WiredDesign(ModelDesign):
    """An inverting chain whose ADC, at some phases, catches the DAC while it changes."""

    def __init__(self, slcr, memory):
        super().__init__(slcr, memory)
        self._path, self._random = AnalogPath(preset("inverted")), np.random.default_rng(0)

    def heard(self, codes):
        readings = self._path.carry(codes).astype(np.uint8)
        if self.settings[Register.PHASE] in SPOILT_PHASES:
            readings ^= self._random.integers(0, 64, len(readings), np.uint8)
        return readings


if __name__ == "__main__":
    driver, folder, monkeypatch = sys.argv[1], Path(sys.argv[2]), pytest.MonkeyPatch()
    zynq = {
        "axi-dma": partial(gateware_board, WiredDesign),
        "dma-loopback": partial(loopback_board, Fifo),
        "pmod": partial(pmod_board, monkeypatch),
    }[driver]()
    put_beneath_pynq(zynq, folder, monkeypatch)
    with Session(zynq.clock) as session:
        Agent(session).serve_stdio()
