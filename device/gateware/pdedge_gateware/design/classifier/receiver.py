"""All of the classifier that is on the bus clock: from the ADC's samples to the network, and from that to a report."""

from amaranth import Module, Signal
from amaranth.lib import data
from amaranth.lib.wiring import Component, In, Out

from pdedge_device.fabric.interface import REPORT_WORDS, REPORTS, Region, Score, Setting
from pdedge_gateware.design.classifier.calibration import Calibration
from pdedge_gateware.design.classifier.finder import Finder
from pdedge_gateware.design.classifier.inspection import Inspection
from pdedge_gateware.design.classifier.network import ANSWER, QUESTION
from pdedge_gateware.design.classifier.parts import CODE, LOAD, delayed
from pdedge_gateware.design.classifier.reporter import Reporter
from pdedge_gateware.design.classifier.resize import Resize

FROM_CORE = data.StructLayout(
    {"sample": CODE, "first_of_slot": 1, "now": 32, "load": LOAD, "address": range(REPORTS * REPORT_WORDS)}
)
RECEIVER_PORTS = {"core": In(FROM_CORE), "word": Out(32), "question": Out(QUESTION), "answer": In(ANSWER)}


class Receiver(Component):
    """`word` is that of the reports at the core's `address` of a cycle ago."""

    def __init__(self) -> None:
        super().__init__(RECEIVER_PORTS)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.finder = finder = Finder()
        m.submodules.inspection = inspection = Inspection()
        m.submodules.calibration = calibration = Calibration()
        m.submodules.resize = resize = Resize()
        m.submodules.reporter = reporter = Reporter()
        core, header, trailer = self.core, finder.header, finder.trailer
        load, sample = delayed(m.d.sync, core.load), delayed(m.d.sync, core.sample, 2)
        slot_begins = delayed(m.d.sync, core.sample.valid & core.first_of_slot)

        settings = Signal(data.ArrayLayout(32, Setting.GUARDS + len(Score)))
        with m.If(load.valid & (load.region == Region.SETTINGS)):
            m.d.sync += settings[load.index[:4]].eq(load.word)
        with m.If(slot_begins):
            m.d.sync += settings[Setting.TAG].eq(settings[Setting.TAG] + 1)
        with m.If(core.sample.valid):
            m.d.sync += reporter.frame.last_sample_at.eq(core.now)

        for stage in (inspection, calibration):
            m.d.comb += [stage.leader.eq(finder.leader.measures), stage.trailer.eq(trailer.measures)]
        m.d.comb += [
            finder.sample.eq(sample),
            finder.slot_begins.eq(slot_begins),
            resize.load.eq(load),
            resize.rows.eq(header.content.rows),
            resize.columns.eq(header.content.columns),
            resize.look_up.eq(header.known),
            resize.pixel.eq(finder.pixel),
            calibration.header.eq(header.content),
            calibration.start.eq(trailer.stepped & header.sound & resize.found),
            inspection.limits.eq(settings[: Setting.GUARDS]),
            inspection.count.eq(trailer.count),
            inspection.odd.eq(header.content.sequence[0]),
            self.question.load.eq(load),
            self.question.cell.eq(resize.cell),
            self.question.line.eq(calibration.line),
            reporter.load.eq(load),
            reporter.limits.eq(settings[Setting.GUARDS :]),
            reporter.now.eq(core.now),
            reporter.frame.tag.eq(settings[Setting.TAG]),
            reporter.frame.sequence.eq(header.content.sequence),
            reporter.frame.base.eq(calibration.base),
            reporter.answer.eq(self.answer),
            reporter.address.eq(core.address),
            self.word.eq(reporter.word),
        ]
        m.d.sync += self.question.begun.eq(self.question.begun ^ calibration.done)
        whole = delayed(m.d.sync, trailer.ended & header.sound & resize.found & calibration.fits)
        m.d.comb += reporter.accepted.eq(whole & inspection.sound)
        return m
