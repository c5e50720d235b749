"""The sweep of peak mode's capture tick, on the analog model with an ADC whose outputs may be caught changing."""

from dataclasses import replace

import numpy as np
import pytest

from pdedge.loopback_testing.procedure import measure_chain
from pdedge.loopback_testing.result import Validation
from pdedge_device.converter.profile import Profile
from pdedge_device.drivers.registers import DEFAULT_CAPTURE_TICK
from pdedge_device.simulator.analog import HEALTHY, PRESETS
from tests.host.loopback_testing.chains import SIM, instrument

TICKS = 5


def validate(bad, chain=HEALTHY, profile=SIM, late_bits=0b0100_0000, chance=0.01):
    """At the `bad` ticks, some lines now and then still hold the conversion before."""
    plain, random = instrument(chain, profile=profile), np.random.default_rng(0)

    def capture_peaks(codes, repeats, phase, tick):
        capture = plain.play_and_capture(codes, repeats, phase)
        late = late_bits * (random.random(len(capture.samples)) < chance * (tick in bad))
        return replace(capture, samples=capture.samples & ~late | np.roll(capture.samples, 1) & late)

    return Validation("sim", "the host", measure_chain(replace(plain, capture_peaks=capture_peaks), 1, TICKS))


@pytest.mark.parametrize(
    ("bad", "ticks", "verdict"),
    [
        ((), {DEFAULT_CAPTURE_TICK}, "pass"),
        ((3,), {0, 1}, "pass"),
        ((2, 3), {0}, "pass"),
        ((0, 1, 2), {3, 4}, "marginal"),
        ((2, 4), {0, 1}, "marginal"),
        ((0, 2, 3, 4), {None}, "fail"),
        (range(TICKS), {None}, "fail"),
    ],
)
def test_the_middle_of_the_clean_window_is_chosen_and_a_narrow_one_is_named(bad, ticks, verdict):
    validation = validate(bad)
    assert validation.capture_tick in ticks and validation.figures["capture_window"].verdict == verdict
    assert [finding.cause for finding in validation.findings] == ["marginal-capture"] * (verdict == "fail")


def test_the_crossings_are_the_adcs_whatever_the_gain_and_offset():
    chain = replace(HEALTHY, inverted=True, gain=0.9, offset=5.8)
    assert validate((2, 3), chain).capture_tick == 0


@pytest.mark.parametrize("name", ["noisy", "low-bandwidth", "ac-coupled", "clipping"])
def test_another_fault_is_not_taken_for_a_marginal_capture(name):
    assert [finding.cause for finding in validate((), PRESETS[name]).findings] == [name]


def test_a_profile_without_peak_mode_passes_and_stores_no_tick():
    validation = validate(range(TICKS), profile=Profile(options={"peak_mode": False}))
    assert validation.passed and validation.capture_tick is None
    assert validation.figures["capture_window"].method == "the profile turns peak mode off"
