"""From the ADC's samples to the words that the DMA writes: a packet for each slot."""

from amaranth import Cat, Module, Signal
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import Component, In, Out

from pdedge_device.drivers.registers import SYNC_EDGES
from pdedge_gateware.design.axi import LINE_SHIFT, LINE_WORDS, WORD_BITS, WORD_BYTES

LENGTH_BITS = 20


class Capture(Component):
    """Slots keep their place in time. One that begins while the ring has no free place is dropped whole, and counted,
    so nothing that the driver has not given back is ever overwritten."""

    def __init__(self, depth: int) -> None:
        super().__init__(
            {
                "strobe": In(1),
                "code": In(8),
                "halt": In(1),
                "length": In(LENGTH_BITS),
                "slots": In(32),
                "limit": In(32),
                "sync": In(32 + 32 * SYNC_EDGES),
                "line_waits": Out(1),
                "word": Out(WORD_BITS),
                "pop": In(1),
                "taken": Out(1),
                "first_of_slot": Out(1),
                "samples": Out(32),
                "lost": Out(32),
                "over": Out(1),
                "overflow": Out(1),
            }
        )
        self._depth = depth

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.fifo = fifo = SyncFIFOBuffered(width=WORD_BITS, depth=self._depth)
        m.d.comb += [self.line_waits.eq(fifo.level >= LINE_WORDS), self.word.eq(fifo.r_data), fifo.r_en.eq(self.pop)]

        word = Signal(WORD_BITS)
        position = Signal(LENGTH_BITS + LINE_SHIFT)
        slot = Signal(32)
        packet = Signal(32)
        kept = Signal()
        word_whole = Signal()
        trailing = Signal()
        trailer_word = Signal(range(LINE_WORDS))

        m.d.sync += word_whole.eq(0)
        with m.If(self.strobe):
            m.d.sync += self.samples.eq(self.samples + 1)
        m.d.comb += [self.taken.eq(self.strobe & ~self.halt & ~self.over), self.first_of_slot.eq(position == 0)]
        with m.If(self.taken):
            m.d.sync += [word.eq(Cat(word[8:], self.code)), position.eq(position + 1)]
            with m.If(position[: WORD_BYTES.bit_length() - 1].all()):
                m.d.sync += word_whole.eq(1)
            # By the third sample, the last slot's trailer has been written and its packet counted.
            with m.If(position == 2):
                m.d.sync += kept.eq(packet != self.limit)

        with m.If(word_whole):
            m.d.comb += [fifo.w_data.eq(word), fifo.w_en.eq(kept & ~self.overflow)]
            with m.If(position[LINE_SHIFT:] == self.length):
                m.d.sync += [position.eq(0), trailing.eq(1)]
                m.d.sync += self.over.eq(self.slots.any() & (slot + 1 == self.slots))
        with m.Elif(trailing):
            # The sync edges leave within five cycles. The next sample, which may change them, is at least seven away.
            trailer = Cat(~packet, slot, self.sync)
            m.d.comb += [
                fifo.w_data.eq(trailer.word_select(trailer_word, WORD_BITS)),
                fifo.w_en.eq(kept & ~self.overflow),
            ]
            m.d.sync += trailer_word.eq(trailer_word + 1)
            with m.If(trailer_word == LINE_WORDS - 1):
                m.d.sync += [trailing.eq(0), slot.eq(slot + 1)]
                m.d.sync += [packet.eq(packet + kept), self.lost.eq(self.lost + ~kept)]

        with m.If(fifo.w_en & ~fifo.w_rdy):
            m.d.sync += self.overflow.eq(1)
        return m
