import numpy as np
import pytest

from pdedge.simulating import field
from pdedge.simulating.field.instruments import measured
from pdedge.simulating.field.sources import source_of
from pdedge_device.pulses.pattern import Pulses


def harmonic(pulses, order):
    """Of the phases of the largest pulses."""
    largest = np.argsort(np.abs(pulses.amplitude))[-60:]
    return abs(np.exp(1j * order * np.radians(pulses.phase[largest])).mean())


def lists(label, count=40):
    rng = np.random.default_rng(0)
    return [field.simulate_list(label, rng) for _ in range(count)]


def sources(label, statistic):
    rng = np.random.default_rng(0)
    return np.array([statistic(source_of(label, rng).pulses(100, rng).amplitude) for _ in range(100)])


def test_the_families_show_in_the_harmonics_of_the_phase():
    first, second = (
        {label: np.median([harmonic(pulses, order) for pulses in lists(label)]) for label in field.CLASSES}
        for order in (1, 2)
    )
    assert max(first["noise"], second["noise"]) < 0.25
    assert first["corona"] > 0.7
    assert all(first[label] < 0.5 < second[label] for label in ("internal", "floating"))


def test_voids_and_surfaces_differ_but_overlap():
    def imbalance(amplitude):
        return abs(np.log(max(amplitude.max(), 1e-3) / max(-amplitude.min(), 1e-3)))

    voids, surfaces = sources("internal", imbalance), sources("surface", imbalance)
    border = (np.median(voids) + np.median(surfaces)) / 2
    assert 0.1 < np.mean(voids > border) < 0.35 and 0.1 < np.mean(surfaces < border) < 0.45


def test_floating_metal_gives_even_pulses():
    def spread(amplitude):
        return np.abs(amplitude).std() / np.abs(amplitude).mean()

    assert np.median(sources("floating", spread)) < 0.5 * np.median(sources("internal", spread))


def test_instruments_give_short_lists_and_long_ones_and_any_phase():
    rng = np.random.default_rng(0)
    source = Pulses(np.full(200, 90.0), rng.uniform(0.9, 1, 200))
    made = [measured(source, rng, true_phase=0) for _ in range(200)]
    assert min(map(len, made)) <= 200 and max(map(len, made)) > 100_000
    assert any(len(np.unique(pulses.amplitude)) < 50 < 5000 < len(pulses) for pulses in made), "steps"
    assert abs(np.mean([np.exp(1j * np.radians(pulses.phase[0])) for pulses in made])) < 0.4


@pytest.mark.parametrize("count", [5, pytest.param(1000, marks=pytest.mark.long)])
@pytest.mark.parametrize("label", field.CLASSES)
def test_every_draw_gives_a_file(label, count):
    assert all(field.simulate_png(label, np.random.default_rng(seed)).startswith(b"\x89PNG") for seed in range(count))
