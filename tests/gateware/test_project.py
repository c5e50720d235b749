"""Vivado is not to be had in CI. Yosys judges the Verilog, and the Tcl runs over stand-ins that record each call."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from pdedge_device.drivers.registers import FABRIC_CLOCK, INPUT_CLOCK, Register
from pdedge_device.errors import InputError
from pdedge_gateware import project as generator

# Ports of Xilinx's cores in this configuration that the design must drive or use, as a .hwh from Vivado lists them.
BUS_CLOCKS = [f"{port}{signal}" for port in ("", "S00_", "M00_") for signal in ("ACLK", "ARESETN")]
XILINX_PINS = {
    "ps": "FCLK_CLK0 FCLK_RESET0_N M_AXI_GP0 M_AXI_GP0_ACLK S_AXI_HP0 S_AXI_HP0_ACLK",
    "dma": "S_AXI_LITE M_AXI_MM2S M_AXI_S2MM M_AXIS_MM2S S_AXIS_S2MM s_axi_lite_aclk m_axi_mm2s_aclk m_axi_s2mm_aclk "
    "axi_resetn",
    "resets": "slowest_sync_clk ext_reset_in dcm_locked interconnect_aresetn peripheral_aresetn",
    "control_bus": " ".join([*BUS_CLOCKS, "M01_ACLK M01_ARESETN S00_AXI M00_AXI M01_AXI"]),
    "memory_bus": " ".join([*BUS_CLOCKS, "S01_ACLK S01_ARESETN S00_AXI S01_AXI M00_AXI"]),
}


def program(name):
    return shutil.which(name) or pytest.skip(f"install {name}")


@pytest.fixture(scope="module")
def sources():
    return generator._sources()


@pytest.fixture
def project(sources, tmp_path, monkeypatch):
    monkeypatch.setattr(generator, "_sources", lambda: sources)  # the conversion takes seconds
    folder = tmp_path / "my overlay [1]"
    generator.gateware(folder)
    return folder


def run_tcl(script, slack=0.5):
    command = [program("tclsh"), Path(__file__).with_name("vivado_stand_in.tcl"), script, str(slack)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


def calls(script, *commands):
    result = run_tcl(script)
    assert result.returncode == 0, result.stderr
    return [
        arguments for name, *arguments in (line.split("\t") for line in result.stdout.splitlines()) if name in commands
    ]


def ports(verilog):
    """{name: (direction, width)} of the first module, which is the top."""
    declarations = re.findall(
        r"^  (in|out)put (?:\[(\d+):0\] )?(\w+);", verilog.partition("endmodule")[0], re.MULTILINE
    )
    return {name: (direction[0].upper(), int(top or 0) + 1) for direction, top, name in declarations}


def synthesise(project, module):
    synthesis = f"synth_xilinx -family xc7 -flatten -noiopad -noclkbuf -top {module}"
    script = f"read_verilog {module}.v; {synthesis}; json -o n.json {module}"
    subprocess.run([program("yosys"), "-q", "-p", script], cwd=project, check=True, capture_output=True, timeout=600)
    return json.loads((project / "n.json").read_text())["modules"][module]


def test_the_command_writes_a_project_and_says_how_to_build_it(cli, project):
    result = cli("gateware", project.parent / "new")
    assert result.exit_code == 0
    assert {Path(line).suffix for line in result.stdout.splitlines()} == {".v", ".tcl", ".xdc"}
    assert "vivado -mode batch -source build.tcl" in result.stderr
    assert "not been built in Vivado or run on a board" in result.stderr


def test_an_edited_file_is_never_replaced(project):
    generator.gateware(project)
    (project / "pins.xdc").write_text("my own pins")
    with pytest.raises(InputError, match=r"pins\.xdc"):
        generator.gateware(project)
    assert (project / "pins.xdc").read_text() == "my own pins"


def test_the_core_synthesises_on_one_clock_with_registered_pins_and_fits_the_xc7z020(project):
    netlist = synthesise(project, "pdedge_core")
    cells = list(netlist["cells"].values())

    def of_type(*prefixes):
        return [cell for cell in cells if cell["type"].startswith(prefixes)]

    assert 96 <= len(of_type("RAMB36")) + len(of_type("RAMB18")) / 2 <= 110  # of 140
    assert not of_type("RAM32", "RAM64", "RAM128", "RAM256", "LD", "$")
    assert len(of_type("LUT", "INV")) < 3000  # of 53,200

    bits = {name: port["bits"] for name, port in netlist["ports"].items()}
    registers = [cell["connections"] for cell in of_type("FD")]
    clocks = [register["C"] for register in registers]
    clocks += [ram["connections"][pin] for ram in of_type("RAMB") for pin in ("CLKARDCLK", "CLKBWRCLK")]
    assert all(clock == bits["aclk"] for clock in clocks)
    outputs, inputs = bits["dac_data"] + bits["dac_ck"] + bits["adc_ck"], bits["adc_data"] + bits["mains_sync"]
    for pin_bits, pin in ((outputs, "Q"), (inputs, "D")):
        for bit in pin_bits:
            touching = [cell for cell in cells if any(bit in wires for wires in cell["connections"].values())]
            assert [(cell["type"][:2], cell["connections"].get(pin)) for cell in touching] == [("FD", [bit])]


def test_the_mmcm_is_within_its_limits_and_gives_the_fabric_clock(sources):
    settings = {
        name: float(value) for name, value in re.findall(r"\.(\w+)\((?:32'd)?([\d.]+)\)", sources["pdedge_clock.v"])
    }
    assert 1e9 / settings["CLKIN1_PERIOD"] == INPUT_CLOCK
    detector = INPUT_CLOCK / settings["DIVCLK_DIVIDE"]
    vco = detector * settings["CLKFBOUT_MULT_F"]
    # Speed grade -1
    assert 10e6 <= detector <= 450e6
    assert 600e6 < vco < 1200e6
    assert 2 <= settings["CLKFBOUT_MULT_F"] <= 64
    assert vco / settings["CLKOUT0_DIVIDE_F"] == FABRIC_CLOCK


@pytest.mark.long
def test_the_clock_module_synthesises(project):
    cells = synthesise(project, "pdedge_clock")["cells"].values()
    assert sorted(cell["type"] for cell in cells) == ["BUFG", "BUFG", "INV", "MMCME2_BASE"]


def test_the_block_design_connects_every_port_once(project, sources):
    script = project / "build.tcl"
    expected = {f"{cell}/{pin}" for cell, pins in XILINX_PINS.items() for pin in pins.split()}
    modules = {call[-1]: call[-2] for call in calls(script, "create_bd_cell") if "-reference" in call}
    for cell, module in modules.items():
        expected |= {
            f"{cell}/{re.sub(r'^([sm]_axis?)_.*', lambda bus: bus[1], port)}" for port in ports(sources[f"{module}.v"])
        }
    expected |= {call[-1] for call in calls(script, "create_bd_port")}

    links = calls(script, "connect_bd_net", "connect_bd_intf_net")
    sinks = [sink for _, sink in links]
    assert {end for link in links for end in link} == expected
    assert len(sinks) == len(set(sinks))
    assert {source for source, sink in links if sink.lower().endswith(("aclk", "sync_clk"))} == {"clocking/out_clk"}
    assert {end.partition("/")[0] for end in expected if "/" in end} == {
        call[-1] for call in calls(script, "create_bd_cell")
    }


def test_every_pin_of_the_core_has_a_ball_and_a_timing_constraint(project, sources):
    outside = {
        call[-1]: (call[1], int(call[3]) + 1 if "-from" in call else 1)
        for call in calls(project / "build.tcl", "create_bd_port")
    }
    assert outside.items() <= ports(sources["pdedge_core.v"]).items()
    wires = [name + f"[{bit}]" * (width > 1) for name, (_, width) in outside.items() for bit in range(width)]

    balls = {call[2]: call[1].split()[1] for call in calls(project / "pins.xdc", "set_property") if call[0] == "-dict"}
    assert sorted(balls) == sorted(wires)
    assert len(set(balls.values())) == len(wires) == 19
    timed = {port for (found,) in calls(project / "timing.xdc", "get_ports") for port in found.split()}
    assert timed == {name + "[*]" * (width > 1) for name, (_, width) in outside.items()}


def test_the_build_uses_every_file_and_leaves_an_overlay_only_if_timing_is_met(project, sources):
    failed = run_tcl(project / "build.tcl", slack=-0.1)
    assert failed.returncode and "timing is not met" in failed.stderr
    assert not (project / "pdedge.bit").exists()

    added = " ".join(call[-1] for call in calls(project / "build.tcl", "add_files"))
    assert all(f"{{{project / name}}}" in added for name in sources if not name.endswith(".tcl"))
    assert (project / "pdedge.bit").exists() and (project / "pdedge.hwh").exists()


def test_the_manual_has_the_same_registers_and_balls(pytestconfig):
    manual = (pytestconfig.rootpath / "docs/hardware.md").read_text(encoding="utf-8")
    table = {name: int(offset, 16) for offset, name in re.findall(r"^\| (0x\w+) \| `(\w+)`", manual, re.MULTILINE)}
    assert table == {register.name: register.value for register in Register}
    assert " ".join(re.findall(r"\| ((?:[T-Y]\d\d ?)+) \|$", manual, re.MULTILINE)).split() == [
        *generator.BALLS.values()
    ]
