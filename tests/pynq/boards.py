"""Fake boards with an overlay's worth of blocks."""

from contextlib import contextmanager

import pynq.pl_server.global_state

from pdedge_device.converter.profile import Profile
from pdedge_device.drivers import overlay, registers
from tests.pynq.fake_zynq import FakeDma, FakeZynq, block, dma_block, metadata

DMA_ADDRESS, CORE_ADDRESS = 0x4040_0000, 0x43C0_0000
AN108 = Profile(name="an108", driver="axi-dma")
LOOPBACK = Profile(name="dma-loopback", driver="dma-loopback", digital=True)


def put_beneath_pynq(zynq, folder, monkeypatch):
    monkeypatch.setenv("PDEDGE_LOCKS", str(folder))
    monkeypatch.setattr(overlay, "IN_USE", folder / "in-use.json")
    monkeypatch.setattr(pynq.pl_server.global_state, "STATE_DIR", str(folder))
    monkeypatch.setattr(pynq.ps, "CPU_ARCH", "armv7l")
    monkeypatch.setattr(pynq.Device, "_active_device", zynq, raising=False)
    monkeypatch.setattr(pynq.Clocks, "_real_instance", pynq.ps._ClocksZynq(), raising=False)


def gateware_board(make_core, **dma_parameters):
    def install(zynq):
        _install_dma(zynq, make_core(zynq))
        zynq.blocks[CORE_ADDRESS] = zynq.fabric
        if not 62.5 <= zynq.fclk0_mhz <= 125:  # the MMCM cannot lock, and the bus has no clock
            zynq.blocks.clear()

    core = block(registers.CORE, "xilinx.com:module_ref:pdedge_core:1.0", CORE_ADDRESS)
    return FakeZynq(lambda: metadata({**dma_block(DMA_ADDRESS, **dma_parameters), **core}), install)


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
