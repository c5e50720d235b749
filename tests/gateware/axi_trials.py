"""Runs inside Icarus Verilog, for test_axi.py: both ports of the core against cocotbext-axi's models."""

import logging
import random
import struct

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge, Timer
from cocotbext.axi import AxiBus, AxiMaster, AxiResp, AxiSlave

from pdedge_device.drivers.registers import ARMING_KEY, BASE_ADDRESS, LINE_BYTES, Control, Fault, Register, Sign

IDENTITY = 0xC0DE1234
# Each ring lies across a boundary of 4 KiB.
PLAY, CAPTURE = range(0x1000_0F80, 0x1000_0F80 + 5 * LINE_BYTES), range(0x1FFF_EF00, 0x1FFF_EF00 + 6 * LINE_BYTES)
LENGTH, PACKET = 2 * LINE_BYTES, 3 * LINE_BYTES
DEADLINE = {"timeout_time": 400, "timeout_unit": "us"}


class Memory:
    """Only the two rings exist. The model answers an exception with SLVERR."""

    def __init__(self):
        self.play, self.capture = random.randbytes(len(PLAY)), bytearray(len(CAPTURE))
        self.strays, self.refused, self.accesses = [], None, 0

    def _offset(self, ring, address, size):
        self.accesses += 1
        if address not in ring or address + size - 1 not in ring:
            self.strays.append(address)
        if address in (self.refused, *self.strays):
            raise ValueError(address)
        return address - ring.start

    async def read(self, address, size):
        return self.play[self._offset(PLAY, address, size) :][:size]

    async def write(self, address, data):
        start = self._offset(CAPTURE, address, len(data))
        self.capture[start : start + len(data)] = data


