"""The timing of both converters: all the logic that runs on the fast clock, `tick`."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.wiring import Component, In, Out

from pdedge_device.drivers.registers import MID_SCALE, TICKS_PER_CONVERSION, TICKS_PER_SAMPLE
from pdedge_gateware.design.crossing import sampled

# `live` (the run has begun) travels beside a code from the DAC to the ADC.
SAMPLE = data.StructLayout({"code": 8, "live": 1})

# They change only between runs.
PIN_SETTINGS = data.StructLayout(
    {
        "phase": range(TICKS_PER_SAMPLE),
        "capture_tick": range(TICKS_PER_CONVERSION),
        "zero": 8,
        "loopback": 1,
        "peak": 1,
        "twos_complement": 1,
    }
)

# `adc_ck` has a level for each half of the next tick, so that it can be high for half of five ticks.
PADS = {"dac_ck": Out(1), "dac_data": Out(8), "adc_ck": Out(2), "adc_data": In(8)}

HALF_PERIOD = TICKS_PER_SAMPLE // 2
# The ADC's clock passes three registers more than the DAC's: a comparison, its own count, and the output cell.
DAC_RISES = 3
DAC_FALLS = DAC_RISES + HALF_PERIOD


class ConverterPins(Component):
    """Once a sample, as the DAC's clock falls, it takes `played`, renews `converted` and flips `exchanged`. The other
    side then has most of a sample period to read the one and renew the other.

    The ADC's pins are read as its clock rises, a whole period after the edge that changed them, or in peak mode
    `capture_tick` ticks later. A peak is the code furthest from `zero`, the earliest of equals.
    """

    def __init__(self) -> None:
        exchange = {"played": In(SAMPLE), "converted": Out(SAMPLE), "exchanged": Out(1)}
        super().__init__({"settings": In(PIN_SETTINGS), **exchange, **PADS})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        settings = PIN_SETTINGS(sampled(m, self.settings, "tick", "settings"))
        played = SAMPLE(sampled(m, self.played, "tick", "played"))
        sign = Mux(settings.twos_complement, MID_SCALE, 0)

        tick = _count(m, "tick", TICKS_PER_SAMPLE)
        exchange = Signal()
        align = Signal()
        m.d.tick += [exchange.eq(tick == DAC_FALLS - 1), align.eq(tick == settings.phase)]
        adc_tick = _count(m, "adc_tick", TICKS_PER_SAMPLE, align)
        fast_tick = _count(m, "fast_tick", TICKS_PER_CONVERSION, align)
        m.d.tick += [
            self.dac_ck.eq(_among(tick, range(DAC_RISES, DAC_FALLS))),
            self.adc_ck.eq(
                Mux(settings.peak, _square(fast_tick, TICKS_PER_CONVERSION), _square(adc_tick, TICKS_PER_SAMPLE))
            ),
        ]

        waiting = Signal(SAMPLE)
        on_air = Signal(SAMPLE)
        at_adc_edge = Signal(SAMPLE)
        result = Signal(SAMPLE)
        with m.If(exchange):
            m.d.tick += [waiting.eq(played), self.converted.eq(result), self.exchanged.eq(~self.exchanged)]
            m.d.tick += self.dac_data.eq(Mux(settings.loopback, MID_SCALE, played.code) ^ sign)
        with m.If(tick == 1):
            m.d.tick += on_air.eq(waiting)
        with m.If(adc_tick == 0):
            m.d.tick += at_adc_edge.eq(on_air)

        # The ADC's clock rises at its pad as these counts turn 2, and `pins` is what that same edge has sampled.
        pins = Signal(8, reset_less=True)
        take = Signal()
        first = Signal()
        chosen = Cat(fast_tick == (n + 1) % TICKS_PER_CONVERSION for n in range(TICKS_PER_CONVERSION))
        m.d.tick += [
            pins.eq(self.adc_data),
            take.eq(Mux(settings.peak, chosen.bit_select(settings.capture_tick, 1), adc_tick == 1)),
            first.eq(_among(adc_tick, range(1, 1 + TICKS_PER_CONVERSION))),
        ]
        reading = Signal(SAMPLE)
        opens_group = Signal()
        with m.If(take):
            m.d.tick += [reading.code.eq(Mux(settings.loopback, at_adc_edge.code, pins ^ sign)), opens_group.eq(first)]
            m.d.tick += reading.live.eq(at_adc_edge.live)
        m.d.comb += result.eq(_strongest(m, reading, take, opens_group, settings.zero))
        return m


def _count(m: Module, name: str, period: int, restart: Value | int = 0) -> Signal:
    count = Signal(range(period), name=name)
    m.d.tick += count.eq(Mux(restart | (count == period - 1), 0, _table(count, [n + 1 for n in range(period)])))
    return count


def _table(index: Value, entries: list[int]) -> Value:
    """As plain gates. A comparison or a sum would take a carry chain, which is slower than one look-up table."""
    masks = [
        sum((entry >> bit & 1) << n for n, entry in enumerate(entries)) for bit in range(max(entries).bit_length())
    ]
    return Cat(Value.cast(mask).bit_select(index, 1) for mask in masks)


def _among(count: Value, ticks: range) -> Value:
    return _table(count, [int(n in ticks) for n in range(ticks.stop)])


def _square(count: Value, period: int) -> Value:
    """High for the first half of an odd number of ticks."""
    return Cat(_among(count, range(period // 2 + 1)), _among(count, range(period // 2)))


def _strongest(m: Module, reading: Signal, take: Value, opens_group: Value, zero: Value) -> Signal:
    """Of the last whole group. A reading stands for five ticks, so each step of the comparison has one of its own."""
    distance = Signal(9)
    strength = Signal(8)
    stronger = Signal()
    best = Signal(SAMPLE)
    best_strength = Signal(8)
    result = Signal(SAMPLE)
    since_take = Signal(4)
    m.d.tick += [
        since_take.eq(Cat(take, since_take)),
        distance.eq(reading.code - zero),
        strength.eq(abs(distance.as_signed())),
        stronger.eq(strength > best_strength),
    ]
    with m.If(since_take[-1] & (opens_group | stronger)):
        m.d.tick += [best.eq(reading), best_strength.eq(strength)]
    with m.If(since_take[-1] & opens_group):
        m.d.tick += result.eq(best)
    return result
