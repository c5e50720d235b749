"""The DMA: one burst at a time in each direction, round and round a ring of lines in memory."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib.wiring import Component, In, Member, Out

from pdedge_gateware.design.axi import (
    LINE_NUMBER_BITS,
    LINE_SHIFT,
    LINE_WORDS,
    MEMORY_PORT,
    OKAY,
    WORD_BITS,
    Inbox,
    withdraw_when_taken,
)


class Ring(Component):
    """The only source of the DMA's addresses. Unless it is `active`, it waits at its first line."""

    def __init__(self) -> None:
        super().__init__(
            {
                "first": In(LINE_NUMBER_BITS),
                "end": In(LINE_NUMBER_BITS),
                "active": In(1),
                "advance": In(1),
                "line": Out(LINE_NUMBER_BITS),
                "usable": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += self.usable.eq(self.first < self.end)
        with m.If(~self.active):
            m.d.sync += self.line.eq(self.first)
        with m.Elif(self.advance):
            m.d.sync += self.line.eq(Mux(self._is_last(), self.first, self.line + 1))
        return m

    def _is_last(self) -> Value:
        return self.line + 1 == self.end


class Direction(Component):
    """A burst that has begun is always finished, for an abandoned one would wedge the port. An error halts it."""

    def __init__(self, **members: Member) -> None:
        self.ring = Ring()
        super().__init__({"armed": In(1), "active": In(1), "busy": Out(1), "failed": Out(1), **members})

    def _request(self, m: Module, channel: Component, due: Value) -> None:
        m.submodules.ring = ring = self.ring
        m.d.comb += ring.active.eq(self.active)
        withdraw_when_taken(m, channel)
        with m.If(~self.active):
            m.d.sync += self.failed.eq(0)
        with m.If(self.armed & ~self.busy & ~self.failed & ring.usable & due):
            m.d.comb += ring.advance.eq(1)
            m.d.sync += [self.busy.eq(1), channel.valid.eq(1), channel.addr.eq(ring.line << LINE_SHIFT)]


class Reader(Direction):
    def __init__(self) -> None:
        channels = {name: MEMORY_PORT.members[name] for name in ("ar", "r")}
        super().__init__(**channels, room_for_line=In(1), word=Out(WORD_BITS), push=Out(1))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._request(m, self.ar, self.room_for_line)
        beat = Inbox(m, self.r, "r")
        count = Signal(range(LINE_WORDS))
        m.d.comb += [beat.wanted.eq(self.busy & ~self.ar.valid), self.word.eq(beat["data"]), self.push.eq(beat.taken)]
        with m.If(beat.taken & self.busy & ~self.ar.valid):
            m.d.sync += [count.eq(count + 1), self.busy.eq(count != LINE_WORDS - 1)]
            with m.If(beat["resp"] != OKAY):
                m.d.sync += self.failed.eq(1)
        return m


class Writer(Direction):
    def __init__(self) -> None:
        channels = {name: MEMORY_PORT.members[name] for name in ("aw", "w", "b")}
        super().__init__(**channels, line_waits=In(1), word=In(WORD_BITS), pop=Out(1), written=Out(1))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._request(m, self.aw, self.line_waits)
        withdraw_when_taken(m, self.w)
        count = Signal(range(LINE_WORDS + 1))
        with m.If(self.busy & ~self.w.valid & (count != LINE_WORDS)):
            m.d.comb += self.pop.eq(1)
            m.d.sync += [self.w.valid.eq(1), self.w.data.eq(self.word), self.w.last.eq(count == LINE_WORDS - 1)]
            m.d.sync += count.eq(count + 1)

        response = Inbox(m, self.b, "b")
        m.d.comb += response.wanted.eq((count == LINE_WORDS) & ~self.aw.valid & ~self.w.valid & self.busy)
        with m.If(response.taken & response.wanted):
            m.d.comb += self.written.eq(response["resp"] == OKAY)
            m.d.sync += [self.busy.eq(0), count.eq(0), self.failed.eq(~self.written)]
        return m
