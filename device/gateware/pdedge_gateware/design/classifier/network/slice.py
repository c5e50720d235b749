"""One DSP48E1 of the array (UG479): it adds a product to its own sum, or to that of its neighbour."""

from amaranth import Cat, ClockSignal, Const, Instance, Module, Mux, signed
from amaranth.lib.wiring import Component, In, Out

from pdedge_gateware.design.classifier.parts import delayed

PRODUCT = Const(0b0101, 4)  # OPMODE[3:0]
ENABLED = ("A2", "B2", "M", "P", "CTRL")
DISABLED = ("A1", "B1", "C", "D", "AD", "ALUMODE", "CARRYIN", "INMODE")
RESETS = ("A", "B", "C", "D", "M", "P", "CTRL", "ALUMODE", "ALLCARRYIN", "INMODE")
BYPASSED = ("AD", "ALUMODE", "C", "CARRYIN", "CARRYINSEL", "D", "INMODE")


class Slice(Component):
    """`sum` has the product three cycles after `a` and `b`. One cycle after them, `keep` or `take` says what it adds
    the product to: its own sum, or `before`. With neither, it begins anew.

    Synthesis infers no such choice, so the chip's cell is named. A simulation, which has no platform, gets its logic.
    """

    def __init__(self, chained: bool) -> None:
        inputs = {"a": In(24), "b": In(signed(8)), "keep": In(1), "take": In(1), "before": In(48)}
        super().__init__({**inputs, "sum": Out(48), "cascade": Out(48)})
        self._chained = chained

    def elaborate(self, platform: object) -> Module:
        m = Module()
        if platform is None:
            product = delayed(m.d.network, self.a * self.b, 2)
            keep, take = (delayed(m.d.network, each) for each in (self.keep, self.take & self._chained))
            m.d.network += self.sum.eq(product + Mux(keep, self.sum, Mux(take, self.before, 0)))
            m.d.comb += self.cascade.eq(self.sum)
            return m
        m.submodules.cell = Instance(
            "DSP48E1",
            *(("p", f"{register}REG", 0) for register in BYPASSED),
            *(("i", f"CE{register}", 1) for register in ENABLED),
            *(("i", f"CE{register}", 0) for register in DISABLED),
            *(("i", f"RST{register}", 0) for register in RESETS),
            *([("i", "PCIN", self.before)] if self._chained else []),
            i_CLK=ClockSignal("network"),
            i_A=Cat(self.a, Const(0, 6)),
            i_B=Cat(self.b, self.b[-1].replicate(10)),
            i_OPMODE=Cat(PRODUCT, self.take if self._chained else Const(0), self.keep, Const(0)),
            i_ALUMODE=Const(0, 4),
            i_INMODE=Const(0, 5),
            i_CARRYINSEL=Const(0, 3),
            i_CARRYIN=0,
            o_P=self.sum,
            o_PCOUT=self.cascade,
        )
        return m
