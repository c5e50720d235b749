"""Pmod DA4 (AD5628) on Pmod B and Pmod AD2 (AD7991) on Pmod A, under the stock base overlay, a sample at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pdedge_device.converter import PATIENCE, Block, Codes, Converter, ConverterStatus, StallError, play_and_capture
from pdedge_device.converter.profile import Profile
from pdedge_device.drivers.library import wait_for
from pdedge_device.drivers.overlay import OverlayConverter
from pdedge_device.errors import BoardError, InputError

DAC_PORT, ADC_PORT = "iop_pmodb", "iop_pmoda"
SHARED_PINS = "pmoda_rp_pin_sel"  # on the Z2, 0 gives them to Pmod A and 1 to the Raspberry Pi header
ADC_REFERENCE = 2.048  # volts
DAC_STEP, ADC_STEP = 2.5 / 4096, ADC_REFERENCE / 4096

# The mailbox of pynq's firmware (pmod_dac.c, pmod_adc.c): the command word is cleared when the command is done.
COMMAND = 0xFFC
WRITE_CHANNEL_A, DAC_CODE_SHIFT = 0x03, 20
READ_RAW_V1 = 0x13  # its volts are 2.3% low, for the firmware truncates the reference to 2

LEVEL_SAMPLES = 32
_REMEDY = "put the DA4 on Pmod B and the AD2 on Pmod A, and join output A to input V1"


def check_profile(profile: Profile) -> None:
    low, high = profile.volts
    if not 0 <= low < high <= ADC_REFERENCE:
        raise InputError(f"expected volts within the AD2's 0 to {ADC_REFERENCE}, found {low:g} to {high:g}")


def check_wiring(converter: Converter) -> str:
    """pynq's firmware ignores the I2C result (ad7991.c), so it answers with nothing plugged in. Two levels tell."""
    profile = converter.profile
    played = np.rint(np.array([0.25, 0.75]) * profile.top_code).astype(profile.dtype)
    capture = play_and_capture(converter, played.repeat(LEVEL_SAMPLES))
    if capture.status.stalled:
        raise BoardError(f"expected two levels from the Pmods, found {', '.join(capture.status.faults)}; {_REMEDY}")
    heard = np.median(capture.samples.reshape(2, -1), axis=1)
    sent, found = (
        " and ".join(f"{volts:.2f} V" for volts in np.interp(codes, (0, profile.top_code), profile.volts))
        for codes in (played, heard)
    )
    if np.ptp(heard) < np.ptp(played) / 2:
        raise BoardError(f"expected the AD2 to follow the DA4 to {sent}, found {found}; {_REMEDY}")
    return f"the DA4 played {sent}, and the AD2 read {found}"


class PmodConverter(OverlayConverter):
    """Codes span the profile's `volts` on both sides, though the two converters have different references."""

    description = "Pmod DA4 and AD2, analog but slow: the 28×28 image and short test signals only"
    paced = False
    longest_block = 2048
    _status = ConverterStatus()
    _signals: Sequence[Codes] = ()

    def _inspect(self) -> list[int]:
        check_profile(self.profile)
        low, high = self.profile.volts
        self._lowest, self._step = low, (high - low) / self.profile.top_code
        if not {DAC_PORT, ADC_PORT} <= set(self._design.hierarchy_dict):
            found = self._design.bitfile_name
            raise BoardError(f"expected the base overlay's Pmod processors, found none in {found}; use base.bit")
        return []

    def _attach(self) -> None:
        if SHARED_PINS in self._design.gpio_dict:
            gpio = self.overlay.pynq.GPIO
            gpio(gpio.get_gpio_pin(self._design.gpio_dict[SHARED_PINS]["index"]), "out").write(0)
        self._dac = self.overlay.pynq.lib.Pmod_DAC(getattr(self._design, DAC_PORT).mb_info).microblaze
        self._adc = self.overlay.pynq.lib.Pmod_ADC(getattr(self._design, ADC_PORT).mb_info).microblaze

    def start(self, length: int, signals: Sequence[Codes] = (), slots: int | None = None, peak: bool = False) -> None:
        if peak:
            raise InputError("expected a driver with a peak mode, found the Pmod converters; use the profile an108")
        if self._status.stalled:
            self._dac.program()
            self._adc.program()
        self._signals = signals or [self.profile.rest(length)]
        self._slot, self._slots, self._status = 0, slots, ConverterStatus()

    def read(self) -> Block | None:
        if not self._signals or self._slot == self._slots:
            return None
        volts = self._lowest + self._step * self._signals[self._slot % len(self._signals)]
        readings = []
        due = self.clock.now()
        for code in np.rint(volts / DAC_STEP).astype(int).tolist():
            self.clock.sleep_until(due)
            due += 1 / self.profile.sample_rate
            self._command(self._dac, "DA4", code << DAC_CODE_SHIFT | WRITE_CHANNEL_A)
            self._command(self._adc, "AD2", READ_RAW_V1)
            readings.append(self._adc.read_mailbox(0))
        time = self.clock.now()
        codes = np.rint((np.array(readings) * ADC_STEP - self._lowest) / self._step)
        self._slot += 1
        return Block(codes.clip(0, self.profile.top_code).astype(self.profile.dtype), self._slot - 1, time)

    def stop(self) -> None:
        self._signals = ()

    def status(self) -> ConverterStatus:
        return self._status

    def _command(self, processor: Any, module: str, command: int) -> None:
        """`Pmod_DAC.write` and `Pmod_ADC.read_raw` send the same words, but would wait for ever."""
        processor.write_non_blocking_command(command)
        if not wait_for(lambda: processor.read_mailbox(COMMAND) == 0, self.clock):
            self._status = ConverterStatus(faults=(f"Pmod {module}: no answer",), stalled=True)
            raise StallError(
                f"expected an answer from the Pmod {module} within {PATIENCE:g} s, found none; "
                "check that the DA4 is on Pmod B and the AD2 on Pmod A"
            )
