"""The core among the chip's own primitives: the processor, three clock buffers and one output cell."""

from amaranth import ClockDomain, ClockSignal, Instance, Module, Signal
from amaranth.lib.wiring import Component, In, Out

from pdedge_gateware.design.classifier import Classifier
from pdedge_gateware.design.core import Core
from pdedge_gateware.design.crossing import synchronised

PROCESSOR_PORTS = {"gp": "MAXIGP0", "hp": "SAXIHP0"}


class Top(Component):
    """All clocks come straight from the processor's PLLs, so the fabric needs no MMCM."""

    def __init__(self, identity: int) -> None:
        super().__init__(
            {"dac_ck": Out(1), "dac_data": Out(8), "adc_ck": Out(1), "adc_data": In(8), "mains_sync": In(1)}
        )
        self._identity = identity

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = Core(self._identity, Classifier())
        clocks = Signal(4)
        released = Signal(4)
        bus_clock = Signal()
        tick_clock = Signal()
        network_clock = Signal()
        m.submodules.bus_buffer = Instance("BUFG", i_I=clocks[0], o_O=bus_clock)
        m.submodules.tick_buffer = Instance("BUFG", i_I=clocks[1], o_O=tick_clock)
        m.submodules.network_buffer = Instance("BUFG", i_I=clocks[2], o_O=network_clock)

        # The kernel holds FCLKRESETN low until a download has ended. The pins' logic and the network need no reset:
        # from any state, their counts come round and their registers are renewed.
        m.domains.sync = bus = ClockDomain()
        m.domains.tick = tick = ClockDomain(reset_less=True)
        m.domains.network = network = ClockDomain(reset_less=True)
        m.d.comb += [bus.clk.eq(bus_clock), tick.clk.eq(tick_clock), network.clk.eq(network_clock)]
        in_reset = Signal(init=1, reset_less=True)
        m.d.sync += in_reset.eq(~synchronised(m, released[0], "sync", "released_seen"))
        m.d.comb += bus.rst.eq(in_reset)

        gpio = Signal(64)
        m.d.comb += [gpio.eq(core.signs), core.adc_data.eq(self.adc_data), core.mains_sync.eq(self.mains_sync)]
        m.d.comb += [self.dac_ck.eq(core.dac_ck), self.dac_data.eq(core.dac_data)]
        m.submodules.processor = Instance(
            "PS7",
            ("a", "keep", 1),
            ("o", "FCLKCLK", clocks),
            ("o", "FCLKRESETN", released),
            ("i", "EMIOGPIOI", gpio),
            ("i", "IRQF2P", Signal(20)),
            *(("i", f"{port}ACLK", ClockSignal()) for port in PROCESSOR_PORTS.values()),
            *_bus_connections(core),
        )
        m.submodules.adc_clock = Instance(
            "ODDR",
            p_DDR_CLK_EDGE="SAME_EDGE",
            i_C=tick_clock,
            i_CE=1,
            i_R=0,
            i_S=0,
            i_D1=core.adc_ck[0],
            i_D2=core.adc_ck[1],
            o_Q=self.adc_ck,
        )
        return m


def _bus_connections(core: Core) -> list[tuple[str, str, Signal]]:
    return [
        ("i" if member.flow == Out else "o", PROCESSOR_PORTS[port] + "".join(names).upper(), signal)
        for (port, *names), member, signal in core.signature.flatten(core)
        if port in PROCESSOR_PORTS
    ]
