"""A frame's header, from its symbols."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data
from amaranth.lib.wiring import Component, In, Out

from pdedge_device.framing.slot import HEADER, HEADER_SYMBOLS, VERSION

SINGLE = data.StructLayout({"mantissa": 23, "exponent": 8, "negative": 1})  # IEEE 754
FIELDS = data.StructLayout(
    {"version": 8, "sequence": 16, "rows": 16, "columns": 32, "gap": 32, "scale": SINGLE, "zero": SINGLE}
)
CRC_POLYNOMIAL, CRC_START = 0x1021, 0xFFFF  # CCITT, as in binascii.crc_hqx
GAP_BITS = 24

# A frame of bytes has a scale below 1.26 and a zero from −33 to 255. Both become fixed-point numbers.
SCALE_FRACTION, ZERO_FRACTION = 23, 15
CONTENT = data.StructLayout(
    {"sequence": 16, "rows": 16, "columns": 32, "gap": GAP_BITS, "scale": 24, "zero": signed(25)}
)


class Header(Component):
    """`content` is there from `known` on, before the checksum arrives. `sound` holds only after the last bit."""

    def __init__(self) -> None:
        super().__init__(
            {"begin": In(1), "bit": In(1), "valid": In(1), "content": Out(CONTENT), "known": Out(1), "sound": Out(1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        count = Signal(range(HEADER_SYMBOLS + 1))
        crc = Signal(16)
        bits = Signal(8 * HEADER.size)
        complete = Signal()

        m.d.sync += [complete.eq(0), self.known.eq(complete)]
        with m.If(self.begin):
            m.d.sync += [count.eq(0), crc.eq(CRC_START)]
        with m.Elif(self.valid & (count != HEADER_SYMBOLS)):
            m.d.sync += [count.eq(count + 1), crc.eq(crc << 1 ^ Mux(crc[-1] ^ self.bit, CRC_POLYNOMIAL, 0))]
            with m.If(count < len(bits)):
                m.d.sync += [bits.eq(Cat(self.bit, bits)), complete.eq(count == len(bits) - 1)]

        fields, content = FIELDS(Cat(bits.word_select(byte, 8) for byte in reversed(range(HEADER.size)))), self.content
        scale, scale_fits = _magnitude(fields.scale, SCALE_FRACTION)
        zero, zero_fits = _magnitude(fields.zero, ZERO_FRACTION)
        m.d.comb += [content[name].eq(fields[name]) for name in ("sequence", "rows", "columns", "gap")]
        m.d.sync += [content.scale.eq(scale), content.zero.eq(Mux(fields.zero.negative, -zero, zero))]
        fits = scale_fits & ~fields.scale.negative & zero_fits & (fields.gap[GAP_BITS:] == 0)
        m.d.sync += self.sound.eq((count == HEADER_SYMBOLS) & (crc == 0) & (fields.version == VERSION) & fits)
        return m


def _magnitude(single: data.View, fraction: int) -> tuple[Value, Value]:
    """In 24 bits, so many of them after the point; and whether that is enough."""
    shift = 127 + len(single.mantissa) - fraction - single.exponent
    return Mux(shift < 32, Cat(single.mantissa, 1) >> shift[:5], 0), shift >= 0
