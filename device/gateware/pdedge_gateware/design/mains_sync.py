"""The sample counts of the mains-sync input's rising edges."""

from amaranth import Cat, Module, Signal
from amaranth.lib.wiring import Component, In, Out

from pdedge_device.drivers.registers import SYNC_EDGES
from pdedge_gateware.design.crossing import synchronised


class MainsSync(Component):
    """An edge counts after `quiet` samples of low level, for an optocoupler chatters at both of its slow edges."""

    def __init__(self, quiet: int) -> None:
        super().__init__(
            {"pin": In(1), "strobe": In(1), "now": In(32), "count": Out(32), "latest": Out(32 * SYNC_EDGES)}
        )
        self._quiet = quiet

    def elaborate(self, platform: object) -> Module:
        m = Module()
        level = synchronised(m, self.pin, "sync", "level")
        low_for = Signal(range(self._quiet + 1))
        ready = low_for == self._quiet
        with m.If(self.strobe & level):
            m.d.sync += low_for.eq(0)
            with m.If(ready):
                m.d.sync += [self.count.eq(self.count + 1), self.latest.eq(Cat(self.now, self.latest))]
        with m.Elif(self.strobe & ~ready):
            m.d.sync += low_for.eq(low_for + 1)
        return m
