"""Fake boards with an overlay's worth of blocks."""

import sys
from contextlib import contextmanager

import pynq.pl_server.global_state

from pdedge_device.converter.profile import Profile
from pdedge_device.drivers import overlay, registers
from tests.device.drivers.model_chip import ModelDesign
from tests.pynq.fake_zynq import PYXRT, FakeDma, FakeZynq, dma_block, metadata

DMA_ADDRESS = 0x4040_0000
AN108 = Profile(name="an108", driver="axi-dma")
LOOPBACK = Profile(name="dma-loopback", driver="dma-loopback", digital=True)


def put_beneath_pynq(zynq, folder, monkeypatch):
    monkeypatch.setenv("PDEDGE_LOCKS", str(folder))
    monkeypatch.setitem(sys.modules, "pyxrt", PYXRT)
    monkeypatch.setattr(overlay, "IN_USE", folder / "in-use.json")
    monkeypatch.setattr(pynq.pl_server.global_state, "STATE_DIR", str(folder))
    monkeypatch.setattr(pynq.ps, "CPU_ARCH", "armv7l")
    monkeypatch.setattr(pynq.Device, "_active_device", zynq, raising=False)
    monkeypatch.setattr(pynq.Clocks, "_real_instance", pynq.ps._ClocksZynq(), raising=False)


def gateware_board(design=ModelDesign):
    def install(zynq):
        zynq.fabric = design(zynq.slcr, zynq.memory)
        zynq.blocks = {registers.BASE_ADDRESS: zynq.fabric}

    return FakeZynq(None, install)


def loopback_board(make_fifo, **dma_parameters):
    return FakeZynq(
        lambda: metadata(dma_block(DMA_ADDRESS, **dma_parameters)), lambda zynq: _install_dma(zynq, make_fifo())
    )


def _install_dma(zynq, fabric):
    dma = FakeDma(zynq)
    zynq.blocks, zynq.fabric = {DMA_ADDRESS: dma}, fabric
    zynq.sender, zynq.receiver = dma.channels.values()


@contextmanager
def stalled(channel):
    channel.stalled = True
    yield
    channel.stalled = False
