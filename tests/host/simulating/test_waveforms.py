import numpy as np
import pytest
from scipy import stats
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

from pdedge.reading.waveforms import read_record
from pdedge.simulating.waveforms import PAPER_COUNTS, encode_wav, simulate_waveform
from pdedge.simulating.waveforms_defects import DEFECTS, discharges


def pulses(label, cycles=40):
    """The phases, in degrees, and the charges of many cycles."""
    rng = np.random.default_rng(0)
    times, charges = np.hstack([discharges(DEFECTS[label], rng) for _ in range(cycles)])
    return times * 360, charges


def test_the_simulator_is_frozen():
    deviations = {
        "IID": 184.8,
        "ETF": 119.37,
        "EMI": 119.0,
        "CSMP": 85.72,
        "OSCL": 47.73,
        "SCD": 74.33,
        "non-PD": 230.04,
    }
    records = {label: simulate_waveform(label, np.random.default_rng([0, i])) for i, label in enumerate(PAPER_COUNTS)}
    assert {label: record.std() for label, record in records.items()} == pytest.approx(deviations, abs=0.01)


def test_a_file_holds_one_mains_cycle_and_its_rate(tmp_path):
    samples = simulate_waveform("IID", np.random.default_rng(0))
    (tmp_path / "record.wav").write_bytes(encode_wav(samples))
    record = read_record(tmp_path / "record.wav")
    assert len(record.samples) / record.sample_rate == 1 / 50
    assert np.corrcoef(record.samples, samples)[0, 1] == pytest.approx(1)


def test_a_void_discharges_on_the_rising_slopes_alike_in_both_polarities():
    phases, charges = pulses("IID")
    assert np.mean(np.sign(np.cos(np.radians(phases))) == np.sign(charges)) > 0.95
    assert np.mean(charges > 0) == pytest.approx(0.5, abs=0.03)


def test_corona_gathers_about_the_negative_crest():
    phases, charges = pulses("SCD")
    assert np.mean((abs(phases - 270) < 60) & (charges < 0)) > 0.9


def test_surface_discharge_is_few_and_large_in_one_half_cycle():
    _, charges = pulses("OSCL")
    assert np.sum(charges > 0) > 3 * np.sum(charges < 0)
    assert -charges[charges < 0].mean() > 3 * charges[charges > 0].mean()


def test_the_two_metal_particle_classes_overlap():
    embedded, on_conductor = (np.histogram(pulses(label)[0], 18, (0, 360))[0] for label in ("EMI", "CSMP"))
    assert np.minimum(embedded / embedded.sum(), on_conductor / on_conductor.sum()).sum() > 0.8


def test_no_class_shows_in_a_trivial_statistic():
    rng, labels = np.random.default_rng(0), np.repeat(list(PAPER_COUNTS), 30)
    records = (simulate_waveform(label, rng).astype(np.float32) for label in labels)
    table = np.array(
        [(x.mean(), x.std(), x.max(), x.min(), abs(x).max() / x.std(), stats.kurtosis(x)) for x in records]
    )
    tree = DecisionTreeClassifier(max_leaf_nodes=7, random_state=0)
    assert max(cross_val_score(tree, column[:, None], labels, cv=3).mean() for column in table.T) < 0.35


@pytest.mark.long
def test_every_seed_gives_pulses():
    rng = np.random.default_rng(0)
    assert all(len(discharges(defect, rng)[0]) for defect in DEFECTS.values() for _ in range(5000))
