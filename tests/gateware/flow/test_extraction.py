"""The delays that the timing check gives a routed design, against nextpnr's and against the database's own numbers."""

import re
from dataclasses import replace

import pytest

from pdedge_device.errors import CheckError
from pdedge_gateware.flow.netlist import Net, Pin, Pip
from pdedge_gateware.flow.timing import wires
from pdedge_gateware.flow.timing.analysis import analyse
from pdedge_gateware.flow.timing.cells import elements
from pdedge_gateware.flow.timing.extraction import extract
from pdedge_gateware.flow.timing.figures import Figures
from pdedge_gateware.flow.timing.graph import Arc, Check, Launch
from tests.gateware.flow.recording import TARGET

STUBS = 0.08  # nextpnr counts 0.02 ns for each of up to four switches at the two sites


@pytest.fixture(scope="module")
def figures(chip):
    return Figures(chip.database)


@pytest.fixture
def nextpnr(recorded):
    text = (recorded / "routed.sdf").read_text().replace("\\", "")
    return {
        (Pin(*source.rsplit("/", 1)), Pin(*sink.rsplit("/", 1))): int(delay) / 1000
        for source, sink, delay in re.findall(r"INTERCONNECT (\S+) (\S+) \((\d+):", text)
    }


def wire_delays(netlist, chip):
    arcs = extract(netlist, chip, TARGET.clocks).arcs
    return {(arc.source, arc.target): arc.delay.late for arc in arcs if arc.source.cell != arc.target.cell}


def net_of(netlist, cell, port):
    return netlist.nets[(netlist.cells[cell].inputs | netlist.cells[cell].outputs)[port]]


def first(netlist, kind):
    return next(cell for cell in netlist.cells.values() if cell.kind == kind)


def test_without_loads_our_wires_are_nextpnrs_plus_what_lies_in_slices(netlist, chip, nextpnr, monkeypatch):
    monkeypatch.setattr(wires, "NS_PER_OHM_FEMTOFARAD", 0)
    alike = 0
    for (source, sink), ours in wire_delays(netlist, chip).items():
        if netlist.cells[sink.cell].kind.startswith("LUT"):
            continue  # nextpnr's file names a LUT's pins as they were before the router permuted them
        if source.port == "PAD":
            continue  # it lists no wire from a pad to its buffer
        assert ours > nextpnr[source, sink] - STUBS, sink
        if not any(pip.target.startswith(("CLB", "SLICE")) for pip in net_of(netlist, *source).pips):
            assert ours == pytest.approx(nextpnr[source, sink], abs=STUBS), sink
            alike += 1
    assert alike >= 8


def test_a_short_route_by_hand(netlist, chip, figures):
    """From a flip-flop to the slowest pin of a LUT beside it. The tile is made up."""
    route = wires.Wires(chip, figures)
    kind = wires._TileKind(
        pips={
            ("LOOP", "OUT"): wires._Switch(wires.Delay(0.1, 0.2), resistance=1000, capacitance=10),
            ("IN", "LOOP"): wires._Switch(wires.Delay(0, 0.05), resistance=500, capacitance=2, buffered=False),
        },
        site_pins={
            "OUT": ("AQ", wires._Switch(wires.INSTANT, resistance=1400)),
            "IN": ("B1", wires._Switch(wires.Delay(0.417, 0.518))),
        },
        wires={"LOOP": (200, 20), "IN": (0, 4)},
    )
    route._kind = lambda place: kind
    driver = replace(first(netlist, "FDRE"), site="SLICE_X0Y0")
    lut = replace(first(netlist, "LUT3"), place=driver.place, site=driver.site, bel="B6LUT")
    netlist.cells.update({driver.name: driver, lut.name: lut})
    hops = [("OUT", "SLICE_X0Y0.AQ"), ("LOOP", "OUT"), ("IN", "LOOP"), ("SLICE_X0Y0.B4", "IN")]
    net = Net("net", [Pip(driver.place, *hop) for hop in hops], Pin(driver.name, "Q"))

    [delay] = route.delays(netlist, net, [Pin(lut.name, "A1")]).values()
    charging = (1400 * 10 + (1000 + 200 / 2) * (20 + 2 + 4) + 500 * 4) / 1e6
    assert (delay.early, delay.late) == pytest.approx((0.1 + 0.417 + charging, 0.2 + 0.05 + 0.518 + charging))


def test_the_way_into_each_lut_is_counted(netlist, chip):
    least = {"A1": 0.5, "A2": 0.49, "A3": 0.33, "A4": 0.27}
    into_luts = [
        (sink.port, delay)
        for (_, sink), delay in wire_delays(netlist, chip).items()
        if sink.port in least and netlist.cells[sink.cell].kind.startswith("LUT")
    ]
    assert len(into_luts) > 40
    assert all(delay > least[port] + 0.1 for port, delay in into_luts)


