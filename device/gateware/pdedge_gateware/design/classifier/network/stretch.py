"""From the resized codes to the network's input: grey levels, stretched from 0 to 255."""

import operator
from collections.abc import Callable

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data
from amaranth.lib.wiring import Component, In, Out

from pdedge_device.fabric.interface import CODE_FRACTION, LEVEL_FRACTION
from pdedge_device.features import SIDE
from pdedge_gateware.design.classifier.calibration import LINE, PEDESTAL_FRACTION
from pdedge_gateware.design.classifier.parts import KEPT, block_ram, delayed, read, write
from pdedge_gateware.design.classifier.resize import CELL

LEVEL = signed(12 + LEVEL_FRACTION)
LEAST_RANGE = 1 << LEVEL_FRACTION  # a blank image is not stretched into a pattern
PLACE = data.StructLayout({"column": range(SIDE), "row": range(SIDE), "valid": 1})
QUOTIENT_BITS = 9  # a byte, and a bit to round it by


class Stretch(Component):
    """After `start` it goes through the image twice: for its extremes, and then to give each `byte` at its `place`.

    Only `cell` is on the bus clock.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "cell": In(CELL),
                "line": In(LINE),
                "start": In(1),
                "floor": Out(LEVEL),
                "range": Out(LEVEL.width),
                "byte": Out(8),
                "place": Out(PLACE),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        clocked, line = m.d.network, self.line
        place = Signal(PLACE)
        again = Signal()
        pedestal = Signal.like(line.pedestal)
        row_ends = delayed(clocked, place.valid & (place.column == SIDE - 2))
        image_ends = delayed(clocked, place.valid & (place.column == SIDE - 2) & (place.row == SIDE - 1))
        with m.If(self.start | image_ends):
            m.d.network += [place.eq(0), pedestal.eq(line.pedestal)]
            m.d.network += [place.valid.eq(self.start | ~again), again.eq(~self.start)]
        with m.Elif(row_ends):
            m.d.network += [place.column.eq(0), place.row.eq(place.row + 1), pedestal.eq(pedestal + line.slope)]
        with m.Else():
            m.d.network += place.column.eq(place.column + place.valid)

        cells = block_ram(m, self.cell.code.shape(), 1 << len(place.column) + len(place.row))
        write(m, cells, "sync", Cat(self.cell.column, self.cell.row), self.cell.code, self.cell.valid)
        code = delayed(clocked, read(m, cells, "network", Cat(place.column, place.row)))
        above = code - delayed(clocked, pedestal >> PEDESTAL_FRACTION - CODE_FRACTION, 2)
        product = delayed(clocked, delayed(clocked, above[: len(code)].as_signed(), attrs=KEPT) * line.gain, 2)
        level = delayed(
            clocked, product.shift_right(2 * CODE_FRACTION - LEVEL_FRACTION)[: LEVEL.width].as_signed(), attrs=KEPT
        )
        place, again = delayed(clocked, place, 6), delayed(clocked, again, 6)

        m.d.comb += self.floor.eq(_extreme(m, level, place.valid, operator.lt))
        m.d.network += self.range.eq(_extreme(m, level, place.valid, operator.gt) - self.floor)
        level, place, again = (delayed(clocked, each) for each in (level, place, again))

        height = delayed(clocked, (level - self.floor)[: LEVEL.width])
        dividend = delayed(clocked, (height << QUOTIENT_BITS) - (height << 1))  # twice 255 times
        divisor = delayed(clocked, Mux(self.range < LEAST_RANGE, LEAST_RANGE, self.range))
        m.d.network += self.byte.eq(_quotient(m, dividend, divisor) + 1 >> 1)
        stretched = PLACE(Cat(place.column, place.row, place.valid & again))
        m.d.comb += self.place.eq(delayed(clocked, stretched, 3 + QUOTIENT_BITS))
        return m


def _extreme(m: Module, level: Value, valid: Value, beats: Callable[[Value, Value], Value]) -> Value:
    """Of the levels since `valid` rose, two cycles late. To compare and store takes longer than a cycle, so each level
    is compared both with the extreme so far and with the level before it, which may be about to replace that."""
    clocked = m.d.network
    extreme, previous, was_valid = Signal.like(level), delayed(clocked, level), delayed(clocked, valid)
    beats_extreme, beats_previous = (delayed(clocked, beats(level, rival)) for rival in (extreme, previous))
    replaced = Signal()
    replacing = was_valid & (~delayed(clocked, was_valid) | Mux(replaced, beats_previous, beats_extreme))
    m.d.network += [replaced.eq(replacing), extreme.eq(Mux(replacing, previous, extreme))]
    return extreme


def _quotient(m: Module, dividend: Value, divisor: Value) -> Value:
    """Long division with a stage for each bit. The divisor stands still."""
    remainder, bits = dividend[QUOTIENT_BITS:][: len(divisor)], dividend[:QUOTIENT_BITS]
    for _ in range(QUOTIENT_BITS):
        partial = Cat(bits[-1], remainder)
        less = partial - divisor
        remainder = delayed(m.d.network, Mux(less[-1], partial, less)[: len(divisor)])
        bits = delayed(m.d.network, Cat(~less[-1], bits[:-1]))
    return bits
