"""The order of the convolutions' work: a tile's taps, then the emptying of its sums, then the next tile."""

from amaranth import Module, Mux, Value
from amaranth.lib import data
from amaranth.lib.wiring import Component, In, Out

from pdedge_device.fabric.interface import FEATURE_SIDE, FIRST_CHANNELS, KERNEL, POOLED_SIDE, SECOND_TAPS, TILE_CHANNELS

PARTS = 3  # tiles to a pair of rows: side by side in the first convolution, and over other channels in the second
CORNERS = 4  # of a 2×2 block: pooling takes them at once, and without it they leave one by one

STEP = data.StructLayout(
    {
        "adding": 1,
        "emptying": 1,
        "second": 1,
        "row_pair": range(POOLED_SIDE),
        "part": range(PARTS),
        "channel": range(TILE_CHANNELS),  # that is read while adding, and that leaves while emptying
        "kernel_row": range(KERNEL),
        "kernel_column": range(KERNEL),
        "corner": range(CORNERS),
        "tap": range(SECOND_TAPS + KERNEL**2 + 1),
    }
)


class Schedule(Component):
    """It takes the same number of cycles for any image and any model."""

    def __init__(self) -> None:
        super().__init__({"start": In(1), "step": Out(STEP)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        step = self.step

        def counted(counter: Value, last: Value | int) -> Value:
            """Counts on, and tells whether it has come round."""
            m.d.network += counter.eq(Mux(counter == last, 0, counter + 1))
            return counter == last

        with m.If(self.start):
            m.d.network += [step.eq(0), step.adding.eq(1), step.tap.eq(SECOND_TAPS)]
        with m.Elif(step.adding):
            m.d.network += step.tap.eq(step.tap + 1)
            with (
                m.If(counted(step.kernel_column, KERNEL - 1)),
                m.If(counted(step.kernel_row, KERNEL - 1)),
                m.If(counted(step.channel, Mux(step.second, FIRST_CHANNELS - 1, 0))),
            ):
                m.d.network += [step.adding.eq(0), step.emptying.eq(1)]
        with (
            m.Elif(step.emptying),
            m.If(counted(step.corner, Mux(step.second, CORNERS - 1, 0))),
            m.If(counted(step.channel, TILE_CHANNELS - 1)),
        ):
            m.d.network += [step.adding.eq(1), step.emptying.eq(0)]
            with m.If(~step.second):
                m.d.network += step.tap.eq(SECOND_TAPS)
            with m.If(counted(step.part, PARTS - 1)):
                with m.If(step.second):
                    m.d.network += step.tap.eq(0)
                with m.If(counted(step.row_pair, Mux(step.second, FEATURE_SIDE // 2 - 1, POOLED_SIDE - 1))):
                    m.d.network += [step.adding.eq(~step.second), step.second.eq(1), step.tap.eq(0)]
        return m