@pytest.mark.parametrize(
    ("name", "settings", "kind", "port", "expected"),
    [
        ("processor", {}, Launch, "MAXIGP0WDATA0", 1.450),
        ("processor", {}, Check, "MAXIGP0RDATA0", 0.550),
        ("narrow.0.0", {}, Launch, "DOBDO0", 2.454),
        ("narrow.0.0", {}, Check, "ADDRARDADDR5", 0.566),
        ("narrow.0.0", {"WRITE_MODE_A": "READ_FIRST"}, Check, "DIADI0", 0.241),
        ("narrow.0.0", {"WRITE_MODE_A": "WRITE_FIRST"}, Check, "DIADI0", 0.737),
        ("output_cell", {}, Check, "D2", 0.834),
        ("output_cell", {}, Launch, "Q", 0.472),
        ("pipelined", {}, Launch, "P0", 0.434),
        ("pipelined", {}, Launch, "inside", 4.111),
        ("pipelined", {}, Check, "A0", 0.362),
        ("pipelined", {}, Check, "OPMODE5", 0.449),
        ("pipelined", {"AREG": "0"}, Check, "A0", 1.928),
        ("pipelined", {"AREG": "0", "MREG": "0"}, Check, "A0", 3.722),
        ("pipelined", {"PREG": "0"}, Launch, "P0", 2.305),
        ("bare", {}, Arc, "A0", 3.841),
    ],
)
def test_the_cells_that_nextpnr_skips_have_the_databases_figures(
    netlist, figures, name, settings, kind, port, expected
):
    cell = replace(netlist.cells[name], parameters=netlist.cells[name].parameters | settings)
    found = [
        element.setup if kind is Check else element.delay.late
        for element in elements(cell, figures)
        if isinstance(element, kind)
        and ((element.source.port, element.target.port) == (port, "P0") if kind is Arc else element.pin.port == port)
    ]
    assert found == [expected]


def test_the_slowest_path_of_the_sample_runs_through_the_dsp_without_registers(netlist, chip):
    timing = analyse(extract(netlist, chip, TARGET.clocks), TARGET.longest_crossing, netlist.label)
    slow, fast = TARGET.clocks
    assert [(group.source, group.target) for group in timing.groups] == [
        *((slow, target) for target in (slow, fast, "asynchronous")),
        *((fast, target) for target in (fast, "pads")),
        ("asynchronous", slow),
        ("pads", fast),
    ]
    assert [step.pin[:6] for step in timing.groups[0].path if step.pin.startswith("bare")] == ["bare/A", "bare/P"]


def use_an_untimed_pin(netlist):
    net_of(netlist, "processor", "EMIOGPIOI0").sinks.append(Pin("processor", "FPGAIDLEN"))


def lose_a_switch(netlist):
    pips = net_of(netlist, "processor", "MAXIGP0WDATA0").pips
    pips.remove(next(pip for pip in pips if "BEG" in pip.target))


def change(name, **fields):
    def spoil(netlist):
        cell = netlist.cells[name]
        parameters = cell.parameters | fields.get("parameters", {})
        netlist.cells[name] = replace(cell, **fields | {"parameters": parameters})

    return spoil


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (change("bare", kind="MMCME2_ADV"), "cells that the timing check knows, found the MMCME2_ADV bare"),
        (change("bare", kind="SRL16E"), "found the SRL16E"),
        (change("pipelined", parameters={"IS_CLK_INVERTED": "1"}), "falling one at pipelined"),
        (change("output_cell", parameters={"DDR_CLK_EDGE": "OPPOSITE_EDGE"}), "without SAME_EDGE"),
        (change("narrow.0.0", parameters={"DOB_REG": "1"}), "without its output register"),
        (change("bare", parameters={"PREG": "1"}), "one clock of known period at bare/CLK"),
        (use_an_untimed_pin, "pins that the timing check knows, found processor/FPGAIDLEN"),
        (lose_a_switch, "unbroken route"),
        (
            lambda netlist: net_of(netlist, "processor", "MAXIGP0RDATA0").pips.clear(),
            "a route to processor/MAXIGP0RDATA0",
        ),
        (lambda netlist: setattr(net_of(netlist, "bare", "A0"), "driver", None), "expected a driver"),
    ],
)
def test_nothing_is_passed_over(netlist, chip, spoil, complaint):
    spoil(netlist)
    with pytest.raises(CheckError, match=complaint):
        analyse(extract(netlist, chip, TARGET.clocks), TARGET.longest_crossing, netlist.label)


def test_a_clock_without_a_frequency_is_an_error(netlist, chip):
    with pytest.raises(CheckError, match="processor/FCLKCLK1"):
        extract(netlist, chip, {"FCLKCLK0": 50_000_000})
