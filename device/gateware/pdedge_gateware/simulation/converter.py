"""The driver `rtl`: that of the board, on a simulated chip."""

from collections.abc import Sequence

from pdedge_device.converter import Block, Codes
from pdedge_device.converter.profile import Profile
from pdedge_device.drivers.axi_dma import GatewareConverter, check_profile
from pdedge_device.simulator.sensor import Clip
from pdedge_device.system.clock import Clock, VirtualClock
from pdedge_gateware.identity import identity
from pdedge_gateware.simulation import build
from pdedge_gateware.simulation.chip import SimulatedChip
from pdedge_gateware.simulation.sensor import Sensor


class RtlConverter(GatewareConverter):
    """It keeps the simulation's time, whatever clock it is given. With a virtual one, the CPU's work takes none."""

    simulated_gateware = True

    def __init__(self, profile: Profile, clock: Clock) -> None:
        check_profile(profile)
        timed = not isinstance(clock, VirtualClock)
        self.chip = SimulatedChip(profile, build.library(identity()), identity(), timed)
        super().__init__(profile, self.chip.clock, self.chip)
        route = "digital loopback, no converter" if profile.digital else "with simulated converters"
        self.description = f"simulated gateware, {route}"
        self._length = 0

    def hear(self, clips: Sequence[Clip]) -> None:
        """From now on the ADC and the sync input get these clips, and not the DAC. A run ends when they do."""
        self.chip.surroundings.sensor = Sensor(clips)

    def start(self, length: int, signals: Sequence[Codes] = (), slots: int | None = None, peak: bool = False) -> None:
        super().start(length, signals, slots, peak)
        self._length = length

    def read(self) -> Block | None:
        sensor = self.chip.surroundings.sensor
        return None if sensor and sensor.remaining < self._length / 2 else super().read()
