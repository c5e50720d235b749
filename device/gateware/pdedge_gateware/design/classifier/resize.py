"""Lanczos on the pixels as they arrive: along each row, and then down each of the 28 columns."""

from amaranth import Cat, Module, Mux, Shape, Signal, signed, unsigned
from amaranth.lib import data
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import Component, In, Out

from pdedge_device.fabric.interface import CODE_FRACTION, FED, REGION_WORDS, TAP_FIELDS, WEIGHT_FRACTION, Region
from pdedge_device.features import SIDE
from pdedge_gateware.design.classifier.parts import CODE, LOAD, block_ram, delayed, loaded, read, write

TAP = data.StructLayout(TAP_FIELDS)
RESIZED = signed(25)  # a code, with room for the overshoot of both passes
CELL = data.StructLayout({"code": RESIZED, "row": range(SIDE), "column": range(SIDE), "valid": 1})
WAITING = 8  # results of the first pass: four end with a row's last pixel


class Pass(Component):
    """Resizes so many `lanes` of values, which take turns. Each value is added to the FED sums that its taps name.

    `look_up` finds the table for `size`. A value is taken when it is `valid` and the pass `ready`, and takes 7 cycles.
    """

    def __init__(self, region: Region, shape: Shape, fraction: int, lanes: int) -> None:
        super().__init__(
            {
                "load": In(LOAD),
                "size": In(32),
                "look_up": In(1),
                "found": Out(1),
                "value": In(shape),
                "lane": In(range(lanes)),
                "valid": In(1),
                "ready": Out(1),
                "result": Out(RESIZED),
                "result_index": Out(range(SIDE)),
                "result_lane": Out(range(lanes)),
                "result_valid": Out(1),
            }
        )
        self._region, self._lanes = region, lanes
        self._dropped_bits = WEIGHT_FRACTION + fraction - CODE_FRACTION

    def elaborate(self, platform: object) -> Module:
        m = Module()
        start = Signal(range(REGION_WORDS))  # of this size's taps
        end = Signal.like(start)
        taps = Signal.like(start)  # those of this value
        turn = Signal(range(self._lanes))
        count = Signal(range(FED))
        value, lane = Signal.like(self.value), Signal.like(self.lane)
        word = loaded(m, self.load, self._region, 1, REGION_WORDS, "sync", taps + count)
        size = delayed(m.d.sync, word)

        with m.FSM() as fsm:
            with m.State("ready"), m.If(self.valid & self.found):
                m.d.sync += [value.eq(self.value), lane.eq(self.lane)]
                m.next = "adding"
            with m.State("adding"):
                m.d.sync += count.eq(count + 1)
                with m.If(count == FED - 1):
                    m.d.sync += [count.eq(0), turn.eq(turn + 1)]
                    with m.If(turn == self._lanes - 1):
                        m.d.sync += [turn.eq(0), taps.eq(Mux(taps + FED == end, start, taps + FED))]
                    m.next = "ready"
            with m.State("asking"):
                m.next = "reading"
            with m.State("reading"):
                m.next = "comparing"
            with m.State("comparing"):
                following = taps + 1 + FED * size[: len(taps)]
                m.d.sync += [start.eq(taps + 1), end.eq(following), taps.eq(following)]
                with m.If((size == self.size) | (size == 0)):
                    m.d.sync += [self.found.eq(size != 0), taps.eq(taps + 1)]
                    m.next = "ready"
                with m.Else():
                    m.next = "asking"
        with m.If(self.look_up):
            m.d.sync += [self.found.eq(0), taps.eq(0), turn.eq(0), count.eq(0)]
            m.d.sync += fsm.state.eq(fsm.encoding["asking"])
        m.d.comb += self.ready.eq(fsm.ongoing("ready"))

        value, lane, adding = (delayed(m.d.sync, each, 2) for each in (value, lane, fsm.ongoing("adding")))
        self._add(m, TAP(size), value, lane, adding)
        return m

    def _add(self, m: Module, tap: data.View, value: Signal, lane: Signal, adding: Signal) -> None:
        sums = block_ram(m, signed(RESIZED.width + self._dropped_bits), 1 << len(tap.output) + len(lane))
        earlier = read(m, sums, "sync", Cat(tap.output, lane))
        product = delayed(m.d.sync, tap.weight.as_signed() * value)
        tap, lane, adding = (delayed(m.d.sync, each) for each in (tap, lane, adding))
        total = product + Mux(tap.first, 1 << self._dropped_bits - 1, earlier)
        write(m, sums, "sync", Cat(tap.output, lane), total, adding)
        m.d.sync += [self.result.eq(total >> self._dropped_bits), self.result_valid.eq(adding & tap.last)]
        m.d.sync += [self.result_index.eq(tap.output), self.result_lane.eq(lane)]


class Resize(Component):
    """`look_up` begins a frame, whose pixels come at least eight cycles apart. `found` says that it has the tables."""

    def __init__(self) -> None:
        super().__init__(
            {
                "load": In(LOAD),
                "rows": In(32),
                "columns": In(32),
                "look_up": In(1),
                "found": Out(1),
                "pixel": In(CODE),
                "cell": Out(CELL),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.along = along = Pass(Region.COLUMNS, unsigned(8), fraction=0, lanes=1)
        m.submodules.down = down = Pass(Region.ROWS, RESIZED, fraction=CODE_FRACTION, lanes=SIDE)
        m.submodules.waiting = waiting = SyncFIFO(width=len(along.result) + len(down.lane), depth=WAITING)
        for each, size in ((along, self.columns), (down, self.rows)):
            m.d.comb += [each.load.eq(self.load), each.size.eq(size), each.look_up.eq(self.look_up)]
        m.d.comb += [
            self.found.eq(along.found & down.found),
            along.value.eq(self.pixel.code),
            along.valid.eq(self.pixel.valid),
            waiting.w_data.eq(Cat(along.result, along.result_index)),
            waiting.w_en.eq(along.result_valid),
            Cat(down.value, down.lane).eq(waiting.r_data),
            down.valid.eq(waiting.r_rdy),
            waiting.r_en.eq(down.ready),
            self.cell.code.eq(down.result),
            self.cell.row.eq(down.result_index),
            self.cell.column.eq(down.result_lane),
            self.cell.valid.eq(down.result_valid),
        ]
        return m
