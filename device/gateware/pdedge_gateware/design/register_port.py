"""The processor's reads and writes, one word at a time."""

from amaranth import Module, Signal
from amaranth.lib.wiring import Component, In, Out

from pdedge_gateware.design.axi import GENERAL_PORT, Inbox, withdraw_when_taken


class RegisterPort(Component):
    """Every address answers, and every burst, for the Zynq has no bus time-out. Only whole words are written.

    `read_data` may take a cycle to follow `read_address`.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "bus": In(GENERAL_PORT),
                "write": Out(1),
                "write_address": Out(32),
                "write_data": Out(32),
                "read_address": Out(32),
                "read_data": In(32),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        withdraw_when_taken(m, self.bus.b, self.bus.r)
        self._serve_writes(m)
        self._serve_reads(m)
        return m

    def _serve_writes(self, m: Module) -> None:
        request, beat, response = Inbox(m, self.bus.aw, "aw"), Inbox(m, self.bus.w, "w"), self.bus.b
        m.d.comb += self.write_data.eq(beat["data"])
        with m.FSM(name="writing"):
            with m.State("address"):
                m.d.comb += request.wanted.eq(~response.valid)
                with m.If(request.taken):
                    m.d.sync += [self.write_address.eq(request["addr"]), response.id.eq(request["id"])]
                    m.next = "data"
            with m.State("data"):
                m.d.comb += beat.wanted.eq(1)
                with m.If(beat.taken):
                    m.d.comb += self.write.eq(beat["strb"].all())
                    m.d.sync += self.write_address.eq(self.write_address + 4)
                    with m.If(beat["last"]):
                        m.d.sync += response.valid.eq(1)
                        m.next = "address"

    def _serve_reads(self, m: Module) -> None:
        request, reply = Inbox(m, self.bus.ar, "ar"), self.bus.r
        beats_left = Signal.like(self.bus.ar.len)
        with m.FSM(name="reading"):
            with m.State("address"):
                m.d.comb += request.wanted.eq(~reply.valid)
                with m.If(request.taken):
                    m.d.sync += [self.read_address.eq(request["addr"]), beats_left.eq(request["len"])]
                    m.d.sync += reply.id.eq(request["id"])
                    m.next = "looking up"
            with m.State("looking up"):  # between the beats of a burst, `reply.valid` gives this cycle
                m.next = "data"
            with m.State("data"), m.If(~reply.valid):
                m.d.sync += [reply.valid.eq(1), reply.data.eq(self.read_data), reply.last.eq(beats_left == 0)]
                m.d.sync += [self.read_address.eq(self.read_address + 4), beats_left.eq(beats_left - 1)]
                with m.If(beats_left == 0):
                    m.next = "address"
