import json

import numpy as np
import pytest

import pdedge
from pdedge.datasets.dataset import open_dataset
from pdedge.reading.inputs import read_pattern
from pdedge.simulating.prpd import simulate_image
from pdedge.simulating.prpd_defects import DEFECTS
from pdedge_device.runtime.images import to_frame


def typical(label, statistic):
    rng = np.random.default_rng(0)
    return np.median([statistic(DEFECTS[label](rng).pulses(100, rng)) for _ in range(25)])


def degrees_before_the_peak(pulses):
    return 90 - np.degrees(np.angle(np.exp(2j * np.radians(pulses.phase)).sum())) % 360 / 2


def imbalance(pulses):
    return abs(np.log(pulses.amplitude.max() / -pulses.amplitude.min()))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_corona_sits_on_the_peak_and_voids_lead_it():
    assert abs(typical("corona", degrees_before_the_peak)) < 2
    assert 30 < typical("internal", degrees_before_the_peak) < 90


def test_voids_are_symmetric_and_surfaces_are_not():
    assert typical("internal", imbalance) < 0.25 < 0.6 < typical("surface", imbalance)


@pytest.mark.parametrize("label", DEFECTS)
def test_pulses_come_in_time_order(label):
    rng = np.random.default_rng(1)
    phase = DEFECTS[label](rng).pulses(50, rng).phase
    assert (np.diff(phase) >= 0).all()
    assert 0 <= phase[0] < 360 < 49 * 360 < phase[-1] < 50 * 360


@pytest.mark.parametrize("count", [10, pytest.param(600, marks=pytest.mark.long)])
@pytest.mark.parametrize("label", DEFECTS)
def test_the_ground_of_a_simulated_image_is_found(label, count):
    images = (simulate_image(label, np.random.default_rng(seed)) for seed in range(count))
    right = [np.array_equal(to_frame(image) > 0, np.asarray(image) > 0) for image in images]
    assert np.mean(right) >= 0.99


@pytest.mark.parametrize(
    ("kind", "model_kind", "classes"), [("prpd", "image", 3), ("field", "image", 5), ("waveforms", "waveform", 7)]
)
def test_a_simulated_set_says_so(cli, tmp_path, kind, model_kind, classes):
    result = json.loads(cli("simulate", kind, tmp_path / "new", "--count", 10, "--json").stdout)
    with open_dataset(tmp_path / "new") as data:
        assert (data.simulated, data.kind, len(data.classes)) == (True, model_kind, classes)
        assert len(data.examples) == result["files"] == 10


def test_the_seed_decides_the_files(tmp_path):
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        pdedge.simulate("prpd", tmp_path / name, 3, seed)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    first, other = (read_pattern(tmp_path / name / "corona" / "corona-0001.png") for name in "ac")
    assert first.shape == (440, 570)
    assert not np.array_equal(first, other)


def test_a_folder_in_use_is_left_alone(cli, tmp_path):
    (tmp_path / "mine.png").write_text("mine")
    result = cli("simulate", "prpd", tmp_path, "--count", 3)
    assert (result.exit_code, [path.name for path in tmp_path.iterdir()]) == (2, ["mine.png"])
