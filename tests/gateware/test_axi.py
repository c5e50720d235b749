"""The bus ports against an independent model of AXI, with random back-pressure and errors."""

import shutil

import pytest
from amaranth import ClockDomain, Module, Signal
from amaranth.back import verilog
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from pdedge_gateware.design.axi import flat_ports
from pdedge_gateware.design.core import Core
from pdedge_gateware.simulation.apart import hollow_classifier
from tests.gateware.axi_trials import IDENTITY

pytestmark = pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")

# The model speaks AXI4, of which our bursts are a part: it wants some signals wider, and some that the core ignores.
WIDER = {"gp_arlen": 8, **{f"hp_a{side}{name}": n for side in "rw" for name, n in (("len", 8), ("size", 3))}}
IGNORED = {
    "gp_awlen": 8,
    **{f"gp_a{side}{name}": width for side in "rw" for name, width in (("size", 3), ("burst", 2))},
    "hp_bid": 6,
    "hp_rid": 6,
    "hp_rlast": 1,
}
LEFT_OUT = ("hp_awlock", "hp_arlock")


def as_axi4():
    m, core = Module(), Core(IDENTITY, hollow_classifier())
    m.domains.sync, m.domains.tick = bus, tick = ClockDomain("sync"), ClockDomain("tick", reset_less=True)
    m.submodules.core = core
    ports = {name: port for name, port in flat_ports(core).items() if name not in LEFT_OUT}
    for name, width in WIDER.items():
        narrow, ports[name] = ports[name], Signal(width)
        m.d.comb += narrow.eq(ports[name]) if name.startswith("gp") else ports[name].eq(narrow)
    ports |= {name: Signal(width) for name, width in IGNORED.items()}
    ports |= {"clk": bus.clk, "rst": bus.rst, "tick_clk": tick.clk}
    return verilog.convert(m, "core", ports=[(*port, None) for port in ports.items()], emit_src=False)


@pytest.fixture(scope="module")
def run_trials(tmp_path_factory):
    folder, runner = tmp_path_factory.mktemp("axi"), get_runner("icarus")
    (folder / "core.v").write_text(as_axi4())
    # As Verilog-2005, whose initial values wake the combinational blocks.
    runner.build(
        sources=[folder / "core.v"],
        hdl_toplevel="core",
        build_dir=folder,
        timescale=("1ns", "1ps"),
        build_args=["-g2005"],
    )

    def run_trials(seed, chosen):
        return get_results(runner.test("tests.gateware.axi_trials", "core", seed=seed, test_filter=chosen))

    return run_trials


def test_both_ports_keep_to_axi(run_trials):
    assert run_trials(1, r"axi_trials\.(?!a_starved)") == (5, 0)


@pytest.mark.long
@pytest.mark.parametrize("seed", [pytest.param(2, marks=pytest.mark.ci), *range(3, 10)])
def test_with_other_seeds_and_a_starved_dac(run_trials, seed):
    assert run_trials(seed, ".") == (6, 0)
