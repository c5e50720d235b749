"""From the words that the DMA reads to one DAC code a sample period."""

from amaranth import Module, Signal
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import Component, In, Out

from pdedge_device.drivers.registers import LONGEST_DELAY, MID_SCALE
from pdedge_gateware.design.axi import LINE_WORDS, WORD_BITS, WORD_BYTES
from pdedge_gateware.design.pins import SAMPLE

# Samples of rest before a run, in which the last run's samples and any change of phase leave the ADC's pipeline.
LEAD_IN = 2 * LONGEST_DELAY + 1


class Player(Component):
    """It begins the run, once its FIFO is full, by marking its samples as live."""

    def __init__(self, depth: int) -> None:
        super().__init__(
            {
                "word": In(WORD_BITS),
                "push": In(1),
                "room_for_line": Out(1),
                "step": In(1),
                "play": In(1),
                "halt": In(1),
                "sample": Out(SAMPLE, init={"code": MID_SCALE}),
                "underrun": Out(1),
            }
        )
        self._depth = depth

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.fifo = fifo = SyncFIFOBuffered(width=WORD_BITS, depth=self._depth)
        full = fifo.level >= self._depth - LINE_WORDS
        m.d.comb += [fifo.w_data.eq(self.word), fifo.w_en.eq(self.push), self.room_for_line.eq(self.play & ~full)]

        rested = Signal(range(LEAD_IN + 1))
        byte = Signal(range(WORD_BYTES))
        with m.If(self.step):
            with m.If(rested != LEAD_IN):
                m.d.sync += rested.eq(rested + 1)
            with m.Elif(self.halt | ~self.play):
                m.d.sync += [self.sample.live.eq(1), self.sample.code.eq(MID_SCALE)]
            with m.Elif(~fifo.r_rdy & self.sample.live):
                m.d.sync += self.underrun.eq(1)
            with m.Elif(full | self.sample.live):
                m.d.comb += fifo.r_en.eq(byte == WORD_BYTES - 1)
                m.d.sync += [self.sample.live.eq(1), self.sample.code.eq(fifo.r_data.word_select(byte, 8))]
                m.d.sync += byte.eq(byte + 1)
        return m
