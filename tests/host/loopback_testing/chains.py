"""Random chains whose true figures are known from their equations, and a quick way to validate one."""

import math
from dataclasses import replace
from itertools import combinations, product

import numpy as np

from pdedge.loopback_testing.instrument import Instrument
from pdedge.loopback_testing.procedure import measure_chain
from pdedge.loopback_testing.result import Validation
from pdedge_device.converter import open_converter, play_and_capture
from pdedge_device.converter.profile import Limits, Profile
from pdedge_device.simulator.analog import Chain, Wiring
from pdedge_device.system.clock import VirtualClock

LIMITS = Limits()
SIM = Profile()
FRAME = 570 * 440
WIRINGS = [
    *(("stuck-bit", Wiring(stuck=stuck)) for stuck in product(range(8), (0, 1))),
    *(("swapped-bits", Wiring(swapped=pair)) for pair in combinations(range(8), 2)),
]


def instrument(chain, seed=0, profile=SIM):
    converter = open_converter(
        replace(profile, driver="simulated", options={"chain": chain, "seed": seed}), VirtualClock()
    )
    return Instrument(profile, lambda codes, repeats, phase: play_and_capture(converter, codes, repeats))


def validate(chain, seed=0, profile=SIM):
    """All but the payload, on a virtual clock."""
    return Validation("sim", "the host", measure_chain(instrument(chain, seed, profile)))


def corner(bandwidth):
    """Of the one-pole filter whose samples are 3 dB down at this share of the rate."""
    b = 2 - math.cos(2 * math.pi * bandwidth)
    return -math.log(b - math.sqrt(b * b - 1)) / (2 * math.pi)


def droop_time(droop):
    return -FRAME / math.log1p(-droop) if droop else math.inf


def healthy(random):
    """Every figure at once anywhere within its limit, and right on it one time in three."""

    def share():
        return min(random.uniform(0, 1.5), 1)

    def signed():
        return share() * random.choice([-1, 1])

    rails = tuple(side * (1 - 2 * LIMITS.clipping * share() * random.integers(2)) for side in (-1, 1))
    chain = Chain(
        inverted=bool(random.integers(2)),
        rails=rails,
        bandwidth=corner(LIMITS.bandwidth) / max(share(), 0.05),
        droop_time=droop_time(LIMITS.droop * share()),
        delay=round(LIMITS.delay * share()),
        noise=LIMITS.noise * share() * (random.random() > 0.1),
    )
    return bent(chain, 1 + LIMITS.gain_error * signed(), LIMITS.offset * signed(), LIMITS.inl * share(), random)


def bent(chain, gain, offset, inl, random):
    """With a random bend, such that the least-squares line over the unclipped codes has this gain, offset and INL."""
    sign = -1 if chain.inverted else 1
    swing = np.linspace(-1, 1, 256)
    inside = (
        (abs(sign * gain * 127.5 * swing + offset) <= 127.5) & (swing >= chain.rails[0]) & (swing <= chain.rails[1])
    )
    swing = swing[inside]
    bow, compression = random.normal(size=2)
    bend = bow * swing**2 - compression * swing**3
    slope, middle = np.polyfit(swing, bend, 1)
    scale = inl / abs(bend - slope * swing - middle).max()
    gain, offset = gain - scale * slope / 127.5, offset - sign * scale * middle
    return replace(chain, gain=gain, offset=offset, bow=scale * bow, compression=scale * compression)


def faulty(cause, random):
    """A healthy chain but for one fault: 1.5 times its limit one time in three, or anything up to far worse."""

    def times(most):
        return 1.5 * (most / 1.5) ** max(random.uniform(-0.5, 1), 0)

    chain = healthy(random)
    rail = 1 - 2 * LIMITS.clipping * times(4)
    faults = {
        "open-cable": {"connected": False, "noise": random.choice([chain.noise, times(20)])},
        "clipping": {"rails": [(-rail, rail), (-1, rail), (-rail, 1)][random.integers(3)]},
        "noisy": {"noise": LIMITS.noise * times(30)},
        "low-bandwidth": {"bandwidth": corner(LIMITS.bandwidth / times(30))},
        "ac-coupled": {"droop_time": droop_time(LIMITS.droop * 1.5) * 1.5 / times(300_000)},
        "dropped-samples": {"drop_rate": times(1000) / 60_000},
        "dma-stall": {"stall_after": int(random.integers(2 * FRAME))},
    }
    return replace(chain, **faults[cause])
