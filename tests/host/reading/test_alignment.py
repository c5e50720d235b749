"""A record is turned to the phase of a model's training records. The samples here are the mains' own cosine."""

import numpy as np
import pytest

from pdedge.reading.waveforms import ReadOptions, Record, fit_record
from pdedge_device.errors import InputError
from pdedge_device.manifest import WaveformSettings
from pdedge_device.runtime.front_ends import cut_windows

MODEL = WaveformSettings(20_000, 1.0, 1e6, phase="reference")
CYCLE = np.cos(np.linspace(0, 2 * np.pi, 20_000, endpoint=False))


def recorded(cycles, degrees, mains=50, rate=1e6, sync=True):
    angles = np.radians(degrees) + 2 * np.pi * mains / rate * np.arange(round(cycles * rate / mains))
    return Record(np.cos(angles).astype(np.float32), rate, np.sin(angles).astype(np.float32) if sync else None)


def worst_error(samples):
    return np.quantile(np.abs(np.array(cut_windows(samples, MODEL)) - CYCLE), 0.999)


@pytest.mark.parametrize(("mains", "rate"), [(50, 1e6), (49.8, 2.5e6), (60, 1e6)])
@pytest.mark.parametrize("degrees", [0, 90, 359])
@pytest.mark.parametrize("cycles", [1, 2.5, 30])
def test_a_sync_channel_gives_every_window_its_phase(cycles, degrees, mains, rate):
    assert worst_error(fit_record(recorded(cycles, degrees, mains, rate), MODEL)) < 0.06


@pytest.mark.parametrize("mains", [None, 60])
@pytest.mark.parametrize("degrees", [0, 90, -45])
@pytest.mark.parametrize("cycles", [1, 2.5])
def test_a_stated_trigger_phase_does_the_same(cycles, degrees, mains):
    record = recorded(cycles, degrees, mains or 50, rate=2e6, sync=False)
    assert worst_error(fit_record(record, MODEL, ReadOptions(trigger_phase=degrees, mains_frequency=mains))) < 0.01


def test_a_model_that_needs_a_reference_refuses_a_record_without():
    with pytest.raises(InputError, match="--sync-channel"):
        fit_record(recorded(1, 0, sync=False), MODEL)
