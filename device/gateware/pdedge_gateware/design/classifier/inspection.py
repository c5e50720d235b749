"""Whether a frame's pilots are sound. It accepts none that `pdedge_device.framing.finder` calls damaged."""

from amaranth import Array, Const, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import Component, In, Out

from pdedge_device.fabric.interface import PILOT_FRACTION, Setting
from pdedge_device.framing.slot import HIGH, LOW, PILOT
from pdedge_gateware.design.classifier.parts import delayed
from pdedge_gateware.design.classifier.pilot import LATENESS_FRACTION, LENGTHS, MEASURES

LIMITS = data.ArrayLayout(32, Setting.GUARDS)
STEPS = 2 * len(PILOT)
LAST_MIDDLE = LENGTHS.pilot - LENGTHS.step + LENGTHS.middle


class Inspection(Component):
    """`sound` holds in the cycle after the trailer has ended. `count` is of the trailer's samples."""

    def __init__(self) -> None:
        super().__init__(
            {
                "limits": In(LIMITS),
                "leader": In(MEASURES),
                "trailer": In(MEASURES),
                "count": In(range(LENGTHS.pilot + 1)),
                "odd": In(1),
                "sound": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        leader, trailer, limits = self.leader, self.trailer, self.limits
        low, high = delayed(m.d.sync, leader.low + trailer.low), delayed(m.d.sync, leader.high + trailer.high)
        first_span, last_span = (delayed(m.d.sync, each.high - each.low) for each in (leader, trailer))

        one = 1 << LATENESS_FRACTION  # each lateness is rounded down, so these limits leave out their last step
        in_place = (
            ((first_span < 0) == (last_span < 0))
            & (2 * abs(last_span) >= abs(first_span))
            & (abs(trailer.lateness - leader.lateness) < one // 2)
            & (abs(leader.lateness) < LENGTHS.window * one)
        )
        as_calibrated = self._within(Mux(self.odd, high, low), Setting.LOW_FROM, Setting.LOW_TO)
        as_calibrated &= self._within(Mux(self.odd, low, high), Setting.HIGH_FROM, Setting.HIGH_TO)
        unclipped = leader.clipped + trailer.clipped <= limits[Setting.MOST_CLIPPED][:16]
        m.d.sync += self.sound.eq(unclipped & delayed(m.d.sync, in_place & as_calibrated) & self._on_line(m, low, high))
        return m

    def _within(self, level: Value, least: Setting, most: Setting) -> Value:
        return (level >= self.limits[least][:16]) & (level <= self.limits[most][:16])

    def _on_line(self, m: Module, low: Value, high: Value) -> Value:
        """After the last step's middle, each sample gives the time to check one step."""
        step = delayed(m.d.sync, self.count - (LAST_MIDDLE + 1))
        middle = Array([*self.leader.middles, *self.trailer.middles])[step[:4]]
        height = Array(Const(code - LOW, 8) for code in 2 * PILOT)[step[:4]]
        above = delayed(m.d.sync, (middle << PILOT_FRACTION) - low) * (HIGH - LOW)
        expected = delayed(m.d.sync, high - low) * delayed(m.d.sync, Value.cast(height))
        error = delayed(m.d.sync, above - expected)
        checked = delayed(m.d.sync, (step >= 0) & (step < STEPS), 2)

        on_line = Signal()
        with m.If(step < 0):
            m.d.sync += on_line.eq(1)
        with m.Elif(checked & (abs(error) > self.limits[Setting.MOST_ERROR])):
            m.d.sync += on_line.eq(0)
        return on_line