class Bench:
    def __init__(self, dut):
        self.dut, self.memory = dut, Memory()
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        self.cpu = AxiMaster(AxiBus.from_prefix(dut, "gp"), dut.clk, dut.rst, max_burst_len=16)
        self.port = AxiSlave(AxiBus.from_prefix(dut, "hp"), dut.clk, dut.rst, target=self.memory)
        for model in (self.cpu, self.port):
            write, read = model.write_if, model.read_if
            for channel in (write.aw_channel, write.w_channel, write.b_channel, read.ar_channel, read.r_channel):
                channel.set_pause_generator(_pauses(random.uniform(0.2, 0.7)))

    async def reset(self):
        dut = self.dut
        dut.rst.value, dut.adc_data.value, dut.mains_sync.value = 1, 0, 0
        # The two clocks drift through every relation, which on a board is unknown.
        Clock(dut.clk, 20_000, "ps").start()
        Clock(dut.tick_clk, 6_674, "ps").start()
        await ClockCycles(dut.clk, 4)
        dut.rst.value = 0
        cocotb.start_soon(self._watch_offers())
        return self

    async def _watch_offers(self):
        """cocotbext-axi does not check that an offer stands until it is taken. The proof does, for the addresses."""
        channels = {"gp_b": ("id",), "gp_r": ("id", "data", "last"), "hp_w": ("data", "last")}
        wires = [
            [getattr(self.dut, name + field) for field in ("ready", "valid", *rest)] for name, rest in channels.items()
        ]
        standing = [None] * len(wires)
        while True:
            await RisingEdge(self.dut.clk)
            for index, (ready, *offer) in enumerate(wires):
                now = [wire.value for wire in offer] if offer[0].value else []
                assert standing[index] in (None, now)
                standing[index] = now if now and not ready.value else None

    async def get(self, register):
        return await self.cpu.read_dword(BASE_ADDRESS + register)

    async def set(self, register, value):
        await self.cpu.write_dword(BASE_ADDRESS + register, value)

    async def arm(self, control, slots=0, limit=2):
        rings = [edge // LINE_BYTES for ring in (PLAY, CAPTURE) for edge in (ring.start, ring.stop)]
        await self.cpu.write_dwords(BASE_ADDRESS + Register.PLAY_FIRST, rings)
        await self.cpu.write_dwords(BASE_ADDRESS + Register.CONTROL, [control, LENGTH // LINE_BYTES, slots])
        await self.set(Register.LIMIT, limit)
        await self.set(Register.ARM, ARMING_KEY)

    async def until(self, register, least):
        while (value := await self.get(register)) < least:
            await Timer(2, "us")
        return value

    async def disarm(self):
        await self.set(Register.ARM, 0)
        await ClockCycles(self.dut.clk, 2)
        while int(self.dut.signs.value) & Sign.ACTIVE:
            await RisingEdge(self.dut.clk)
        accesses = self.memory.accesses
        await Timer(15, "us")
        assert self.memory.accesses == accesses and not self.memory.strays

    def check_packet(self, number):
        packet = self.memory.capture[number % 2 * PACKET :][:PACKET]
        inverted, slot = struct.unpack_from("<2I", packet, LENGTH)
        assert inverted == ~number % 2**32
        assert packet[:LENGTH] == (self.memory.play * 2)[slot * LENGTH % len(PLAY) :][:LENGTH]
        return slot


def _pauses(share):
    while True:
        yield random.random() < share


@cocotb.test(**DEADLINE)
async def every_address_answers_whatever_the_burst(dut):
    bench = await Bench(dut).reset()
    await bench.set(Register.SLOTS, 0x1234_5678)
    elsewhere = [random.randrange(BASE_ADDRESS + 0x80, 0x7FFF_FF00) for _ in range(16)]
    elsewhere += [BASE_ADDRESS + Register.SLOTS + (1 << bit) for bit in range(7, 30, 2)]
    reads = [cocotb.start_soon(bench.cpu.read(address, random.randint(1, 64))) for address in elsewhere]
    writes = [cocotb.start_soon(bench.cpu.write(address, b"\xff" * random.randint(4, 64))) for address in elsewhere]
    for task in reads:
        reply = await task
        assert reply.resp == AxiResp.OKAY and not any(reply.data)
    assert {(await task).resp for task in writes} == {AxiResp.OKAY}
    await bench.cpu.write(BASE_ADDRESS + Register.SLOTS, b"\0")  # not a whole word
    await bench.set(Register.IDENTITY, 0)
    assert await bench.cpu.read_dwords(BASE_ADDRESS + Register.LENGTH, 2) == [0, 0x1234_5678]
    assert await bench.get(Register.IDENTITY) == IDENTITY
    assert not bench.memory.accesses


@cocotb.test(**DEADLINE)
async def packets_go_round_both_rings(dut):
    bench = await Bench(dut).reset()
    await bench.arm(Control.PLAY | Control.LOOPBACK, slots=5)
    await bench.set(Register.CAPTURE_END, 2**26 - 1)  # too late
    for number in range(5):
        await bench.until(Register.LINES, 3 * (number + 1))
        assert bench.check_packet(number) == number
        await bench.set(Register.LIMIT, number + 3)
    assert (await bench.get(Register.FAULTS), await bench.get(Register.LOST)) == (0, 0)
    await bench.disarm()


@cocotb.test(**DEADLINE)
async def a_refused_write_is_not_counted_and_ends_the_run(dut):
    bench = await Bench(dut).reset()
    bench.memory.refused = CAPTURE.start + LINE_BYTES + 8 * random.randrange(8)
    await bench.arm(0)
    assert await bench.until(Register.FAULTS, 1) == Fault.WRITE_ERROR
    await Timer(25, "us")
    assert await bench.get(Register.LINES) == 1
    await bench.disarm()
    assert await bench.get(Register.FAULTS) == 0


@cocotb.test(**DEADLINE)
async def a_refused_read_is_never_played(dut):
    bench = await Bench(dut).reset()
    bench.memory.refused = random.choice(PLAY[::8])
    await bench.arm(Control.PLAY | Control.LOOPBACK)
    assert await bench.until(Register.FAULTS, 1) == Fault.READ_ERROR
    await Timer(25, "us")
    assert await bench.get(Register.LINES) == 0
    await bench.disarm()


@cocotb.test(**DEADLINE)
async def a_burst_is_finished_when_the_dma_is_disarmed_in_its_middle(dut):
    bench = await Bench(dut).reset()
    for control, channel in ((Control.PLAY, bench.port.read_if.r_channel), (0, bench.port.write_if.w_channel)):
        channel.clear_pause_generator()
        channel.pause = True
        await bench.arm(control)
        await Timer(25, "us")
        await bench.set(Register.ARM, 0)
        await bench.set(Register.ARM, ARMING_KEY)
        assert await bench.get(Register.ARM) == 0 and int(dut.signs.value) & Sign.ACTIVE
        channel.pause = False
        await bench.disarm()
    assert bench.memory.accesses == 2 * LINE_BYTES // 8


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def a_starved_dac_spoils_no_packet(dut):
    bench = await Bench(dut).reset()
    await bench.arm(Control.PLAY | Control.LOOPBACK, limit=1000)
    await bench.until(Register.SAMPLES, 1)
    channel = bench.port.read_if.r_channel
    channel.clear_pause_generator()
    channel.pause = True
    assert await bench.until(Register.FAULTS, 1) == Fault.UNDERRUN
    channel.pause = False
    await Timer(50, "us")
    last = await bench.get(Register.LINES) // 3 - 1
    assert last > 28 and bench.check_packet(last) == last
    await bench.disarm()
