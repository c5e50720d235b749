"""The classifier: it finds each slot's frame, resizes it as it arrives, and reports the micro-CNN's decision."""

from amaranth import ClockDomain, ClockSignal, DomainRenamer, Module
from amaranth.lib.wiring import Component, In, Out

from pdedge_gateware.design.classifier.network import Network
from pdedge_gateware.design.classifier.receiver import FROM_CORE, Receiver


class Classifier(Component):
    """A simulation runs the two halves apart from the core, and passes stand-ins for them."""

    def __init__(self, receiver: Component | None = None, network: Component | None = None) -> None:
        self.receiver, self.network = receiver or Receiver(), network or Network()
        super().__init__({"core": In(FROM_CORE), "word": Out(32)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # Nothing here moves until the core, once out of its reset, feeds it. That spares 3,000 registers a wire.
        m.domains.bus = bus = ClockDomain(reset_less=True, local=True)
        m.d.comb += bus.clk.eq(ClockSignal())
        m.submodules.receiver = receiver = DomainRenamer("bus")(self.receiver)
        m.submodules.network = network = DomainRenamer("bus")(self.network)
        m.d.comb += [receiver.core.eq(self.core), self.word.eq(receiver.word)]
        m.d.comb += [network.question.eq(receiver.question), receiver.answer.eq(network.answer)]
        return m
