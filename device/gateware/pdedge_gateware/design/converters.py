"""The converters as the bus clock sees them: a strobe for each sample, with the code that was converted."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib.wiring import Component, In, Out

from pdedge_device.drivers.registers import LONGEST_DELAY
from pdedge_gateware.design.crossing import sampled, synchronised
from pdedge_gateware.design.pins import PADS, PIN_SETTINGS, SAMPLE, ConverterPins


class Converters(Component):
    """In a run, `played` may change only just after `strobe`. `heard` is live from the echo of the first live sample.

    With 15 ns for each crossing and a cycle for a flip-flop to settle, a new `played` has arrived 137 ns after an
    exchange, and the next exchange is at 167 ns.
    """

    def __init__(self) -> None:
        samples = {"strobe": Out(1), "played": In(SAMPLE), "heard": Out(SAMPLE)}
        super().__init__({"settings": In(PIN_SETTINGS), "delay": In(range(LONGEST_DELAY + 1)), **samples, **PADS})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.pins = pins = ConverterPins()
        m.d.comb += [pins.settings.eq(self.settings), pins.played.eq(self.played), pins.adc_data.eq(self.adc_data)]
        m.d.comb += [self.dac_ck.eq(pins.dac_ck), self.dac_data.eq(pins.dac_data), self.adc_ck.eq(pins.adc_ck)]

        converted = SAMPLE(sampled(m, pins.converted, "sync", "converted"))
        exchanged = synchronised(m, pins.exchanged, "sync", "exchanged")
        seen = Signal()
        m.d.sync += [seen.eq(exchanged), self.strobe.eq(seen != exchanged)]

        # The pins are read before the ADC's clock edge has any effect, which adds a sample to its pipeline.
        earlier = Signal(LONGEST_DELAY + 1)
        live = Mux(self.settings.loopback, converted.live, earlier.bit_select(self.delay, 1))
        with m.If(seen != exchanged):
            m.d.sync += earlier.eq(Cat(converted.live, earlier))
            m.d.sync += [self.heard.code.eq(converted.code), self.heard.live.eq(live)]
        return m
