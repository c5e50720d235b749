"""A file that is in the way of an output is kept beside it, and a folder that cannot be written is named."""

import json
from pathlib import Path

import numpy as np
import pytest

import pdedge
from pdedge_device.converter.profile import Calibration


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pulses = np.random.default_rng(0).uniform(0, 360, (50, 2))
    np.savetxt("x.csv", pulses, delimiter=",", header="phase,amplitude", comments="")


def test_prpd_keeps_a_screenshot_and_can_run_twice(cli):
    Path("x.png").write_bytes(b"screenshot")
    first, second = (cli("prpd", "x.csv", "-o", "x.png", "--json") for _ in range(2))
    assert [json.loads(run.stdout)["kept"] for run in (first, second)] == ["x.old-1.png", None]
    assert "x.old-1.png" in first.stderr
    assert Path("x.old-1.png").read_bytes() == b"screenshot"
    Path("x.png").write_bytes(b"another")
    assert pdedge.prpd("x.csv", "x.png").kept.read_bytes() == b"another"


def test_a_failed_run_leaves_the_file_alone(cli):
    Path("x.png").write_bytes(b"screenshot")
    assert cli("prpd", "missing.csv", "-o", "x.png").exit_code == 2
    assert {path.name: path.read_bytes() for path in Path().glob("*.png")} == {"x.png": b"screenshot"}


def test_train_keeps_the_earlier_model(cli):
    pdedge.simulate("prpd", "set", count=24)
    Path("mine.pdm").write_bytes(b"a week of work")
    result = cli("train", "micro-cnn", "set", "-o", "mine.pdm", "--epochs", 1, "--no-refit", "--json")
    assert Path(json.loads(result.stdout)["kept"]).read_bytes() == b"a week of work"
    assert "mine.old-1.pdm" in result.stderr
    pdedge.load("mine.pdm")


def test_export_keeps_another_graph(cli):
    Path("model.onnx").write_bytes(b"mine")
    runs = [cli("export", "-o", ".", "--target", "host", "--json") for _ in range(2)]
    assert [json.loads(run.stdout)["kept"] for run in runs] == [["model.old-1.onnx"], []]
    assert Path("model.old-1.onnx").read_bytes() == b"mine"


def test_a_folder_of_calibrations_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PDEDGE_CALIBRATIONS", str(folder := tmp_path / "x.csv/calibrations"))
    with pdedge.open_board("sim") as board, pytest.raises(pdedge.SetupError, match=f"{folder}.*PDEDGE_CALIBRATIONS"):
        board.store_calibration(Calibration(1.0, 0.0, 0))
