"""The other ends of the core's ports: a processor that makes one access at a time, and a memory's controller."""

from amaranth import ClockSignal, Instance, Module, Mux, ResetSignal, Signal
from amaranth.lib.wiring import Component, In, Out, Signature

from pdedge_gateware.design.axi import (
    LINE_WORDS,
    WORD_BITS,
    WORD_BYTES,
    flat_ports,
    withdraw_when_taken,
)
from pdedge_gateware.design.core import CORE_PORTS
from pdedge_gateware.simulation.apart import HALF_PORTS

CORE_MODULE = "pdedge_core"
MEMORY_LATENCY = 15  # cycles of the bus: 300 ns
ACCESS_CYCLES = 12  # that the processor takes for a word
DECODE_ERROR = 3


class Harness(Component):
    """It knows the core only by its ports, so a routed netlist can take the core's place.

    An access begins when `asked` differs from `answered`. The memory's words are kept outside, by the C++ glue.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                **{name: In(1) for name in ("asked", "writes", "memory_paused", "read_refused", "write_refused")},
                **{name: In(32) for name in ("address", "value")},
                **{name: Out(32) for name in ("reading", "signs", "read_address", "write_address")},
                "answered": Out(1),
                "word_read": In(WORD_BITS),
                "word_written": Out(WORD_BITS),
                "store": Out(1),
                "pads_in": In(16),
                "pads_out": Out(16),
                **HALF_PORTS,
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        core = Signature(CORE_PORTS).create()
        flows = [member.flow for _, member, _ in core.signature.flatten(core)]
        ports = [
            ("o" if flow == Out else "i", *port) for flow, port in zip(flows, flat_ports(core).items(), strict=True)
        ]
        ports += [
            ("o" if member.flow == Out else "i", name, getattr(self, name)) for name, member in HALF_PORTS.items()
        ]
        clocks = {"i_clk": ClockSignal(), "i_rst": ResetSignal()}
        clocks |= {f"i_{domain}_clk": ClockSignal(domain) for domain in ("tick", "network")}
        m.submodules.core = Instance(CORE_MODULE, *ports, **clocks)

        adc_ck = Signal()  # the output cell, as far as its rising edges go
        m.d.tick += adc_ck.eq(core.adc_ck[0])
        m.d.comb += self.pads_out.eq(core.dac_data | core.dac_ck << 8 | adc_ck << 9)  # as they were before the tick
        m.d.comb += [core.adc_data.eq(self.pads_in), core.mains_sync.eq(self.pads_in[8])]
        m.d.sync += self.signs.eq(core.signs)
        self._processor(m, core.gp)
        self._memory(m, core.hp)
        return m

    def _processor(self, m: Module, port: Component) -> None:
        withdraw_when_taken(m, port.aw, port.w, port.ar)
        m.d.comb += [port.aw.addr.eq(self.address), port.ar.addr.eq(self.address), port.w.data.eq(self.value)]
        m.d.comb += [port.w.strb.eq(0b1111), port.w.last.eq(1), port.b.ready.eq(1), port.r.ready.eq(1)]
        begun = Signal()
        with m.If(begun != self.asked):
            m.d.sync += [port.aw.valid.eq(self.writes), port.w.valid.eq(self.writes), port.ar.valid.eq(~self.writes)]
            m.d.sync += begun.eq(self.asked)
        with m.If(port.b.valid | port.r.valid):
            m.d.sync += [self.answered.eq(begun), self.reading.eq(port.r.data)]

    def _memory(self, m: Module, port: Component) -> None:
        withdraw_when_taken(m, port.b)
        reads_left = Signal(range(LINE_WORDS + 1))
        read_wait = Signal(range(MEMORY_LATENCY + 1))
        m.d.comb += [
            port.ar.ready.eq((reads_left == 0) & ~self.memory_paused),
            port.r.valid.eq((reads_left != 0) & (read_wait == 0)),
            port.r.data.eq(self.word_read),
            port.r.resp.eq(Mux(self.read_refused, DECODE_ERROR, 0)),
        ]
        with m.If(port.ar.valid & port.ar.ready):
            m.d.sync += [self.read_address.eq(port.ar.addr), reads_left.eq(port.ar.len + 1)]
            m.d.sync += read_wait.eq(MEMORY_LATENCY)
        with m.Elif(read_wait != 0):
            m.d.sync += read_wait.eq(read_wait - 1)
        with m.Elif(port.r.valid & port.r.ready):
            m.d.sync += [self.read_address.eq(self.read_address + WORD_BYTES), reads_left.eq(reads_left - 1)]

        write_wait = Signal(range(MEMORY_LATENCY + 1))
        m.d.comb += [port.aw.ready.eq(~port.w.ready & (write_wait == 0) & ~self.memory_paused)]
        m.d.sync += self.store.eq(port.w.valid & port.w.ready)
        with m.If(port.aw.valid & port.aw.ready):
            m.d.sync += [self.write_address.eq(port.aw.addr - WORD_BYTES), port.w.ready.eq(1)]
        with m.Elif(port.w.valid & port.w.ready):
            m.d.sync += [self.write_address.eq(self.write_address + WORD_BYTES), self.word_written.eq(port.w.data)]
            with m.If(port.w.last):
                m.d.sync += [port.w.ready.eq(0), write_wait.eq(MEMORY_LATENCY)]
        with m.Elif(write_wait != 0):
            m.d.sync += [write_wait.eq(write_wait - 1), port.b.valid.eq(write_wait == 1)]
            m.d.sync += port.b.resp.eq(Mux(self.write_refused, DECODE_ERROR, 0))
