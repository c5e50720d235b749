"""256 products a cycle: each of 16 activations times each of 16 weights.

A DSP takes two activations at once, 16 bits apart, so its sum is upper × 2^16 + lower. The lower sum soon outgrows
its 16 bits. But no product reaches 2^15, so bit 15 changes each time that lower / 2^15 does, and a small counter
beside the DSP follows it. That gives the lower sum whole, and with it the upper.
"""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data
from amaranth.lib.wiring import Component, In, Out

from pdedge_device.fabric.interface import TILE_CHANNELS, TILE_COLUMNS
from pdedge_gateware.design.classifier.network.slice import Slice
from pdedge_gateware.design.classifier.parts import KEPT, delayed

POSITIONS = 2 * TILE_COLUMNS
SUM = signed(25)  # 400 products of a byte and a weight
SPACING = 16
ARRAY_CYCLES = 5


class Array(Component):
    """With `shift`, every channel's sums move on to the channel before, and zeros come in behind. The weights are then
    zero. `sums` are those of channel 0, as they were before the inputs of ARRAY_CYCLES ago."""

    def __init__(self) -> None:
        super().__init__(
            {
                "activations": In(data.ArrayLayout(8, POSITIONS)),
                "weights": In(data.ArrayLayout(signed(8), TILE_CHANNELS)),
                "shift": In(1),
                "sums": Out(data.ArrayLayout(SUM, POSITIONS)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        weights = [delayed(m.d.network, weight, attrs=KEPT) for weight in self.weights]
        signs = [delayed(m.d.network, weight[-1], 2) for weight in weights]
        shift = delayed(m.d.network, self.shift)
        for lower in range(0, POSITIONS, 2):
            pair = delayed(m.d.network, self.activations[lower : lower + 2], attrs=KEPT)
            sums = _chain(m, Cat(pair[0], Const(0, SPACING - 8), pair[1]), weights, signs, shift)
            m.d.network += [self.sums[lower + index].eq(total) for index, total in enumerate(sums)]
        return m


def _chain(m: Module, pair: Value, weights: list[Value], signs: list[Value], shift: Value) -> tuple[Value, Value]:
    """A column of DSPs. It has its own copy of each control signal, since the columns lie all over the chip."""
    clocked = m.d.network
    keep, take = delayed(clocked, ~shift, attrs=KEPT), delayed(clocked, shift, attrs=KEPT)
    shifted = delayed(clocked, take, 2, KEPT)
    before, halves_before = None, Const(0)
    for weight, sign in reversed(list(zip(weights, signs, strict=True))):
        m.submodules += (dsp := Slice(chained=before is not None))
        m.d.comb += [dsp.a.eq(pair), dsp.b.eq(weight), dsp.keep.eq(keep), dsp.take.eq(take)]
        if before:
            m.d.comb += dsp.before.eq(before.cascade)

        halves = Signal(signed(SUM.width - SPACING + 1))  # the lower sum over 2^15, a cycle late
        moved = ~shifted & (dsp.sum[SPACING - 1] != halves[0])
        step = Cat(moved, moved & delayed(clocked, sign, attrs=KEPT)).as_signed()
        m.d.network += halves.eq(step + Mux(shifted, halves_before, halves))
        before, halves_before = dsp, halves

    both = delayed(clocked, dsp.sum[: SPACING + SUM.width], attrs=KEPT)
    return Cat(both[: SPACING - 1], halves), both[SPACING:] - (halves >> 1)
