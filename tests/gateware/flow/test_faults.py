from dataclasses import replace

import pytest

from pdedge_device.errors import CheckError
from pdedge_gateware.flow.errors import BadSeedError
from pdedge_gateware.flow.faults import dsp_ties, refuse_known_faults
from pdedge_gateware.flow.resources import resources


@pytest.mark.parametrize(
    ("name", "parameter", "value", "shown"),
    [
        ("narrow.0.0", "READ_WIDTH_B", "1001", "9"),
        ("narrow.0.0", "WRITE_WIDTH_A", "100100", "36"),
        ("narrow.0.0", "SRVAL_B", "10", "2"),
        ("narrow.0.0", "RAM_EXTENSION_A", "LOWER", "LOWER"),
        ("narrow.0.0", "RAM_MODE", "SDP", "SDP"),
        ("bare", "USE_SIMD", "FOUR12", "FOUR12"),
    ],
)
def test_a_feature_that_nextpnr_gets_wrong_is_refused(netlist, name, parameter, value, shown):
    refuse_known_faults(netlist)
    netlist.cells[name] = replace(netlist.cells[name], parameters=netlist.cells[name].parameters | {parameter: value})
    with pytest.raises(CheckError, match=f"{parameter} = {shown} in {name}"):
        refuse_known_faults(netlist)


def test_one_pin_for_two_inputs_of_a_lut_asks_for_another_seed(netlist):
    netlist.cells["low_half"].attributes["X_ORIG_PORT_A1"] = "I0I3 "
    with pytest.raises(BadSeedError, match="low_half"):
        refuse_known_faults(netlist)


def test_constant_pins_of_a_dsp_are_tied_as_vivado_ties_them(netlist, chip):
    cell = netlist.cells["pipelined"]
    tile, half = chip.grid[cell.place], f"DSP_{cell.site[-1]}"
    ours = [line for line in dsp_ties(netlist, chip).split() if line.startswith(tile.name) and half in line]
    levels = {line.split(".")[1].removeprefix(f"{half}_"): line[-5:-2] for line in ours if "ZIS" not in line}
    low = ["INMODE1", "INMODE2", "INMODE3", "INMODE4", "ALUMODE2", "ALUMODE3", "OPMODE6"]
    assert levels == {"INMODE0": "VCC", **dict.fromkeys(low, "GND")}
    assert sum("ZIS" in line for line in ours) == 8


def test_the_processors_unused_inputs_are_tied_low(netlist):
    inputs = netlist.cells["processor"].inputs
    assert {netlist.constant(inputs[port]) for port in ("DDRARB0", "DDRARB3", "SAXIHP1AWVALID", "EVENTEVENTI")} == {0}


def test_the_resources_of_the_sample(netlist):
    used = resources(netlist)
    assert (used.flip_flops, used.block_rams, used.dsps) == (35, 1, 2)
    assert 27 <= used.luts < 53  # its 53 LUT cells share some positions
