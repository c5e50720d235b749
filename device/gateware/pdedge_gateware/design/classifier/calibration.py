"""From a frame's pilots and header to the line that turns its codes into grey levels."""

from amaranth import Module, Mux, signed
from amaranth.lib import data
from amaranth.lib.wiring import Component, In, Out

from pdedge_device.fabric.interface import CODE_FRACTION, LEVEL_FRACTION, PILOT_FRACTION
from pdedge_device.features import SIDE
from pdedge_device.framing.slot import HIGH, LOW, NOTICEABLE_DROOP
from pdedge_gateware.design.classifier.header import CONTENT, SCALE_FRACTION, ZERO_FRACTION
from pdedge_gateware.design.classifier.parts import KEPT, Divider, delayed
from pdedge_gateware.design.classifier.pilot import MEASURES

PEDESTAL_FRACTION = 30
GAIN_BITS = 17  # a DSP's narrow input, less the sign: a gain below 4

# level = gain × (code − pedestal − slope × row) + base. The stretch takes the base off again, so it is left out there.
LINE = data.StructLayout({"gain": signed(GAIN_BITS + 1), "pedestal": signed(40), "slope": signed(36)})


class Calibration(Component):
    """`start` comes when the trailer's first two steps are measured, and `done` a fixed time later."""

    def __init__(self) -> None:
        super().__init__(
            {
                "leader": In(MEASURES),
                "trailer": In(MEASURES),
                "header": In(CONTENT),
                "start": In(1),
                "line": Out(LINE),
                "base": Out(signed(32)),
                "fits": Out(1),
                "done": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        leader, trailer, header = self.leader, self.trailer, self.header
        low = delayed(m.d.sync, leader.low + trailer.low)
        span = delayed(m.d.sync, leader.high + trailer.high - low)
        droop = delayed(m.d.sync, trailer.low + trailer.high - leader.low - leader.high)

        m.submodules.divider = divider = Divider(dividend=30, divisor=14)
        full_range = header.scale * (HIGH - LOW) >> SCALE_FRACTION - CODE_FRACTION - PILOT_FRACTION
        m.d.sync += [divider.dividend.eq(full_range), divider.divisor.eq(abs(span)), divider.start.eq(self.start)]
        gain = divider.quotient[:GAIN_BITS]
        in_levels = delayed(m.d.sync, delayed(m.d.sync, abs(droop)) * gain)
        noticeable = in_levels > int(NOTICEABLE_DROOP * 2 ** (CODE_FRACTION + PILOT_FRACTION))
        removed = delayed(m.d.sync, Mux(noticeable, droop, 0), attrs=KEPT)
        ready = delayed(m.d.sync, divider.done, 2)

        to_pedestal = PEDESTAL_FRACTION - PILOT_FRACTION
        with m.If(ready):
            m.d.sync += [
                self.line.gain.eq(Mux(span < 0, -gain, gain)),
                self.line.pedestal.eq(2 * low - removed << to_pedestal - 1),
                self.line.slope.eq(removed * round(2**to_pedestal / (SIDE - 1))),
                self.fits.eq(divider.quotient[GAIN_BITS:] == 0),
            ]
        m.d.sync += self.done.eq(ready)
        at_low = header.scale * LOW >> SCALE_FRACTION - LEVEL_FRACTION
        m.d.sync += self.base.eq(at_low + (header.zero << LEVEL_FRACTION - ZERO_FRACTION))
        return m
