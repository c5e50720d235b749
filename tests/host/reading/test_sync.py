import numpy as np
import pytest

from pdedge.reading.waveforms.sync import mains_edges
from pdedge_device.errors import InputError

SHAPES = {
    "sine": np.sin,
    "distorted": lambda angle: np.sin(angle) + 0.05 * np.sin(3 * angle) - 0.04 * np.sin(5 * angle),
    "square": lambda angle: np.sign(np.sin(angle)),
}


def channel(shape, turns, noise=0.05):
    wave = SHAPES[shape](2 * np.pi * turns) + 3 + np.random.default_rng(0).normal(0, noise, len(turns))
    return wave.astype(np.float32)


def worst_degrees(edges, turns):
    assert edges[0] <= 0 < edges[1]
    assert edges[-2] <= len(turns) - 1 < edges[-1]
    found = np.interp(np.arange(len(turns)), edges, np.arange(len(edges)))
    return 360 * np.abs((found - turns + 0.5) % 1 - 0.5).max()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("hertz", [16.7, 50, 50.2, 60, 400])
@pytest.mark.parametrize("cycles", [1.2, 1.6, 2.5, 30])
@pytest.mark.parametrize("rate_is_known", [True, False])
def test_the_phase_is_right_at_every_sample(shape, hertz, cycles, rate_is_known):
    for start in np.arange(0, 1, 0.13):
        turns = start + np.arange(20_000) * cycles / 20_000
        edges = mains_edges(channel(shape, turns), 20_000 / cycles * hertz if rate_is_known else None)
        assert worst_degrees(edges, turns) < 3


@pytest.mark.parametrize(("shape", "hertz"), [("sine", 50), ("sine", 60), ("distorted", 47), ("square", 50)])
@pytest.mark.parametrize("cycles", [0.8, 1])
def test_a_cycle_or_less_is_enough(shape, hertz, cycles):
    for start in np.arange(0, 1, 0.04):
        turns = start + np.arange(30_000) * cycles / 30_000
        assert worst_degrees(mains_edges(channel(shape, turns), 30_000 / cycles * hertz), turns) < 4


def test_a_minute_of_drifting_mains_is_followed_through_a_dropout_and_a_glitch():
    turns = np.cumsum(np.linspace(49.8, 50.3, 600_000)) / 10_000
    sync = channel("sine", turns)
    sync[100_000:101_000], sync[300_020:300_050] = 3, 0
    assert worst_degrees(mains_edges(sync, 10_000), turns) < 6


def test_a_square_wave_of_any_duty_counts_from_its_rising_edge():
    turns = 0.3 + np.arange(100_000) / 20_000
    assert worst_degrees(mains_edges((turns % 1 < 0.2).astype(np.float32), 1e6), turns) < 1


@pytest.mark.parametrize("rate", [1e4, 6e6])
@pytest.mark.parametrize("kind", ["empty", "flat", "noise", "pulses", "ramp", "half a cycle", "tone"])
def test_a_channel_without_mains_is_refused(kind, rate):
    time, noise = np.arange(120_000), np.random.default_rng(0).normal(0, 1, 120_000)
    sync = {
        "empty": time[:0],
        "flat": 0 * time,
        "noise": noise,
        "pulses": noise + 100 * (noise > 3.5),
        "ramp": time,
        "half a cycle": np.sin(np.pi * time / len(time)),
        "tone": np.sin(time),
    }[kind]
    with pytest.raises(InputError, match=r"expected .* mains .* --sync-channel"):
        mains_edges(sync.astype(np.float32), rate)
