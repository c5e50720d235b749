"""The folder that `pdedge gateware` writes. Vivado is not to be had in CI, so its script runs over stand-ins."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from pdedge_device.errors import CheckError, InputError
from pdedge_device.records import decode
from pdedge_gateware import constraints, shipped
from pdedge_gateware import project as generator
from pdedge_gateware.flow.build import Build
from pdedge_gateware.identity import identity
from pdedge_gateware.pin_file import read_pins


@pytest.fixture(scope="module")
def sources():
    return generator._sources()


@pytest.fixture
def project(sources, tmp_path, monkeypatch):
    monkeypatch.setattr(generator, "_sources", lambda: sources)  # the conversion takes seconds
    folder = tmp_path / "my overlay [1]"
    generator.gateware(folder)
    return folder


@pytest.fixture
def targets(tmp_path, monkeypatch):
    """What the flow was asked to build. It answers with the shipped figures, on a chip that has few balls."""
    asked = []

    def build(tools, verilog, target, *rest):
        asked.append(target)
        return b"bits", decode(Build, json.loads(shipped.FIGURES.read_bytes()))

    (tmp_path / constraints.PART).mkdir()
    rows = "".join(f"{ball},IOB_X1Y1\n" for ball in (*constraints.BALLS.values(), "U12"))
    (tmp_path / constraints.PART / "package_pins.csv").write_text(f"pin,site\nA1,IOPAD_X1Y28\n{rows}")
    monkeypatch.setattr(generator, "toolchain", lambda tell: SimpleNamespace(xray_database=tmp_path))
    monkeypatch.setattr(generator, "build", build)
    return asked


def edit_pins(project, old, new):
    text = (project / "pins.xdc").read_text()
    assert old in text
    (project / "pins.xdc").write_text(text.replace(old, new, 1))


def run_tcl(script, setup=0.5, hold=0.1):
    tclsh = shutil.which("tclsh") or pytest.skip("install tcl")
    command = [tclsh, Path(__file__).with_name("vivado_stand_in.tcl"), script, str(setup), str(hold)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


def calls(script, command):
    result = run_tcl(script)
    assert result.returncode == 0, result.stderr
    return [rest for name, *rest in (line.split("\t") for line in result.stdout.splitlines()) if name == command]


def top_module(sources):
    return re.search(r"^module pdedge\(.*?^endmodule", sources["pdedge.v"], re.MULTILINE | re.DOTALL)[0]


def test_the_command_writes_a_project_and_says_how_to_build_it(cli, project):
    result = cli("gateware", project.parent / "new")
    assert result.exit_code == 0
    names = {Path(line).name for line in result.stdout.splitlines()}
    assert names == {"pdedge.v", "build.tcl", "pins.xdc", "timing.xdc"}
    assert "--build" in result.stderr and "vivado -mode batch -source build.tcl" in result.stderr
    assert "not been built in Vivado or run on a board" in result.stderr


def test_edited_pins_are_kept_and_built(cli, project, targets):
    edit_pins(project, "T14", "u12")
    result = cli("gateware", project, "--build", "--json")
    assert "u12" in (project / "pins.xdc").read_text()
    assert targets[0].pins["dac_ck"] == {"PACKAGE_PIN": "U12", "IOSTANDARD": "LVCMOS33"}
    assert targets[0].pins["adc_data[7]"]["PULLTYPE"] == "PULLDOWN"
    answer = json.loads(result.stdout)
    assert Path(answer.pop("bitstream")).read_bytes() == b"bits"
    assert answer == json.loads((project / "build.json").read_bytes())
    assert re.search(r"Slack +\d+\.\d%", cli("gateware", project, "--build").stdout)


def test_any_other_edited_file_is_refused_and_never_replaced(project):
    (project / "pdedge.v").write_text("my own design")
    with pytest.raises(InputError, match=r"pdedge\.v"):
        generator.gateware(project)
    assert (project / "pdedge.v").read_text() == "my own design"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("T14", "V15", "one port on the ball V15, found dac_ck and adc_ck"),
        ("T14", "A1", "an I/O ball of the xc7z020clg400-1's fabric for dac_ck, found A1"),
        ("PACKAGE_PIN T14 ", "", "PACKAGE_PIN for dac_ck, found none"),
        ("{dac_ck}", "{dac_clock}", r"line \d+: expected a port of the design.*found dac_clock"),
        ("LVCMOS33", "LVCMOS18", "line 4: expected IOSTANDARD LVCMOS33, found LVCMOS18"),
        ("PULLTYPE PULLDOWN", "IOB TRUE", "found the property IOB"),
        ("PACKAGE_PIN T14", "T14", "expected set_property"),
        ("set_property PULLTYPE", "\0 create_clock", "expected set_property"),
    ],
)
def test_bad_pins_get_one_line_and_no_build(cli, project, targets, old, new, complaint):
    edit_pins(project, old, new)
    result = cli("gateware", project, "--build")
    [line] = result.stderr.splitlines()
    assert re.search(rf"pins\.xdc.*{complaint}", line)
    assert (result.exit_code, targets) == (2, [])


def test_a_failed_build_leaves_no_earlier_bitstream(project, targets, monkeypatch):
    def fail(*arguments):
        raise CheckError("timing")

    generator.build_gateware(project)
    monkeypatch.setattr(generator, "build", fail)
    with pytest.raises(CheckError):
        generator.build_gateware(project)
    assert not (project / "pdedge.bit").exists()


def test_every_port_of_the_design_has_a_ball_and_a_timing_constraint(project, sources):
    widths = {
        name: top for top, name in re.findall(r"^  (?:in|out)put (?:\[(\d+):0\] )?(\w+);", top_module(sources), re.M)
    }
    wires = [name + f"[{bit}]" * bool(top) for name, top in widths.items() for bit in range(int(top or 0) + 1)]
    by_tcl = {call[2]: call[1].split()[1] for call in calls(project / "pins.xdc", "set_property") if call[0] == "-dict"}
    assert sorted(by_tcl) == sorted(wires)
    assert by_tcl == {port: properties["PACKAGE_PIN"] for port, properties in read_pins(project / "pins.xdc").items()}
    timed = {port for (found,) in calls(project / "timing.xdc", "get_ports") for port in found.split()}
    assert timed == {name + "[*]" * bool(top) for name, top in widths.items()}


def test_vivado_is_given_the_clocks_and_the_identity(project, sources):
    assert [call[3:] for call in calls(project / "build.tcl", "create_clock")] == [
        ["20.000", "processor/FCLKCLK[0]"],
        ["6.667", "processor/FCLKCLK[1]"],
        ["10.000", "processor/FCLKCLK[2]"],
    ]
    assert re.search(r"^  PS7 processor \(", top_module(sources), re.MULTILINE)
    user_id = ["BITSTREAM.CONFIG.USERID", f"0x{identity():08X}"]
    assert user_id in [call[:2] for call in calls(project / "build.tcl", "set_property")]


@pytest.mark.parametrize("slack", [{"setup": -0.1}, {"hold": -0.1}])
def test_vivado_leaves_a_bitstream_only_if_timing_is_met(project, slack):
    assert run_tcl(project / "build.tcl").returncode == 0
    assert (project / "pdedge.bit").exists()
    failed = run_tcl(project / "build.tcl", **slack)
    assert failed.returncode and "timing is not met" in failed.stderr
    assert not (project / "pdedge.bit").exists()


def test_the_manual_has_the_same_balls(pytestconfig):
    manual = (pytestconfig.rootpath / "docs/hardware.md").read_text(encoding="utf-8")
    balls = " ".join(re.findall(r"\| ((?:[T-Y]\d\d ?)+) \|$", manual, re.MULTILINE)).split()
    assert balls == [*constraints.BALLS.values()]
