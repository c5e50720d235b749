"""The classifier's two halves as models of their own, which are not evaluated while nothing in them changes.

Together they are ten times the size of the core, and the network works for a five-hundredth of a frame's time.
"""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib.wiring import Component, Flow, In, Member, Out

from pdedge_gateware.design.classifier import Classifier
from pdedge_gateware.design.classifier.network import NETWORK_PORTS, Network
from pdedge_gateware.design.classifier.receiver import RECEIVER_PORTS, Receiver

HALVES = {"receiver": Receiver, "network": Network}
BUS_BITS = 512  # more than either half has each way
# The ports of the core that lead to them.
HALF_PORTS = {f"{way}_{name}": flow(BUS_BITS) for name in HALVES for way, flow in (("to", Out), ("from", In))}


def _pins(half: Component, flow: Flow) -> Value:
    return Cat(signal for _, member, signal in half.signature.flatten(half) if member.flow == flow)


class Bundled(Component):
    """A half with all its inputs as one port, and all its outputs as another. No output follows an input at once."""

    def __init__(self, half: Component) -> None:
        super().__init__({"inputs": In(BUS_BITS), "outputs": Out(BUS_BITS)})
        self._half = half

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.half = self._half
        m.d.comb += [_pins(self._half, In).eq(self.inputs), self.outputs.eq(_pins(self._half, Out))]
        return m


class StandIn(Component):
    """It has a half's place in the core, and leads its pins to two of the core's ports."""

    def __init__(self, members: dict[str, Member]) -> None:
        super().__init__(members)
        self.to_half, self.from_half = Signal(BUS_BITS), Signal(BUS_BITS)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += [self.to_half.eq(_pins(self, In)), _pins(self, Out).eq(self.from_half)]
        return m


def hollow_classifier() -> Classifier:
    return Classifier(StandIn(RECEIVER_PORTS), StandIn(NETWORK_PORTS))
