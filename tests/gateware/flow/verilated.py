"""The simulated board's library for a routed netlist. CXXRTL makes one function of it, too long for a compiler.

Verilator's model is dressed up as CXXRTL's, so that the board's own glue drives it.
"""

import subprocess
from importlib import resources

from pdedge_gateware.simulation import build
from pdedge_gateware.simulation.apart import HALF_PORTS, HALVES
from pdedge_gateware.simulation.harness import Harness

DRESS = """
#include "Vharness.h"
namespace cxxrtl_design {
template <class Wire> struct Port {
    Wire &wire;
    template <class Value> void set(Value value) { wire = value; }
    template <class Value> Value get() { return wire; }
};
struct Bit { bool level; void set(bool value) { level = value; } };
struct p_harness {
    Vharness model;
    SData pads_before;
    Port<SData> p_pads__out{pads_before};
    Bit p_clk, p_tick__clk, p_network__clk, prev_p_clk, prev_p_tick__clk;
    %s
    bool eval(void *) {
        model.clk = model.tick_clk = model.network_clk = 0, model.eval();
        pads_before = model.pads_out;
        model.clk = p_clk.level, model.tick_clk = p_tick__clk.level, model.network_clk = p_network__clk.level;
        return model.eval(), true;
    }
    bool commit() { return false; }
};
struct Absent {  // a half of the classifier, which is inside the netlist
    int p_inputs = 0, p_outputs = 0;
    Bit p_clk, p_network__clk;
    void eval(void *) {}
    bool commit() { return false; }
};
}
"""


def library(core, folder):
    names = {name: "p_" + name.replace("_", "__") for name in Harness().signature.members if name != "pads_out"}
    members = [
        f"int {ours} = 0;" if name in HALF_PORTS else f"Port<decltype(Vharness::{name})> {ours}{{model.{name}}};"
        for name, ours in names.items()
    ]
    files = {
        "core.v": core,
        "harness.il": build.as_rtlil(Harness(), "harness", reset=False),
        "harness.cc": DRESS % "\n    ".join(members),
        **{f"{name}.cc": f"namespace cxxrtl_design {{ using p_{name} = Absent; }}" for name in HALVES},
        "glue.cc": (resources.files("pdedge_gateware.simulation") / "glue.cc").read_text(),
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    flags = " ".join(
        [*(flag for flag in build.COMPILE if "_CYCLE" in flag), "-std=c++17", "-fPIC", "-fvisibility=hidden"]
    )
    for command in (
        [*build.YOSYS, "-q", "-p", "proc; write_verilog -noattr harness.v", "harness.il"],
        [
            *("verilator", "--cc", "--exe", "--build", "-j", "2", "--top-module", "harness", "-o", "gateware.so"),
            *("-Wno-fatal", "-Wno-lint", "-Wno-style", "--no-timing", "--x-initial", "0", "--x-assign", "0"),
            *(
                "--output-split-cfuncs",
                "2000",
                "-CFLAGS",
                flags,
                "-LDFLAGS",
                "-shared",
                "harness.v",
                "core.v",
                "glue.cc",
            ),
        ],
    ):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=build.DEADLINE)
        assert not done.returncode, done.stderr[-2000:]
    return folder / "obj_dir/gateware.so"
