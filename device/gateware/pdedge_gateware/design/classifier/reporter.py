"""From the network's sums to a frame's report: its logits, its guards and its two time stamps."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import data
from amaranth.lib.wiring import Component, In, Out

from pdedge_device.fabric.interface import MOST_CLASSES, REPORT_WORDS, REPORTS, Region, Report, Score
from pdedge_gateware.design.classifier.network import ANSWER
from pdedge_gateware.design.classifier.parts import LOAD, block_ram, delayed, read, write
from pdedge_gateware.design.classifier.rescale import RESCALE_CYCLES, rescaled
from pdedge_gateware.design.crossing import sampled, synchronised

FRAME = data.StructLayout({"tag": 32, "sequence": 16, "last_sample_at": 32, "base": signed(32)})


class Reporter(Component):
    """The network begins before a frame has ended. Its answer is dropped unless the frame was `accepted` meanwhile."""

    def __init__(self) -> None:
        super().__init__(
            {
                "load": In(LOAD),
                "limits": In(data.ArrayLayout(signed(32), len(Score))),
                "now": In(32),
                "frame": In(FRAME),
                "accepted": In(1),
                "answer": In(ANSWER),
                "address": In(range(REPORTS * REPORT_WORDS)),
                "word": Out(32),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        frame = Signal(FRAME)
        awaited = Signal()
        index = Signal(range(REPORT_WORDS))
        writing = Signal()
        ended = synchronised(m, self.answer.ended, "sync", "ended")
        answered = ended != delayed(m.d.sync, ended)
        with m.If(self.accepted):
            m.d.sync += [frame.eq(self.frame), awaited.eq(1)]
        with m.Elif(answered):
            m.d.sync += [index.eq(REPORT_WORDS - 1), writing.eq(awaited), awaited.eq(0)]
        with m.Elif(writing):
            m.d.sync += [index.eq(index - 1), writing.eq(index != 0)]

        number = (index - Report.LOGITS)[:3]
        total = sampled(m, self.answer.sums[number], "sync", "class_sum").as_signed()
        (logit,) = rescaled(m, "sync", self.load, Region.DENSE_SCALES, delayed(m.d.sync, number), [total])
        index, writing = (delayed(m.d.sync, each, 1 + RESCALE_CYCLES) for each in (index, writing))
        is_logit = (index >= Report.LOGITS) & (index < Report.LOGITS + MOST_CLASSES)
        logits = Signal(signed(35))
        m.d.sync += logits.eq(Mux(writing, logits + Mux(is_logit, logit[:32].as_signed(), 0), 0))

        floor = delayed(m.d.sync, sampled(m, self.answer.floor, "sync", "floor").as_signed() + frame.base)
        extent = sampled(m, self.answer.range, "sync", "range")
        scores = {Score.FLOOR: floor, Score.FLATNESS: -extent, Score.STRANGENESS: -logits}
        words = {
            Report.TAG: frame.tag,
            Report.DECIDED_AT: self.now,
            Report.LAST_SAMPLE_AT: frame.last_sample_at,
            Report.TRIPPED: delayed(m.d.sync, Cat(scores[score] > self.limits[score] for score in Score)),
            Report.SEQUENCE: frame.sequence,
            Report.FLOOR: floor,
            Report.RANGE: extent,
            Report.TAG_AGAIN: frame.tag,
        }
        word = Signal(32)
        m.d.comb += word.eq(logit)
        with m.Switch(index):
            for place, value in words.items():
                with m.Case(place):
                    m.d.comb += word.eq(value)

        reports = block_ram(m, 32, REPORTS * REPORT_WORDS)
        write(m, reports, "sync", Cat(index, frame.tag), word, writing)
        m.d.comb += self.word.eq(read(m, reports, "sync", self.address))
        return m
