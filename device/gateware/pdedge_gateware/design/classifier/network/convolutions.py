"""Both convolutions, each with its ReLU, and the pooling between them, on one array of multipliers."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import Component, In, Out

from pdedge_device.fabric.interface import (
    KERNEL,
    SECOND_CHANNELS,
    SECOND_TAPS,
    TILE_CHANNELS,
    TILE_COLUMNS,
    VALUE_FRACTION,
    Region,
)
from pdedge_gateware.design.classifier.network.array import ARRAY_CYCLES, Array
from pdedge_gateware.design.classifier.network.schedule import CORNERS, Schedule
from pdedge_gateware.design.classifier.network.stretch import PLACE
from pdedge_gateware.design.classifier.parts import LOAD, block_ram, delayed, loaded, read, write
from pdedge_gateware.design.classifier.rescale import RESCALE_CYCLES, rescaled

WORD_BYTES = 4  # neighbours in a row share a word of the memories
WORDS = (TILE_COLUMNS + KERNEL - 1) // WORD_BYTES  # that a row of a tile needs for a row of the kernel
FETCH_CYCLES = 3 + WORDS
CHOICE_CYCLES = 2


class Convolutions(Component):
    """It begins once the image has the rows for the first tile. The others come faster than they are needed.

    The `features` leave four at a time: by pair of rows, channel and corner, and then from left to right.
    """

    def __init__(self) -> None:
        super().__init__(
            {"load": In(LOAD), "byte": In(8), "place": In(PLACE), "features": Out(8 * WORD_BYTES), "valid": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        clocked, place = m.d.network, self.place
        m.submodules.schedule = schedule = Schedule()
        m.submodules.array = array = Array()
        image, maps = block_ram(m, 8 * WORD_BYTES, 256), block_ram(m, 8 * WORD_BYTES, 1024)

        word = Cat(delayed(clocked, self.byte, age) for age in reversed(range(WORD_BYTES)))
        write(m, image, "network", Cat(place.column[2:], place.row), word, place.valid & place.column[:2].all())
        m.d.network += schedule.start.eq(place.valid & (place.row == KERNEL + 1) & (place.column == 0))

        step = schedule.step
        windows = Cat(_window(m, step, row, image, maps) for row in range(2))
        tap = delayed(clocked, step.tap, FETCH_CYCLES - 2)
        weights = loaded(m, self.load, Region.FILTERS, TILE_CHANNELS // 4, SECOND_TAPS + KERNEL**2, "network", tap)
        m.d.network += array.weights.eq(Mux(delayed(clocked, step.adding, FETCH_CYCLES - 1), weights, 0))
        last_corner = ~step.second | (step.corner == CORNERS - 1)
        m.d.comb += array.activations.eq(windows)
        m.d.comb += array.shift.eq(delayed(clocked, step.emptying & last_corner, FETCH_CYCLES))

        step = delayed(clocked, step, FETCH_CYCLES + ARRAY_CYCLES)
        sums = [_of_block(m, step, array.sums, column) for column in range(0, TILE_COLUMNS, 2)]
        step = delayed(clocked, step, 2 * CHOICE_CYCLES)
        channel = Cat(step.channel, Mux(step.second, step.part, SECOND_CHANNELS // TILE_CHANNELS))
        values = rescaled(m, "network", self.load, Region.FILTER_SCALES, channel, sums)
        m.d.network += self.features.eq(Cat(_byte(value >> VALUE_FRACTION) for value in values))
        step = delayed(clocked, step, RESCALE_CYCLES + 1)
        address = Cat(step.part, step.row_pair, step.channel)
        write(m, maps, "network", address, self.features, step.emptying & ~step.second)
        m.d.comb += self.valid.eq(step.emptying & step.second)
        return m


def _window(m: Module, step: data.View, tile_row: int, image: Memory, maps: Memory) -> Value:
    """The activations of one row of a tile, FETCH_CYCLES after their step. Their words are fetched while the kernel's
    row before is in use, and then slide along by a byte for each column of the kernel."""
    clocked = m.d.network
    row, word = (2 * step.row_pair + step.kernel_row + tile_row)[:5], step.kernel_column[:2]
    of_image = read(m, image, "network", delayed(clocked, Cat((2 * step.part + word)[:3], row)))
    of_maps = read(m, maps, "network", delayed(clocked, Cat(word, row[:4], step.channel)))
    fetched = delayed(clocked, Mux(delayed(clocked, step.second, 2), of_maps, of_image))

    window = Signal(8 * WORD_BYTES * WORDS)
    words = Cat(delayed(clocked, fetched, age) for age in reversed(range(WORDS)))
    m.d.network += window.eq(Mux(delayed(clocked, step.kernel_column == 0, FETCH_CYCLES - 1), words, window[8:]))
    return window[: 8 * TILE_COLUMNS]


def _of_block(m: Module, step: data.View, sums: data.View, column: int) -> Value:
    """The greatest sum of a 2×2 block, or in the second convolution that of one corner. A scale is never negative, so
    pooling may come before it."""
    rows = [sums[first + column : first + column + 2] for first in (0, TILE_COLUMNS)]
    upper, lower = (_chosen(m, step.second, step.corner[0], *row) for row in rows)
    step = delayed(m.d.network, step, CHOICE_CYCLES)
    return _chosen(m, step.second, step.corner[1], upper, lower)


def _chosen(m: Module, told: Value, which: Value, first: Value, second: Value) -> Value:
    choice, first, second = (delayed(m.d.network, each) for each in (Mux(told, which, second > first), first, second))
    return delayed(m.d.network, Mux(choice, second, first))


def _byte(value: Value) -> Value:
    return Mux(value < 0, 0, Mux(value[8:].any(), 255, value[:8]))
