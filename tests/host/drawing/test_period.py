import numpy as np
import pytest

from pdedge.drawing.period import cycle_starts


def discharges(hertz, seconds, centres, each=10, width=15, seed=0):
    """Times of about `each` pulses a cycle in each cluster."""
    rng = np.random.default_rng(seed)
    count = int(hertz * seconds * each * len(centres))
    turns = rng.integers(0, int(hertz * seconds) + 1, count) + rng.normal(rng.choice(centres, count), width) / 360
    return np.sort(turns[(turns > 0) & (turns < hertz * seconds)]) / hertz


def frequency(times, seconds):
    starts = cycle_starts(np.sort(times), seconds)
    return None if starts is None else 1 / np.diff(starts).mean()


@pytest.mark.parametrize("hertz", [16.7, 47.5, 50, 50.2, 59.9, 60])
@pytest.mark.parametrize("centres", [[270], [45, 225], [45, 45, 225], [0, 180]])
@pytest.mark.parametrize("cycles", [8, 50])
def test_one_cluster_or_two_give_the_mains(hertz, centres, cycles):
    seconds = cycles / hertz
    found = frequency(discharges(hertz, seconds, centres), seconds)
    assert found is not None
    assert 360 * abs(found - hertz) * seconds < 15, "degrees of smear"


@pytest.mark.parametrize("hertz", [25, 30])
def test_a_slow_mains_is_not_doubled(hertz):
    assert frequency(discharges(hertz, 1, [270]), 1) == pytest.approx(hertz, abs=0.03)


def test_few_pulses_are_enough():
    assert frequency(discharges(60, 2, [270], each=0.25), 2) == pytest.approx(60, abs=0.03)


def test_strays_and_switching_do_not_hide_the_mains():
    strays, switching = np.random.default_rng(1).uniform(0, 1, 1000), np.arange(0, 1, 1 / 3017)
    assert frequency(np.r_[discharges(59.9, 1, [270], 4), strays, switching], 1) == pytest.approx(59.9, abs=0.06)


def test_drift_is_followed():
    turns = 50 * discharges(50, 40, [270], width=5)
    times = turns / 50 + 0.01 * np.sin(turns / 500)  # up to 0.05 Hz off
    starts = cycle_starts(times, 40)
    assert np.std(360 * (np.interp(times, starts, np.arange(len(starts))) % 1)) < 7


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("seconds", [0.1, 0.5])
def test_pulses_without_a_period_give_none(seed, seconds):
    rng = np.random.default_rng(seed)
    bursts = (rng.uniform(0, seconds, (5, 1)) + rng.uniform(0, 1e-3, (5, 40))).ravel()
    switching = np.arange(0, seconds, 1 / rng.uniform(300, 9000))
    for times in rng.uniform(0, seconds, 3), rng.uniform(0, seconds, 500), bursts, switching, np.empty(0):
        assert frequency(times, seconds) is None
