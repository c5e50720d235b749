"""What all commands, and all calls of the API, have in common."""

import inspect
import subprocess
import sys

import numpy as np
import pytest

import pdedge
from pdedge.simulating.prpd import simulate_image


def failing(error):
    def call(*arguments):
        raise error

    return call


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (pdedge.CheckError("parity"), 1),
        (pdedge.InputError("a bad file"), 2),
        (NotADirectoryError("a wrong path"), 2),
        (pdedge.BoardError("silence"), 3),
        (pdedge.SetupError("no torch"), 3),
        (PermissionError("read-only"), 3),
        (MemoryError(), 3),
    ],
)
def test_a_failure_gets_one_line_and_its_status(cli, monkeypatch, error, status):
    monkeypatch.setattr(pdedge, "inspect", failing(error))
    result = cli("inspect")
    [line] = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (status, "")
    assert line.startswith("error: ")
    assert (str(error) or "memory") in line
    with pytest.raises(type(error)):
        cli("--debug", "inspect")


def test_ctrl_c_ends_a_command_quietly(cli, monkeypatch):
    monkeypatch.setattr(pdedge, "inspect", failing(KeyboardInterrupt()))
    result = cli("inspect")
    assert (result.exit_code, result.output) == (130, "")


def test_the_help_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-Ximporttime", "-m", "pdedge", "--help"], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "bench" in done.stdout and "click" in imported
    assert not imported & {"numpy", "PIL", "scipy", "matplotlib", "pydantic", "torch"}


def test_importing_leaves_the_settings_of_pillow_and_matplotlib_alone():
    code = """
import matplotlib, pdedge, warnings
pdedge.demo
assert matplotlib.rcParams["text.parse_math"] and "PIL" not in str(warnings.filters)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_path_may_be_a_string(tmp_path):
    simulate_image("corona", np.random.default_rng(0)).save(scan := tmp_path / "scan.png")
    model = pdedge.Model(str(pdedge.load().path))
    decision, missing = model.classify_files([str(scan), str(tmp_path / "missing.png")])
    assert decision == model.classify(scan)
    assert isinstance(decision, pdedge.Decision)
    assert isinstance(missing, pdedge.InputError)


def test_every_call_that_reads_waveforms_takes_reading():
    methods = [getattr(pdedge.Model, name) for name in ("read", "classify", "classify_files", "explain")]
    for call in (*methods, pdedge.evaluate, pdedge.prpd, pdedge.replay, pdedge.study, pdedge.train):
        assert inspect.signature(call).parameters["reading"].default == pdedge.ReadOptions()
