import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pdedge_device.pulses import DetectorSettings, PulseDetector
from pdedge_device.pulses.mains import MainsPhase
from pdedge_device.pulses.pattern import Pulses
from tests.references.pulse_trains import run_trial

RATE = 6e6
CYCLE = 120_000


def noise(length=CYCLE, level=128, deviation=2, seed=0):
    """Uniform, so that it never passes the threshold."""
    spread = deviation * 3**0.5
    return np.random.default_rng(seed).uniform(level - spread, level + spread, length).round().astype(np.uint8)


@pytest.mark.parametrize("seconds", [0.6, pytest.param(4, marks=pytest.mark.long)])
@pytest.mark.parametrize(("peak_of", "heights", "width"), [(1, (8, 14), 300e-9), (5, (14, 30), 30e-9)])
def test_pulses_of_eight_deviations_are_found_at_their_phase(seconds, peak_of, heights, width):
    trial = run_trial(seconds, heights, width, peak_of)
    tall = trial.sampled >= 8
    assert tall.sum() > 250
    assert trial.found[tall].mean() >= 0.99
    assert trial.false_rate < 10


def test_ringing_counts_once_with_its_signed_peak():
    block = noise()
    block[1000:1006] = [160, 60, 170, 100, 128, 145]
    block[1100] = 200
    pulses = PulseDetector(RATE).feed(block, [0, CYCLE])
    assert pulses.sample.tolist() == [1001, 1100]
    assert pulses.amplitude == pytest.approx([-68, 72], abs=0.3)
    assert pulses.phase == pytest.approx([3.003, 3.3])


def test_a_pulse_across_two_blocks_counts_once():
    stream = noise(20_000)
    stream[9998:10_003] = [170, 80, 128, 190, 100]
    stream[-1] = 30
    detector = PulseDetector(RATE)
    found = [
        detector.feed(stream[:10_000]),
        detector.feed(stream[:0]),
        detector.feed(stream[10_000:]),
        detector.skip(0),
    ]
    assert [part.sample.tolist() for part in found] == [[], [], [10_001], [19_999]]


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.integers(0, 255), st.floats(0, 40), st.integers(1, 3000), st.integers(0, 7))
def test_the_screen_for_codes_agrees_with_plain_comparison(level, deviation, length, offset):
    rng = np.random.default_rng(length)
    codes = rng.normal(level, deviation, length + offset).clip(0, 255).astype(np.uint8)[offset:]
    codes[::37] = rng.integers(0, 256, len(codes[::37]))
    screened, plain = (PulseDetector(1e6).feed(block) for block in (codes, codes.astype(np.int16)))
    assert screened.sample.tolist() == plain.sample.tolist()


def test_the_floor_follows_level_and_noise():
    detector = PulseDetector(RATE)
    for level, deviation in (128, 1), (90, 8), (140, 2):
        block = noise(level=level, deviation=deviation)
        block[5000] = level + 8 * deviation
        assert len(detector.feed(block)) == 1
        assert (detector.baseline, detector.noise) == pytest.approx((level, deviation), abs=0.4)


def test_gates_drop_their_phases():
    block = noise()
    block[[1000, 30_000, 60_000, 119_000]] = 220
    detector = PulseDetector(RATE, DetectorSettings(gates=[(350, 10), (170, 190)]))
    assert detector.feed(block, [0, CYCLE]).phase == pytest.approx([90])


def test_without_sync_pulses_have_no_phase():
    block = noise()
    block[30_000] = 220
    detector = PulseDetector(RATE, DetectorSettings(gates=[(0, 180)]))
    assert np.isnan(Pulses.joined([detector.feed(block), detector.feed(block)]).phase).tolist() == [True, True]


def test_lost_samples_keep_the_count():
    block = noise()
    block[30_000] = 220
    detector = PulseDetector(RATE)
    detector.feed(block, [0, CYCLE])
    detector.skip(CYCLE // 2)
    assert detector.feed(block, [2 * CYCLE]).phase == pytest.approx([270])


@pytest.mark.parametrize("period", [120_000, 100_000])
def test_phase_survives_repeats_glitches_and_missed_edges(period):
    start = 10**13  # three weeks into a run
    mains = MainsPhase(RATE)
    mains.add(start + period * np.array([0, 1, 1.001, 1.4, 2]))
    mains.add(start + period * np.array([1, 2, 5, 6]))
    samples = (start + period * np.array([0.25, 1.5, 3.75, 6.5])).astype(np.int64)
    assert mains.degrees(samples) == pytest.approx([90, 180, 270, 180])


def test_sync_is_lost_and_found_again():
    mains = MainsPhase(RATE)
    mains.add(CYCLE * np.array([1, 2, 20.5, 21.5]))
    phases = mains.degrees((CYCLE * np.array([0.5, 2.25, 10.25, 20.75, 40])).astype(np.int64))
    assert phases == pytest.approx([np.nan, 90, np.nan, 90, np.nan], nan_ok=True)
    assert mains.is_locked(22 * CYCLE)
    assert not mains.is_locked(40 * CYCLE)
