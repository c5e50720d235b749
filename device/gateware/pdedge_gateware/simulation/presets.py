"""What may be wrong with the `rtl` board: all that the analog model knows, and flaws that only gateware can meet."""

from dataclasses import dataclass, replace

from pdedge_device.converter.profile import Profile
from pdedge_device.errors import InputError
from pdedge_device.simulator import analog
from pdedge_device.simulator.converter import chain_of

DRIVER = "rtl"
ALL_BITS = 2**64 - 1


@dataclass(frozen=True)
class Delays:
    """In nanoseconds. The first two are the data sheets' figures, and the rest are estimates."""

    settling: float = 35.0  # of the AD9708, to 0.1%
    output: float = 25.0  # of the AD9280, from its clock to its data
    round_trip: float = 10.0  # the FPGA's pads, the series resistor and the wires, out and back
    skew: float = 3.0  # by which a data line may be early or late


@dataclass(frozen=True)
class Flaws:
    delays: Delays = Delays()
    sound_bits: int = ALL_BITS  # of the memory's words; the others stay 0
    crystal: float = 50e6  # Hz


PRESETS = {
    "late-adc": Flaws(Delays(output=43)),
    "marginal-capture": Flaws(Delays(skew=20)),
    "bad-memory": Flaws(sound_bits=ALL_BITS & ~(1 << 21)),
    "wrong-clock": Flaws(crystal=100e6 / 3),
}


def rtl_profile(profile: Profile, preset: str = "") -> Profile:
    """The profile's limits and options stay, and the simulated gateware stands in for its driver."""
    known = [*analog.PRESETS, *PRESETS]
    if preset and preset not in known:
        raise InputError(f"expected a preset of the simulated gateware ({', '.join(known)}), found {preset!r}")
    return replace(profile, driver=DRIVER, options=profile.options | ({"preset": preset} if preset else {}))


def chain_and_flaws(profile: Profile) -> tuple[analog.Chain, Flaws]:
    if flaws := PRESETS.get(profile.options.get("preset", "")):
        return analog.HEALTHY, flaws
    return chain_of(profile), Flaws()
