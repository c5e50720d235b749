"""Waveforms that hold no discharge, of other kinds than the outliers that DecPD is trained against."""

import numpy as np
from scipy import signal


def nonsense(length, peak, rng):
    """Pairs of a kind and a record, at about the strength of real records."""
    time = np.arange(length)
    period = rng.uniform(8, 300)
    syllables = np.abs(np.sin(time * np.pi / rng.uniform(600, 3000)))
    glottis = (time % int(rng.uniform(40, 120)) == 0) * 1.0
    kinds = {
        "zeros": np.zeros(length),
        "at a rail": np.ones(length),
        "ramp": time - length / 2,
        "sawtooth": signal.sawtooth(2 * np.pi * time / period),
        "triangle": signal.sawtooth(2 * np.pi * time / period, 0.5),
        "mains hum": np.sin(2 * np.pi * time / length + period) + rng.normal(0, 0.01, length),
        "AM radio": (1 + 0.8 * np.sin(time / period / 10)) * np.sin(time * rng.uniform(0.3, 1.2)),
        "FM radio": np.sin(time * rng.uniform(0.3, 1.2) + 20 * np.sin(time / period / 2)),
        "voice": signal.lfilter([1], [1, -1.8, 0.95], glottis) * syllables,
        "random walk": rng.normal(size=length).cumsum(),
        "rail to rail": rng.choice([-1.0, 1.0], length),
        "overdriven": np.tanh(rng.normal(0, 5, length)),
        "text": np.resize(np.frombuffer(b"Time (s), Channel 1 (V)\n0.000125, -0.0375\n", np.uint8), length),
        "relaxation": np.exp(-(time % (period * 10)) / period),
    }
    for kind, record in kinds.items():
        yield kind, (record / (np.abs(record).max() or 1) * peak * rng.uniform(0.3, 2)).astype(np.float32)
    yield "unplugged", (rng.normal(0, 0.5, length).round() * peak / 2000).astype(np.float32)


def background(length, peak, rng):
    spectrum = np.fft.rfft(rng.normal(size=length))
    kinds = {
        "white noise": rng.normal(size=length),
        "uniform noise": rng.uniform(-1, 1, length),
        "Laplace noise": rng.laplace(size=length),
        "pink noise": np.fft.irfft(spectrum / np.sqrt(1 + np.arange(len(spectrum)))),
    }
    for kind, record in kinds.items():
        yield kind, (record / np.abs(record).max() * peak * rng.uniform(0.1, 1)).astype(np.float32)
