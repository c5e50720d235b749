"""The last layer: a sum for each class, a feature a cycle, while the convolution still runs."""

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import data
from amaranth.lib.wiring import Component, In, Out

from pdedge_device.fabric.interface import FEATURES, MOST_CLASSES, Region
from pdedge_gateware.design.classifier.parts import KEPT, LOAD, block_ram, delayed, loaded, read, write

CLASS_SUMS = data.ArrayLayout(signed(28), MOST_CLASSES)
AT_ONCE = 4


class Dense(Component):
    """`sums` stand still from `done` to the next `start`."""

    def __init__(self) -> None:
        super().__init__(
            {
                "load": In(LOAD),
                "start": In(1),
                "features": In(8 * AT_ONCE),
                "valid": In(1),
                "sums": Out(CLASS_SUMS),
                "done": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        clocked = m.d.network
        words = Signal(range(FEATURES // AT_ONCE + 1))
        taken = Signal(range(FEATURES + 1))
        taking = taken[2:] != words
        m.d.network += [words.eq(words + self.valid), taken.eq(taken + taking)]
        with m.If(self.start):
            m.d.network += [words.eq(0), taken.eq(0)]

        waiting = block_ram(m, len(self.features), FEATURES // AT_ONCE)
        write(m, waiting, "network", words, self.features, self.valid)
        index = delayed(clocked, taken)
        byte = read(m, waiting, "network", index[2:]).word_select(delayed(clocked, index[:2]), 8)
        feature = delayed(clocked, delayed(clocked, Mux(delayed(clocked, taking, 2), byte, 0), attrs=KEPT))
        row = loaded(m, self.load, Region.DENSE, MOST_CLASSES // 4, FEATURES, "network", index)
        weights = delayed(clocked, delayed(clocked, row, attrs=KEPT))
        clear = delayed(clocked, self.start, attrs=KEPT)
        for number, output in enumerate(self.sums):
            total = Signal.like(output, name="total")
            product = delayed(clocked, weights.word_select(number, 8).as_signed() * feature)
            m.d.network += total.eq(Mux(clear, 0, total + product))
            m.d.comb += output.eq(total)
        m.d.comb += self.done.eq(delayed(clocked, taking & (taken == FEATURES - 1), 6))
        return m
