"""The int8 micro-CNN, on a clock of its own."""

from amaranth import Module, Signal
from amaranth.lib import data
from amaranth.lib.wiring import Component, In, Out

from pdedge_gateware.design.classifier.calibration import LINE
from pdedge_gateware.design.classifier.network.convolutions import Convolutions
from pdedge_gateware.design.classifier.network.dense import CLASS_SUMS, Dense
from pdedge_gateware.design.classifier.network.stretch import LEVEL, Stretch
from pdedge_gateware.design.classifier.parts import LOAD, delayed
from pdedge_gateware.design.classifier.resize import CELL
from pdedge_gateware.design.crossing import sampled, synchronised

# `begun` and `ended` change once for each frame. What goes with one stands still from then until it has been used.
QUESTION = data.StructLayout({"load": LOAD, "cell": CELL, "line": LINE, "begun": 1})
ANSWER = data.StructLayout({"sums": CLASS_SUMS, "floor": LEVEL, "range": LEVEL.width, "ended": 1})
NETWORK_PORTS = {"question": In(QUESTION), "answer": Out(ANSWER)}


class Network(Component):
    """The `question` is on the bus clock, and the `answer` on the clock `network`."""

    def __init__(self) -> None:
        self.stretch, self.convolutions, self.dense = Stretch(), Convolutions(), Dense()
        super().__init__(NETWORK_PORTS)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.stretch = stretch = self.stretch
        m.submodules.convolutions = convolutions = self.convolutions
        m.submodules.dense = dense = self.dense
        question, answer = self.question, self.answer

        begun = synchronised(m, question.begun, "network", "begun")
        start = delayed(m.d.network, begun != delayed(m.d.network, begun))
        ended = Signal()
        m.d.network += ended.eq(ended ^ dense.done)
        m.d.comb += [
            stretch.cell.eq(question.cell),
            stretch.line.eq(sampled(m, question.line, "network", "line")),
            stretch.start.eq(start),
            convolutions.load.eq(question.load),
            convolutions.byte.eq(stretch.byte),
            convolutions.place.eq(stretch.place),
            dense.load.eq(question.load),
            dense.start.eq(start),
            dense.features.eq(convolutions.features),
            dense.valid.eq(convolutions.valid),
            answer.sums.eq(dense.sums),
            answer.floor.eq(stretch.floor),
            answer.range.eq(stretch.range),
            answer.ended.eq(ended),
        ]
        return m
