"""A Zynq at the level of its registers and memory, beneath the real pynq library. The DMA follows Xilinx PG021."""

import weakref
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pynq
from pynq.buffer import PynqBuffer
from pynq.metadata.runtime_metadata_parser import RuntimeMetadataParser
from pynq.pl_server.embedded_device import DEFAULT_XCLBIN, parse_bit_header
from pynq.pl_server.xclbin_parser import XclBin
from pynqmetadata.frontends import Metadata

from pdedge_device.system.clock import VirtualClock
from tests.device.drivers.model_chip import GPIO, SLCR, ChipHangs, Emio, Slcr

BY_HANDLE = pynq.__version__.startswith("3.0")
PYXRT = SimpleNamespace(xclBOSyncDirection=SimpleNamespace(XCL_BO_SYNC_BO_FROM_DEVICE="invalidate"))
HALTED, IDLE, INTERNAL_ERROR, SLAVE_ERROR = 1, 2, 0x10, 0x20


class Words(dict):
    def read(self, offset):
        return self.get(offset, 0)

    write = dict.__setitem__


class BufferObject:
    """pyxrt's `bo`, which pynq 3.1 always syncs whole."""

    def __init__(self, zynq, address):
        self._zynq, self._address = zynq, address

    def sync(self, direction, size=None, offset=0):
        self._zynq.sync(self._address, direction, size, offset)


class FakeChannel:
    def __init__(self):
        self.stalled = False  # moves no data
        self.wedged = False  # does not come out of a reset
        self.reset()

    def reset(self):
        self.control, self.status, self.address, self.length = 0, HALTED, 0, 0
        self.done = None  # bytes, while a transfer is under way

    @property
    def moving(self):
        return self.done is not None and not self.stalled and not self.status & HALTED

    def fail(self, error):
        self.status, self.control = self.status | error | HALTED, 0

    def finish(self):
        self.length, self.done, self.status = self.done, None, self.status | IDLE


