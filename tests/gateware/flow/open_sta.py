"""OpenSTA's opinion of a timing graph. Each pin becomes a cell of its own, in a library made for the purpose."""

import re
import shutil
import subprocess
from collections import defaultdict
from itertools import permutations

import pytest

from pdedge_gateware.flow.timing.graph import Unclocked

LIBRARY = """library(graph) {{ time_unit : "1ns"; capacitive_load_unit(1, pf); delay_model : table_lookup;
input_threshold_pct_rise : 50; input_threshold_pct_fall : 50; output_threshold_pct_rise : 50;
output_threshold_pct_fall : 50; slew_lower_threshold_pct_rise : 10; slew_lower_threshold_pct_fall : 10;
slew_upper_threshold_pct_rise : 90; slew_upper_threshold_pct_fall : 90;
{} }}
"""
REGISTER = 'ff(IQ, IQN) { clocked_on : "C"; next_state : "D"; } pin(C) { direction : input; clock : true; }'


def slacks(graph, crossing, setup_uncertainty, hold_uncertainty, folder):
    """In ns: {(source, target): setup slack} between clocks, and {clock: hold slack}."""
    names = [clock.name for clock in graph.clocks.values()]
    same, apart = [(name, name) for name in names], list(permutations(names, 2))
    propagated = "set_propagated_clock [all_clocks]\nset_clock_uncertainty {} [all_clocks]\n"
    # Ideal clocks leave the data's own way, and OpenSTA adds no uncertainty to such a bound.
    bound = "set_max_delay -ignore_clock_latency -from {} -to {} {}\n"
    bounds = "".join(bound.format(*pair, crossing - setup_uncertainty) for pair in apart)
    setup = _ask(graph, "late", same, propagated.format(setup_uncertainty), folder)
    setup |= _ask(graph, "late", apart, bounds, folder)
    hold = _ask(graph, "early", same, propagated.format(hold_uncertainty), folder)
    return setup, {source: slack for (source, _), slack in hold.items()}


def _ask(graph, corner, pairs, constraints, folder):
    cells, verilog = _design(graph, corner)
    (folder / "graph.lib").write_text(LIBRARY.format("\n".join(cells)))
    (folder / "graph.v").write_text(verilog)
    script = "read_liberty graph.lib\nread_verilog graph.v\nlink_design graph\n"
    for clock in graph.clocks.values():
        script += f"create_clock -name {clock.name} -period {clock.period} [get_ports port_{clock.name}]\n"
    script += constraints
    for source, target in pairs:
        script += (
            f"puts {{PAIR {source} {target}}}\nreport_checks -from [get_clocks {source}] -to [get_clocks {target}]"
        )
        script += f" -path_delay {'max' if corner == 'late' else 'min'} -digits 4\n"
    (folder / "graph.tcl").write_text(script)
    command = [shutil.which("sta") or pytest.skip("install opensta"), "-no_splash", "-exit", "graph.tcl"]
    done = subprocess.run(command, cwd=folder, input="", capture_output=True, text=True, timeout=120, check=True)
    assert "Error" not in done.stdout + done.stderr, done.stdout + done.stderr
    return {
        tuple(report.split()[:2]): float(slack[1])
        for report in done.stdout.split("PAIR ")[1:]
        if (slack := re.search(r"(\S+) +slack", report))
    }


def _design(graph, corner):
    """The clock tree is late in both corners, as in our own check."""
    names = defaultdict(lambda: f"n{len(names)}", {pin: f"port_{clock.name}" for pin, clock in graph.clocks.items()})
    tree = set(graph.clocks)
    while further := {arc.target for arc in graph.arcs if arc.source in tree} - tree:
        tree |= further
    cells, instances, into = [], [], defaultdict(list)

    def add(body, **ports):
        cells.append(f"cell(c{len(cells)}) {{ {body} }}")
        wiring = ", ".join(f".{port}({net})" for port, net in ports.items())
        instances.append(f"c{len(instances)} i{len(instances)}({wiring});")

    for arc in graph.arcs:
        into[arc.target].append((names[arc.source], getattr(arc.delay, "late" if arc.source in tree else corner)))
    for index, launch in enumerate(graph.launches):
        if not isinstance(launch.clock, Unclocked):
            arc = _delay("C", "timing_type : rising_edge", getattr(launch.delay, corner))
            pins = f'pin(D) {{ direction : input; }} pin(Q) {{ direction : output; function : "IQ"; {arc} }}'
            add(REGISTER + pins, C=names[launch.clock], Q=names[index])
            into[launch.pin].append((names[index], 0))
    for pin, sources in into.items():
        inputs = "".join(f"pin(I{index}) {{ direction : input; }}" for index in range(len(sources)))
        arcs = "".join(_delay(f"I{i}", "timing_sense : positive_unate", time) for i, (_, time) in enumerate(sources))
        ports = {f"I{index}": net for index, (net, _) in enumerate(sources)}
        add(f"{inputs} pin(O) {{ direction : output; {arcs} }}", O=names[pin], **ports)
    for check in graph.checks:
        if not isinstance(check.clock, Unclocked):
            limits = _limit("setup_rising", check.setup) + _limit("hold_rising", check.hold)
            add(f"{REGISTER} pin(D) {{ direction : input; {limits} }}", C=names[check.clock], D=names[check.pin])
    ports = ", ".join(names[pin] for pin in graph.clocks)
    wires = "".join(f"wire {name};\n" for pin, name in names.items() if pin not in graph.clocks)
    return cells, f"module graph({ports});\ninput {ports};\n{wires}" + "\n".join(instances) + "\nendmodule\n"


def _delay(pin, kind, time):
    tables = _tables(time, "cell_rise", "cell_fall") + _tables(0, "rise_transition", "fall_transition")
    return f'timing() {{ related_pin : "{pin}"; {kind}; {tables} }}'


def _limit(kind, time):
    return (
        f'timing() {{ related_pin : "C"; timing_type : {kind}; {_tables(time, "rise_constraint", "fall_constraint")} }}'
    )


def _tables(time, *names):
    return "".join(f'{name}(scalar) {{ values("{time:.6f}"); }} ' for name in names)
