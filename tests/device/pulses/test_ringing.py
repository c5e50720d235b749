import json
from pathlib import Path

import numpy as np
import pytest

from pdedge_device.monitor.settings import MONITOR_SETTINGS, MonitorSettings
from pdedge_device.pulses import DetectorSettings, PulseDetector

COUNT = 40


def ring(period, cycles, height=40):
    turns = np.arange(int(6 * cycles * period)) / period
    return height * np.exp(-turns / cycles) * np.cos(2 * np.pi * turns)


def train(shape):
    rows = np.random.default_rng(0).normal(0, 1, (COUNT, 30 * len(shape) + 1001))
    rows[:, 500 : 500 + len(shape)] += shape
    return rows.ravel()


def peaks(blocks, rate, settings=None):
    detector = PulseDetector(rate, settings)
    return np.concatenate([part.sample for part in [*map(detector.feed, blocks), detector.skip(0)]])


@pytest.mark.parametrize("cycles", [0.8, 2])
@pytest.mark.parametrize(("rate", "period"), [(1e6, 3), (1e6, 8), (1e6, 20), (1e6, 60), (6e6, 120), (1e8, 1000)])
def test_ringing_counts_once(rate, period, cycles):
    assert COUNT <= len(peaks([train(ring(period, cycles))], rate)) <= COUNT + 1


def test_a_slow_tail_counts_once():
    assert len(peaks([train(40 * np.exp(-np.arange(200) / 30))], 1e6)) == COUNT


@pytest.mark.parametrize("second", [30, -30, 12, -12])
@pytest.mark.parametrize(
    ("shape", "apart"), [([1], 4), ([1], 6), ([1], 40), ([1, 0.5, 0.25, 0.12], 8), (ring(4, 0.7, 1), 14)]
)
def test_close_pulses_stay_apart(shape, apart, second):
    pair = np.convolve(np.r_[30, np.zeros(apart - 1), second], shape)
    assert len(peaks([train(pair)], 1e6)) == 2 * COUNT


def test_a_large_pulse_in_the_ringing_of_another_counts():
    pair = np.convolve(np.r_[40, np.zeros(64), 40], ring(20, 1.5, 1))
    assert 2 * COUNT <= len(peaks([train(pair)], 1e6)) <= 2 * COUNT + 1


@pytest.mark.parametrize("cut", range(495, 540, 3))
def test_ringing_across_two_blocks_counts_once(cut):
    codes = (128 + 2 * train(ring(20, 1))).round().astype(np.uint8)
    assert len(peaks(np.split(codes, [len(codes) // 2 + cut]), 1e6)) == COUNT


def test_a_stated_dead_time_is_all_that_counts():
    stream = train(ring(20, 0.8))
    assert len(peaks([stream], 1e6, DetectorSettings(dead_time=2e-6))) > 2 * COUNT
    assert len(peaks([stream], 1e6, DetectorSettings(dead_time=0.01))) == 1


def test_stored_monitor_settings_keep_their_dead_time():
    stored = Path(__file__).parents[2] / "fixtures/v1/monitor.json"
    assert (
        MONITOR_SETTINGS.loads(stored.read_bytes()).detector().dead_time == json.loads(stored.read_bytes())["dead_time"]
    )
    assert MONITOR_SETTINGS.loads(MONITOR_SETTINGS.dumps(MonitorSettings())).detector() == DetectorSettings()
