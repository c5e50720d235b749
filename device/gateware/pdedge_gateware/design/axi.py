"""The two AXI3 ports of the processor (UG585, chapter 5), and handshakes that keep logic away from them."""

from amaranth import Module, Signal
from amaranth.lib.wiring import Component, In, Out, Signature

from pdedge_device.drivers.registers import LINE_BYTES

WORD_BYTES = 8
WORD_BITS = 8 * WORD_BYTES
LINE_WORDS = LINE_BYTES // WORD_BYTES
LINE_SHIFT = LINE_BYTES.bit_length() - 1
LINE_NUMBER_BITS = 32 - LINE_SHIFT
OKAY = 0
INCREMENTING = 1


def _channel(fixed: dict[str, tuple[int, int]] | None = None, **widths: int) -> Signature:
    """As its source sees it. `fixed` has the width and the value of each field that never changes."""
    constants = {name: Out(width, init=value) for name, (width, value) in (fixed or {}).items()}
    return Signature({"valid": Out(1), "ready": In(1), **{name: Out(w) for name, w in widths.items()}, **constants})


# Both are as the master sees them, less the signals that we ignore.
GENERAL_PORT = Signature(
    {
        "aw": Out(_channel(addr=32, id=12)),
        "w": Out(_channel(data=32, strb=4, last=1)),
        "b": In(_channel({"resp": (2, OKAY)}, id=12)),
        "ar": Out(_channel(addr=32, id=12, len=4)),
        "r": In(_channel({"resp": (2, OKAY)}, data=32, id=12, last=1)),
    }
)

_LINE_BURST = {
    "len": (4, LINE_WORDS - 1),
    "size": (2, WORD_BYTES.bit_length() - 1),
    "burst": (2, INCREMENTING),
    "cache": (4, 0),  # not bufferable, so a write is acknowledged by the memory itself
    **{name: (width, 0) for name, width in {"id": 6, "lock": 2, "prot": 3, "qos": 4}.items()},
}
MEMORY_PORT = Signature(
    {
        "aw": Out(_channel(_LINE_BURST, addr=32)),
        "w": Out(_channel({"id": (6, 0), "strb": (WORD_BYTES, 2**WORD_BYTES - 1)}, data=WORD_BITS, last=1)),
        "b": In(_channel(resp=2)),
        "ar": Out(_channel(_LINE_BURST, addr=32)),
        "r": In(_channel(data=WORD_BITS, resp=2)),
    }
)


def flat_ports(component: Component) -> dict[str, Signal]:
    """By the names that AXI gives them, such as `gp_awaddr`."""
    return {
        path[0] + "_" * (len(path) > 1) + "".join(path[1:]): signal
        for path, _, signal in component.signature.flatten(component)
    }


class Inbox:
    """The receiving end of a channel. Each input goes straight into a flip-flop, and READY comes straight from one.

    AXI holds an offer until it is taken, so the copy from the cycle before is good. A beat takes three cycles.
    """

    def __init__(self, m: Module, channel: Component, name: str) -> None:
        self.wanted = Signal(name=f"{name}_wanted")
        self.taken = channel.ready  # high for the one cycle of each handshake
        self._copies = {}
        for field in channel.signature.members.keys() - {"ready"}:
            self._copies[field] = Signal(len(getattr(channel, field)), name=f"{name}_{field}", reset_less=True)
        m.d.sync += [self._copies[field].eq(getattr(channel, field)) for field in sorted(self._copies)]
        stale = Signal(name=f"{name}_stale")
        m.d.sync += [stale.eq(self.taken), self.taken.eq(self.wanted & self["valid"] & ~self.taken & ~stale)]

    def __getitem__(self, field: str) -> Signal:
        return self._copies[field]


def withdraw_when_taken(m: Module, *channels: Component) -> None:
    """The sending end. AXI gives VALID one cycle to fall, so READY alone passes a gate before its flip-flop."""
    for channel in channels:
        with m.If(channel.ready):
            m.d.sync += channel.valid.eq(0)
