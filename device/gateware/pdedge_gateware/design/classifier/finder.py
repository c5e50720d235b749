"""Finds the frame of each slot in the ADC's stream, and hands on its parts."""

from amaranth import Module, Signal, Value
from amaranth.lib.wiring import Component, In, Out

from pdedge_device.fabric.interface import LONGEST_SIDE
from pdedge_device.framing.slot import HIGH_ZONE, LOW_ZONE, REST
from pdedge_gateware.design.classifier.header import GAP_BITS, Header
from pdedge_gateware.design.classifier.parts import CODE, block_ram, delayed, read, write
from pdedge_gateware.design.classifier.pilot import LATENESS_FRACTION, LENGTHS, Pilot

RUN = LENGTHS.step // 2  # samples in one zone, which make a step
NOTICED = LENGTHS.step + RUN  # samples of the leader that have passed once both its first steps are seen
SIDE_BITS = LONGEST_SIDE.bit_length()


class Finder(Component):
    """`slot_begins` comes a cycle before the first sample of a slot, and abandons whatever was under way."""

    def __init__(self) -> None:
        self.leader, self.header, self.trailer = Pilot(), Header(), Pilot()
        super().__init__({"sample": In(CODE), "slot_begins": In(1), "pixel": Out(CODE)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.leader, m.submodules.header, m.submodules.trailer = self.leader, self.header, self.trailer
        sample, content = self.sample, self.header.content
        position = Signal(GAP_BITS + 1)  # of this sample: in the slot until the frame is found, and then in the frame
        found = Signal()
        upside_down = Signal()
        described = Signal()

        seen_low = self._seen(m, sample.code < LOW_ZONE)
        seen_high = self._seen(m, sample.code >= HIGH_ZONE)
        noticed = delayed(m.d.sync, sample.valid) & seen_low & seen_high & ~found
        in_time = (position >= NOTICED) & (position <= LENGTHS.search)
        missed = Signal()
        with m.If(self.slot_begins):
            m.d.sync += [position.eq(0), found.eq(0), missed.eq(0), described.eq(0)]
        with m.Elif(noticed & ~missed):
            m.d.sync += [position.eq(NOTICED), found.eq(in_time), missed.eq(~in_time)]
            m.d.comb += [self.leader.begin.eq(1), self.header.begin.eq(1)]
        with m.Elif(sample.valid & ~position.all()):
            m.d.sync += position.eq(position + 1)
        with m.Elif(self.header.known):
            m.d.sync += described.eq(1)
        with m.If(~seen_low):
            m.d.sync += upside_down.eq(seen_high)

        in_symbol = position % LENGTHS.symbol == LENGTHS.symbol // 2
        m.d.comb += [
            self.leader.sample.code.eq(self._earlier(m, NOTICED)),
            self.leader.sample.valid.eq(sample.valid),
            self.header.valid.eq(sample.valid & found & (position >= LENGTHS.pilot) & in_symbol),
            self.header.bit.eq((sample.code >= REST) ^ upside_down),
            self.trailer.sample.eq(sample),
            self.trailer.abandon.eq(self.slot_begins),
        ]

        # The payload follows the leader's edge to the nearest sample. The trailer's edge is measured for itself.
        shift = (self.leader.measures.lateness + (1 << LATENESS_FRACTION - 1) >> LATENESS_FRACTION)[:8].as_signed()
        size = delayed(m.d.sync, content.rows[:SIDE_BITS] * content.columns[:SIDE_BITS])
        start = delayed(m.d.sync, LENGTHS.pilot + LENGTHS.header + content.gap)
        pixel = delayed(m.d.sync, position - start - shift)
        m.d.sync += self.trailer.begin.eq(sample.valid & described & (position + 1 == start + size))
        m.d.sync += self.pixel.valid.eq(sample.valid & described & (pixel >= 0) & (pixel < size))
        m.d.sync += self.pixel.code.eq(sample.code)
        return m

    def _seen(self, m: Module, in_zone: Value) -> Value:
        """Whether this slot has had a whole run of samples in the zone."""
        run = Signal(range(RUN + 1))
        with m.If(self.slot_begins):
            m.d.sync += run.eq(0)
        with m.Elif(self.sample.valid & (run != RUN)):
            m.d.sync += run.eq(in_zone.replicate(len(run)) & run + 1)
        return run == RUN

    def _earlier(self, m: Module, samples: int) -> Value:
        """The code of so many samples ago."""
        count = Signal(range(samples + 1))
        past = block_ram(m, 8, 1 << len(count))
        write(m, past, "sync", count, self.sample.code, self.sample.valid)
        m.d.sync += count.eq(count + self.sample.valid)
        return read(m, past, "sync", count - samples)
