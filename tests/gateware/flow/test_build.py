"""The flow's own decisions, with the recorded sample in the place of the outside programs."""

import shutil
import sys
import time
from dataclasses import replace

import pytest

from pdedge_device import bitfile
from pdedge_device.errors import CheckError, SetupError
from pdedge_gateware.flow import build as flow
from pdedge_gateware.flow import programs, toolchain
from pdedge_gateware.flow.errors import BadSeedError
from pdedge_gateware.flow.routing import Routed
from tests.gateware.flow.recording import TARGET


class RecordedTools:
    def __init__(self, recorded):
        self.xray_database = recorded / "database"
        self.versions = {"prjxray": "recorded"}
        self.read_back = (recorded / "read-back.bits").read_text()

    def run(self, program, *arguments, log):
        if program == "bitread":
            (log.parent / "read-back.bits").write_text(self.read_back)
        else:
            (log.parent / "untitled.bit").write_bytes(bitfile.pack(bitfile.Bitfile("frames", "part", 0, b"payload")))


@pytest.fixture
def tools(recorded):
    return RecordedTools(recorded)


@pytest.fixture
def seeds():
    return []


@pytest.fixture
def build(tools, recorded, netlist, seeds, tmp_path, monkeypatch):
    def attempt(target=TARGET, stalling=()):
        def route(tools, chip, synthesised, target, seed):
            seeds.append(seed)
            if seed in stalling:
                raise BadSeedError("expected nextpnr to end")
            return Routed(netlist, (recorded / "routed.fasm").read_text())

        monkeypatch.setattr(flow, "synthesise", lambda verilog, top, folder: folder / "synthesised.json")
        monkeypatch.setattr(flow, "route", route)
        monkeypatch.setattr(flow, "SEEDS", range(1, 4))
        return flow.build(tools, "", target, 0x1234ABCD, tmp_path, lambda step: None)

    return attempt


def test_a_stalled_router_gets_another_seed(build, tmp_path):
    content, result = build(stalling={1})
    assert bitfile.parse(content) == bitfile.Bitfile("sample", bitfile.PART, 0x1234ABCD, b"payload")
    assert (result.seed, result.identity) == (2, "0x1234ABCD")
    assert result.slack == result.paths[0].slack == pytest.approx(1 - result.paths[0].needed_ns / 20, abs=1e-3)
    assert "bare/P" in (tmp_path / "timing.txt").read_text()


def test_a_clock_that_is_too_fast_fails_on_every_seed(build, seeds, tmp_path):
    with pytest.raises(CheckError, match="all 3 seeds failed; the last expected 10% of slack"):
        build(replace(TARGET, clocks={**TARGET.clocks, "FCLKCLK0": 100_000_000}))
    assert seeds == [1, 2, 3]
    assert not (tmp_path / "design.frames").exists()


def test_what_cannot_be_timed_is_not_tried_again(build, seeds):
    with pytest.raises(CheckError, match="pins that the timing check knows"):
        build(replace(TARGET, clocks={"FCLKCLK0": 50_000_000}))
    assert seeds == [1]


def test_bits_that_do_not_read_back_fail_the_build(build, tools):
    tools.read_back = tools.read_back.replace(tools.read_back.split()[0], "bit_00000000_000_00")
    with pytest.raises(CheckError, match="1 missing and 1 added"):
        build()


def test_a_program_is_ended_at_its_deadline(tmp_path):
    began = time.monotonic()
    with pytest.raises(CheckError, match=r"expected sleeper to end within 0\.1 s"):
        programs.run("sleeper", [sys.executable, "-c", "import time; time.sleep(60)"], tmp_path / "log", 0.1)
    assert time.monotonic() - began < 30


def test_a_failed_program_is_quoted_in_one_line(tmp_path):
    script = "print('Info: one\\nERROR: no room\\nInfo: two'); raise SystemExit(4)"
    with pytest.raises(CheckError, match=r"^expected placer to succeed, found status 4 \(ERROR: no room\); see \S+$"):
        programs.run("placer", [sys.executable, "-c", script], tmp_path / "log", 60)


def test_only_main_archives_are_asked_for_the_tools():
    targets = ["file:/a/ stable main"] * 2 + ["file:/b/ stable-security main", "file:/c/ stable contrib", "file:/d/ ./"]
    assert toolchain.mirrors("\n".join(targets)) == ["file:/a/"]


def test_a_system_without_apt_is_told_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setenv("PDEDGE_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SetupError, match="Debian container, or with Vivado"):
        toolchain.toolchain(print)


def test_a_mirror_without_the_tools_leaves_no_folder(tmp_path, monkeypatch):
    if not (shutil.which("apt-get") and toolchain.KEYRING.exists()):
        pytest.skip("needs Debian")
    monkeypatch.setenv("PDEDGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(toolchain, "_apt_targets", lambda: f"file:{tmp_path}/ stable main")
    with pytest.raises(SetupError, match=r"expected apt to fetch .* see .*fpga-tools\.log$"):
        toolchain.toolchain(print)
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["fpga-tools.log"]
