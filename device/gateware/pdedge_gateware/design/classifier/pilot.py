"""The measures of one pilot, as `pdedge_device.framing.finder` takes them."""

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import data
from amaranth.lib.wiring import Component, In, Out

from pdedge_device.framing.slot import FULL_SCALE, PILOT, Lengths
from pdedge_gateware.design.classifier.parts import CODE, Divider

LENGTHS = Lengths()
SUM = range(FULL_SCALE * LENGTHS.window + 1)
LATENESS_FRACTION = 7

# The windows are whole after 92 samples. From the next one, the pilot's end is a whole number of bus cycles away.
STEPPED = LENGTHS.windows[1].stop + 1

MEASURES = data.StructLayout(
    {
        "low": SUM,  # over the window of the first step
        "high": SUM,
        "lateness": signed(32),  # of the edge between them, in samples, rounded down
        "middles": data.ArrayLayout(8, len(PILOT)),
        "clipped": range(LENGTHS.pilot + 1),
    }
)


class Pilot(Component):
    """The sample after `begin` is its first. `stepped` and `ended` follow the samples that they are named for."""

    def __init__(self) -> None:
        super().__init__(
            {
                "sample": In(CODE),
                "begin": In(1),
                "abandon": In(1),
                "measures": Out(MEASURES),
                "count": Out(range(LENGTHS.pilot + 1), init=LENGTHS.pilot),
                "stepped": Out(1),
                "ended": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        measures, count, code = self.measures, self.count, self.sample.code
        across = Signal(SUM)
        sums = (measures.low, measures.high, across)

        m.d.sync += [self.stepped.eq(0), self.ended.eq(0)]
        with m.If(self.abandon):
            m.d.sync += count.eq(LENGTHS.pilot)
        with m.Elif(self.begin):
            m.d.sync += [each.eq(0) for each in (count, measures.clipped, *sums)]
        with m.Elif(self.sample.valid & (count != LENGTHS.pilot)):
            m.d.sync += [count.eq(count + 1), self.stepped.eq(count == STEPPED - 1)]
            m.d.sync += self.ended.eq(count == LENGTHS.pilot - 1)
            m.d.sync += measures.clipped.eq(measures.clipped + code.matches(0, FULL_SCALE))
            for total, window in zip(sums, LENGTHS.windows, strict=True):
                with m.If((count >= window.start) & (count < window.stop)):
                    m.d.sync += total.eq(total + code)
            for step in range(len(PILOT)):
                with m.If(count == step * LENGTHS.step + LENGTHS.middle):
                    m.d.sync += measures.middles[step].eq(code)

        # lateness = window × (1/2 − (across − low) / (high − low)). Two spans more keep the dividend positive; an edge
        # that is earlier still makes it wrap round, and so comes out far too late.
        span = abs(measures.high - measures.low)
        risen = Mux(measures.high > measures.low, across - measures.low, measures.low - across)
        scale = LENGTHS.window << LATENESS_FRACTION
        m.submodules.divider = divider = Divider(dividend=28, divisor=len(across))
        m.d.sync += [divider.dividend.eq((2 * span - risen) * scale), divider.divisor.eq(span)]
        m.d.sync += [divider.start.eq(self.stepped), measures.lateness.eq(divider.quotient - 3 * scale // 2)]
        return m
