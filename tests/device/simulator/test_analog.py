import math
from dataclasses import replace

import numpy as np
import pytest

from pdedge_device.errors import InputError
from pdedge_device.simulator.analog import HEALTHY, AnalogPath, Chain, Wiring, preset

CODES = np.random.default_rng(0).integers(256, size=3000).astype(np.uint8)
EVERY_FLAW = Chain(
    gain=1.2, offset=3.3, inverted=True, bandwidth=0.1, droop_time=500, delay=5, bow=2, compression=3, rails=(-0.9, 0.8)
)


def sample_by_sample(chain, codes):
    low_pass = capacitor = 0
    line = [0] * chain.delay
    for code in codes:
        swing = min(max(int(code) / 127.5 - 1, chain.rails[0]), chain.rails[1])
        level = -(127.5 * chain.gain * swing + chain.bow * swing**2 - chain.compression * swing**3)
        low_pass += (level - low_pass) * -math.expm1(-2 * math.pi * chain.bandwidth)
        capacitor += (low_pass - capacitor) * -math.expm1(-1 / chain.droop_time)
        line.append(low_pass - capacitor)
    return np.clip(np.array(line[: len(codes)]) + 127.5 + chain.offset, 0, 255)


@pytest.mark.parametrize("bits", [8, 12, 16])
def test_perfect_converters_change_nothing(bits):
    codes = np.arange(1 << bits)
    heard = AnalogPath(preset("ideal"), bits).carry(codes)
    assert np.array_equal(heard, codes)
    assert heard.dtype == (np.uint8 if bits == 8 else np.uint16)


@pytest.mark.parametrize("cuts", [[], [0, 1, 3, 3, 1000]])
def test_follows_the_circuit_equations_in_pieces_of_any_size(cuts):
    path = AnalogPath(EVERY_FLAW)
    heard = np.concatenate([path.carry(piece) for piece in np.split(CODES, cuts)])
    assert np.abs(heard - sample_by_sample(EVERY_FLAW, CODES)).max() < 0.501


def test_noise_has_its_level_and_follows_the_seed():
    rest = np.full(20_000, 100)
    first, again, other = (AnalogPath(Chain(noise=3), seed=seed).carry(rest) for seed in (1, 1, 2))
    assert first.std() == pytest.approx(3, rel=0.03)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_faults_act_on_their_own_side_of_the_cable():
    def heard(**faults):
        return AnalogPath(Chain(offset=1, **faults)).carry(np.array([0b0001, 0b0111])).tolist()

    assert heard(dac=Wiring(stuck=(1, 1))) == [0b0100, 0b1000]
    assert heard(adc=Wiring(stuck=(1, 1))) == [0b0010, 0b1010]
    assert heard(dac=Wiring(swapped=(0, 3))) == [0b1001, 0b1111]
    assert heard(adc=Wiring(swapped=(0, 3))) == [0b0010, 0b0001]


def test_an_open_cable_leaves_noise_at_mid_scale():
    assert np.abs(AnalogPath(preset("open-cable")).carry(CODES) - 127.5 - HEALTHY.offset).max() < 3


def test_dropped_samples_leave_the_rest_in_order():
    heard = AnalogPath(Chain(drop_rate=0.01), bits=16).carry(np.arange(50_000)).astype(int)
    assert 400 < 50_000 - len(heard) < 600
    assert np.diff(heard).min() == 1


def test_nothing_follows_a_stall():
    path = AnalogPath(replace(HEALTHY, stall_after=4000))
    assert [(len(path.carry(CODES)), path.stalled) for _ in range(3)] == [(3000, False), (1000, True), (0, True)]


def test_an_unknown_preset_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"open-cable.*found 'broken'"):
        preset("broken")
