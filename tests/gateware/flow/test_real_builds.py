"""Builds with the real tools, which the first of these tests fetches from Debian testing. CI does not run them."""

import json
import re
import shutil
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import pdedge
from pdedge_device import bitfile
from pdedge_device.converter import LadderError, open_converter, play_and_capture, whole_block
from pdedge_device.converter.profile import Profile
from pdedge_device.errors import CheckError
from pdedge_device.fabric.executor import FabricExecutor
from pdedge_device.fabric.interface import DECISION_CYCLES
from pdedge_device.framing.encoder import FrameLayout, Payload
from pdedge_device.system.clock import VirtualClock
from pdedge_gateware import constraints, shipped
from pdedge_gateware.flow import build as flow
from pdedge_gateware.flow.assembly import check_read_back, listed_bits
from pdedge_gateware.flow.chip import Chip
from pdedge_gateware.flow.netlist import read_netlist
from pdedge_gateware.flow.timing.cells import is_idle
from pdedge_gateware.flow.toolchain import toolchain
from pdedge_gateware.identity import identity
from pdedge_gateware.simulation import build as simulation
from pdedge_gateware.simulation.presets import rtl_profile
from tests.gateware.flow import recording, verilated
from tests.gateware.flow.routed_verilog import Slices, routed_core
from tests.references.random_models import VERSION_1

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def tools():
    return toolchain(print)


@pytest.fixture(scope="module")
def whole_chip(tools):
    return Chip(tools.xray_database, constraints.PART)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    pdedge.build_gateware(folder)
    return folder


@pytest.fixture(scope="module")
def routed(built):
    return read_netlist((built / "open-flow/routed.json").read_bytes())


@pytest.fixture(scope="module")
def ones(built):
    return listed_bits((built / "open-flow/read-back.bits").read_text())


def reads(cell, port):
    return cell.kind == "LUT1" and not is_idle(cell, port)


def pass_a_frame(core, folder, monkeypatch):
    """Through ideal converters, which give back each code. Opening them climbs the driver's ladder, and loading the
    model takes its check vectors through the classifier."""
    if not shutil.which("verilator"):
        pytest.skip("needs Verilator")
    library = verilated.library(core, folder)
    monkeypatch.setattr(simulation, "library", lambda identity: library)
    profile = rtl_profile(Profile(), "ideal")
    layout, payload = FrameLayout(profile), Payload.of(np.random.default_rng(0).integers(0, 256, (50, 60), np.uint8))
    frame = layout.encode(payload, 0, whole_block(layout.overhead + payload.codes.size))
    with closing(open_converter(profile, VirtualClock())) as converter:
        np.testing.assert_array_equal(play_and_capture(converter, frame).samples, frame)
        (fabric := FabricExecutor(converter)).load(pdedge.load(VERSION_1).runtime)
        with fabric.running([payload.codes.shape], [frame], 1, None):
            assert fabric.verdict(0).fabric_cycles == DECISION_CYCLES


def test_the_same_tools_give_the_shipped_file_again(built):
    ours, theirs = (json.loads(path.read_bytes()) for path in (built / "build.json", shipped.FIGURES))
    if ours["tools"] != theirs["tools"]:
        pytest.skip("the tools have moved since the shipped build")
    assert (built / "pdedge.bit").read_bytes() == shipped.bitstream()


def test_a_frame_passes_through_the_routed_netlist(routed, whole_chip, ones, tmp_path, monkeypatch):
    pass_a_frame(routed_core(routed, Slices(whole_chip), ones), tmp_path, monkeypatch)


def test_one_spoilt_bit_of_a_lut_is_caught(routed, whole_chip, ones, tmp_path, monkeypatch):
    """The row of all ones, in the last LUT before one pin of the DAC."""
    cell = routed.cells["dac_data[3]"]
    while not re.fullmatch("LUT[2-6]", cell.kind):
        data = next(net for port, net in cell.inputs.items() if port in ("PAD", "IN", "D") or reads(cell, port))
        cell = routed.cells[routed.nets[data].driver.cell]
    slices = Slices(whole_chip)
    core = routed_core(routed, slices, ones ^ {slices.table(cell)[31 if "O5" in cell.outputs else 63]})
    with pytest.raises((LadderError, AssertionError), match=r"errors in the bits 0b00001000|Mismatched elements"):
        pass_a_frame(core, tmp_path, monkeypatch)


def test_a_flipped_bit_in_the_file_does_not_read_back(built, tools, whole_chip, ones, tmp_path):
    content = bytearray((built / "pdedge.bit").read_bytes())
    content[len(content) // 2] ^= 1
    with pytest.raises(CheckError, match="bits to read back"):
        check_read_back(tools, whole_chip, bytes(content), ones, tmp_path)


def test_a_users_own_pins_reach_the_bitstream(cli, tmp_path):
    """T19 and R19 are the lone balls at the ends of their bank, whose tiles are laid out differently."""
    pdedge.gateware(tmp_path)
    pins = (tmp_path / "pins.xdc").read_text().replace("T14", "T19").replace("V17", "V5").replace("V15", "R19")
    (tmp_path / "pins.xdc").write_text(pins)
    result = cli("gateware", tmp_path, "--build", "--json")
    assert json.loads(result.stdout)["slack"] >= 0.10
    assert bitfile.identity((tmp_path / "pdedge.bit").read_bytes()) == identity()
    cells = read_netlist((tmp_path / "open-flow/routed.json").read_bytes()).cells
    assert [cells[port].attributes["LOC"] for port in ("dac_ck", "mains_sync", "adc_ck")] == ["T19", "V5", "R19"]


def test_a_path_that_nextpnr_passes_fails_behind_a_dsp(tools, tmp_path, monkeypatch):
    monkeypatch.setattr(flow, "SEEDS", range(1, 3))
    target = replace(recording.TARGET, clocks={"FCLKCLK0": 150_000_000, "FCLKCLK1": 100_000_000})
    with pytest.raises(CheckError, match="all 2 seeds failed; the last expected 10% of slack"):
        flow.build(tools, recording.VERILOG.read_text(), target, 1, tmp_path, print)
    assert "bare/P" in (tmp_path / "timing.txt").read_text()
    assert re.findall(r"(PASS|FAIL) at", (tmp_path / "nextpnr-2.log").read_text())[-2:] == ["PASS", "PASS"]
