"""What both benchmarks measure: the built-in models under default settings, on simulated inputs."""

import json

import numpy as np

import pdedge
from pdedge.simulating.prpd import PAPER_COUNTS, simulate_image
from pdedge.simulating.waveforms import simulate_waveform
from pdedge_device.features import SIDE
from pdedge_device.runtime.description import DESCRIPTION
from pdedge_device.runtime.images import to_frame
from pdedge_device.runtime.lanczos import FED

HEIGHT, WIDTH = 440, 570
LANCZOS_MACS = FED * WIDTH * (HEIGHT + SIDE)
# For each sample: the filter's two sections of five products, run both ways; four moments; and for each slice of 400,
# Welch's window and complex FFT of 256 points. Sorting and finding peaks multiply nothing, and take half the time.
FRONT_END_MACS_A_SAMPLE = 20 + 4 + (2 * 256 + 2 * 256 * 8 + 4 * 129) / 400


def frame():
    """Empty background is skipped, so of 21 images this takes the one with the median amount of it."""
    images = (simulate_image(label, np.random.default_rng(seed)) for label in PAPER_COUNTS for seed in range(7))
    frames = [to_frame(image.resize((WIDTH, HEIGHT))) for image in images]
    return sorted(frames, key=lambda frame: np.count_nonzero(block_maxima(frame)))[len(frames) // 2]


def block_maxima(frame, side=16):
    whole = frame[: HEIGHT - HEIGHT % side, : WIDTH - WIDTH % side]
    return whole.reshape(HEIGHT // side, side, -1, side).max(axis=(1, 3))


def in_noise(frame):
    """The worst case, as after the converters: no background is exactly 0, so none is skipped."""
    return np.uint8(np.clip(frame + np.random.default_rng(0).normal(0, 2, frame.shape), 0, 255))


def record():
    return simulate_waveform("IID", np.random.default_rng(1)).astype(np.float32)


def network_macs(name):
    return json.loads((pdedge.load(name).compiled() / DESCRIPTION).read_bytes())["macs"]