class FakeDma:
    def __init__(self, zynq, sends=True, receives=True):
        self.zynq = zynq
        self.channels = {offset: FakeChannel() for offset, has in ((0, sends), (0x30, receives)) if has}

    def read(self, offset):
        channel, register = self.channels[offset // 0x30 * 0x30], offset % 0x30
        return {0x00: channel.control, 0x04: channel.status, 0x28: channel.length}[register]

    def write(self, offset, value):
        channel, register = self.channels[offset // 0x30 * 0x30], offset % 0x30
        if register == 0x00 and value & 4:
            if channel.wedged:
                channel.control = 4
            else:
                channel.reset()
        elif register == 0x00 and not channel.status & 0x70:
            channel.control = value
            channel.status = channel.status & ~HALTED | (not value & 1)
        elif register == 0x18:
            channel.address = value
        elif register == 0x28 and not channel.status & HALTED:
            assert channel.done is None, "a transfer was started over another"
            channel.length, channel.done, channel.status = value, 0, channel.status & ~IDLE
            self.zynq.events.append("arm" if offset >= 0x30 else "send")


class FakeZynq(pynq.Device):
    """`install(zynq)` gives it the blocks of an overlay at each download. Every register access takes a little time."""

    arch = "armv7l"
    access_time = 5e-6

    def __init__(self, metadata, install):
        super().__init__("fake")
        self.capabilities = {"REGISTER_RW": True}
        self.clock = VirtualClock()
        self.metadata, self._install = metadata, install
        self.slcr = Slcr()
        self.blocks, self.fabric, self.sender, self.receiver = {}, None, None, None
        self.events = []
        self.synced = []  # ("flush" or "invalidate", bytes)
        self.allocations = weakref.WeakValueDictionary()  # address: what the CPU sees, through its cache
        self.memory = {}  # address: what the DMA sees
        self._free_address = 0x1000_0000

    def get_bitfile_metadata(self, bitfile_name, partial=False):
        hwh = Path(bitfile_name).with_suffix(".hwh")
        return RuntimeMetadataParser(Metadata(input=hwh)) if hwh.stat().st_size else self.metadata()

    def download(self, bitstream, parser=None):
        busy = [channel for channel in (self.sender, self.receiver) if channel and channel.done is not None]
        busy = busy or getattr(self.fabric, "active", False)
        self.events.append("download over a busy DMA" if busy else "download")
        self._install(self)
        if parser is None:  # as pynq's EmbeddedDevice does
            parser = XclBin(xclbin_data=DEFAULT_XCLBIN)
            parse_bit_header(Path(bitstream.bitfile_name).read_bytes())
        self.post_download(bitstream, parser)

    def read_registers(self, address, length):
        block, offset = self._reach(address)
        return block.read(offset).to_bytes(length, "little")

    def write_registers(self, address, data):
        block, offset = self._reach(address)
        for index, word in enumerate(np.frombuffer(data, "<u4").tolist()):
            block.write(offset + 4 * index, word)

    def allocate(self, shape, dtype, cacheable=False):
        assert cacheable, "an uncached buffer is several times slower"
        cache = np.zeros(shape, dtype).view(np.uint8)
        assert cache.size >= 4096, "pynq 3.1.0 puts small buffers out of the DMA's reach"
        address, self._free_address = self._free_address, self._free_address + -(-cache.size // 4096) * 4096
        self.allocations[address], self.memory[address] = cache, np.full_like(cache, 0xEE)
        weakref.finalize(cache, self.memory.pop, address)
        bo = address if BY_HANDLE else BufferObject(self, address)
        return PynqBuffer(shape, dtype, buffer=cache, device=self, device_address=address, bo=bo)

    def flush(self, bo, offset, pointer, size):
        self.sync(bo, "flush", size, offset) if BY_HANDLE else bo.sync("flush")

    def invalidate(self, bo, offset, pointer, size):
        self.sync(bo, "invalidate", size, offset) if BY_HANDLE else bo.sync("invalidate")

    def sync(self, address, direction, size, offset):
        cache, memory = (side[address][offset:][:size] for side in (self.allocations, self.memory))
        target, source = (memory, cache) if direction == "flush" else (cache, memory)
        target[:] = source
        self.synced.append((direction, len(cache)))

    def _reach(self, address):
        self.clock.sleep_until(self.clock.now() + self.access_time)
        if self.fabric:
            self.fabric.run(self.clock.now(), self._move)
        base, offset = address & ~0xFFFF, address & 0xFFFF
        blocks = {**self.blocks, SLCR: self.slcr, GPIO: Emio(self)}
        if base not in blocks:
            raise ChipHangs(f"nothing answers at {address:#x}")
        return blocks[base], offset

    def _move(self):
        while self._send() | self._receive():
            pass

    def _send(self):
        sender = self.sender
        if not sender.moving:
            return False
        count = self.fabric.accept(self.memory[sender.address][sender.done : sender.length])
        sender.done += count
        if sender.done == sender.length:
            sender.finish()
        return count > 0

    def _receive(self):
        receiver = self.receiver
        if not receiver.moving:
            return False
        data, last = self.fabric.emit(receiver.length - receiver.done)
        written = slice(receiver.done, receiver.done + len(data))
        self.memory[receiver.address][written] = np.frombuffer(data, np.uint8)
        self.allocations[receiver.address][written] = 0xEE  # undefined until the cache is invalidated
        receiver.done += len(data)
        if last:
            receiver.finish()
        elif receiver.done == receiver.length:
            receiver.fail(INTERNAL_ERROR)
        return len(data) > 0


def metadata(ip_dict=None, **dictionaries):
    """What pynq parses from a .hwh. Without the board's preset, Vivado's dividers give 31.25 MHz on a real board."""
    empty = {
        name: {} for name in ("gpio_dict", "interrupt_pins", "interrupt_controllers", "hierarchy_dict", "mem_dict")
    }
    clocks = {0: {"enable": 1, "divisor0": 8, "divisor1": 4}}
    return SimpleNamespace(**{**empty, **dictionaries}, ip_dict=ip_dict or {}, clock_dict=clocks, systemgraph=None)


def block(name, kind, address, **parameters):
    description = {"type": kind, "fullpath": name, "phys_addr": address, "addr_range": 0x10000, "interrupts": {}}
    return {name: {**description, "parameters": {key: str(value) for key, value in parameters.items()}}}


def dma_block(address, **changes):
    parameters = {
        "c_include_mm2s": 1,
        "c_include_s2mm": 1,
        "c_include_sg": 0,
        "c_micro_dma": 0,
        "c_sg_length_width": 26,
    }
    widths = {"c_m_axi_mm2s_data_width": 32, "c_m_axi_s2mm_data_width": 32}
    return block("dma", "xilinx.com:ip:axi_dma:7.1", address, **{**parameters, **widths, **changes})
