"""From a channel's sum of integer products to its value: sum × multiplier + bias."""

from collections.abc import Sequence

from amaranth import Module, Value
from amaranth.lib import data

from pdedge_device.fabric.interface import MULTIPLIER_FRACTION, VALUE_FRACTION, Region
from pdedge_gateware.design.classifier.parts import KEPT, delayed, loaded

RESCALE_CYCLES = 6
MOST_CHANNELS = 64
HALF = MULTIPLIER_FRACTION - VALUE_FRACTION  # of a multiplier's bits, for each of two DSPs


def rescaled(
    m: Module, domain: str, load: data.View, region: Region, channel: Value, sums: Sequence[Value]
) -> list[Value]:
    """Rounded down to VALUE_FRACTION bits, RESCALE_CYCLES later."""
    clocked = m.d[domain]
    scales = delayed(clocked, loaded(m, load, region, 2, MOST_CHANNELS, domain, channel), attrs=KEPT)
    multiplier = delayed(clocked, scales[:32])
    bias = delayed(clocked, scales[32:].as_signed(), 2)
    values = []
    for total in sums:
        total = delayed(clocked, delayed(clocked, total, 2, KEPT))
        fine, coarse = (delayed(clocked, total * half) for half in (multiplier[:HALF], multiplier[HALF:]))
        values.append(delayed(clocked, delayed(clocked, coarse + bias) + (delayed(clocked, fine) >> HALF)))
    return values
