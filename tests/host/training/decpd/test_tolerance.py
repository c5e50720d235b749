"""What default training makes of the trigger's phase, an offset and the sample rate."""

import numpy as np
import pytest
from scipy.io import wavfile

import pdedge
from pdedge_device.errors import InputError

pytestmark = pytest.mark.long

RATE, CYCLE = 600_000, 12_000


def cycle(degrees, ringing, rng):
    """A cluster of pulses at one phase."""
    record, time = rng.normal(size=CYCLE), np.arange(150)
    for start in (degrees + rng.uniform(0, 40, 6)) / 360 * CYCLE:
        record[int(start) :][:150] += rng.uniform(10, 30) * np.sin(ringing * time) * np.exp(-time / 30)
    return record.astype(np.float32)


def trained(folder, classes, rate=RATE, **options):
    rng = np.random.default_rng(0)
    for label, shape in classes.items():
        (folder / "set" / label).mkdir(parents=True)
        for number in range(30):
            wavfile.write(folder / "set" / label / f"{number}.wav", rate, cycle(*shape, rng))
    training = pdedge.train("decpd", folder / "set", folder / "m.pdm", epochs=6, refit=False, **options)
    return training, pdedge.load(training.path)


def test_classes_that_differ_in_shape_are_known_at_any_phase_and_offset(tmp_path):
    classes, rng = {"fast": (40, 0.9), "slow": (220, 0.2)}, np.random.default_rng(1)
    _, model = trained(tmp_path, classes)
    assert model.manifest.waveform.phase == "any"
    for label, (_, ringing) in classes.items():
        assert {model.classify(cycle(degrees, ringing, rng) + 500).label for degrees in range(0, 300, 30)} == {label}


@pytest.mark.ci
def test_classes_that_differ_only_by_phase_need_a_reference(tmp_path):
    training, model = trained(tmp_path, {"positive": (40, 0.5), "negative": (220, 0.5), "slow": (130, 0.1)})
    assert (model.manifest.waveform.phase, training.test.accuracy) == ("reference", 1)
    assert any("differ only by phase" in note for note in training.notes)
    late = np.roll(cycle(40, 0.5, np.random.default_rng(1)), -CYCLE // 2)
    with pytest.raises(InputError, match="--sync-channel"):
        model.classify(late)
    assert model.classify(late, pdedge.ReadOptions(trigger_phase=180)).label == "positive"
    mains = -np.sin(2 * np.pi * np.arange(CYCLE, dtype=np.float32) / CYCLE)
    wavfile.write(tmp_path / "scope.wav", RATE, np.stack([late, mains], axis=1))
    assert model.classify(tmp_path / "scope.wav", pdedge.ReadOptions(channel=1, sync_channel=2)).label == "positive"


def test_a_model_that_learnt_nothing_says_so(tmp_path):
    training, _ = trained(tmp_path, {"one": (40, 0.5), "same": (40, 0.5)}, phase_reference=False)
    assert any("blind guess" in note for note in training.notes)


def test_fast_records_train_a_model_of_a_slower_rate(tmp_path):
    training, model = trained(tmp_path, {"fast": (40, 0.4), "slow": (40, 0.1)}, rate=12_000_000, resample=6e6)
    assert (model.manifest.waveform.sample_rate, model.manifest.waveform.window) == (6e6, CYCLE // 2)
    assert training.test.accuracy == 1
