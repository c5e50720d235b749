"""The host's commands over each real driver and the real pynq, whose agent runs on the fake chip of tests/pynq."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import pdedge
from pdedge import boards
from pdedge.boards.client import Client
from pdedge.boards.link import ProcessLink
from pdedge.profiles import load_profile
from pdedge.simulating.prpd import simulate_image
from tests.device.drivers.model_chip import BITSTREAM

ROOT = Path(__file__).parents[3]
PYNQ_PYTHON = ROOT / ".cache/envs/pynq-3.0/bin/python"
# One of pynq's dependencies installs a package named `tests`.
AGENT = f"""
import runpy, sys, types
sys.modules["tests"] = types.SimpleNamespace(__path__=[{str(ROOT / "tests")!r}])
runpy.run_module("tests.pynq.agent", run_name="__main__")
"""

pytestmark = pytest.mark.pynq


@pytest.mark.parametrize("name", ["an108", "dma-loopback", "pmod"])
def test_loopback_replay_and_bench(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PDEDGE_CALIBRATIONS", str(tmp_path))
    (tmp_path / "design.bit").write_bytes(BITSTREAM)
    if name != "an108":
        (tmp_path / "design.hwh").touch()
    profile = replace(load_profile(name), overlay=str(tmp_path / "design.bit"))
    command = [PYNQ_PYTHON, "-c", AGENT, profile.driver, tmp_path]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "device")}
    monkeypatch.setattr(boards, "connect_to_release", lambda address: Client(ProcessLink(command, environment)))
    board = {"board": "ssh://fake.invalid", "profile": profile}

    validation = pdedge.loopback(**board)
    assert not validation.findings and validation.figures["agreement"].value == 100
    assert (validation.enob is None) == ("digital" in validation.where) == (name == "dma-loopback")
    if name == "an108":
        assert validation.calibration.gain < 0 and validation.calibration.phase in (5, 6)  # opposite the spoilt ones

    simulate_image("corona", np.random.default_rng(0)).save("corona.png")
    board["executor"] = "cpu"  # the fake chip has no classifier
    for result in (pdedge.replay(["corona.png"], **board), pdedge.bench(**board, frames=3)):
        assert (result["dropped"], result["damaged"], result["agreement"]) == (0, 0, 1)
        assert result["calibration"]["gain"] == validation.calibration.gain
