"""The placer on a made-up chip and netlist. nextpnr checks the real placement again, and the timing check its worth."""

import json
import re
from collections import defaultdict
from itertools import count, pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from pdedge_device.errors import CheckError
from pdedge_gateware.flow.placement import place
from pdedge_gateware.flow.placement.packed import CARRY, DSP, FLIP_FLOP, LUT, RAM36, Packed

CLOCKS = {"FCLKCLK0": 100_000_000}
ROWS = [y for y in range(1, 104) if y % 26]  # the others carry the clocks
COLUMNS = {60: "BRAM_L", 70: "DSP_R", **dict.fromkeys((54, 56, 58, 62, 64, 66, 68, 72, 74, 76), "CLBLL_L")}
CHIP = SimpleNamespace(
    grid={
        (x, y): SimpleNamespace(kind=kind)
        for x, kind in COLUMNS.items()
        for y in (ROWS if kind == "CLBLL_L" else ROWS[4::5])
    }
)


class Design:
    def __init__(self):
        self.cells, self._nets = {}, count(1)
        source = self.add("processor", "PS7_PS7", ["FCLKCLK0"])[0]
        self.clock = self.add("buffer", "BUFGCTRL", ["O"], I0=source)[0]

    def add(self, name, kind, outputs=(), bel=None, **inputs):
        nets = {port: next(self._nets) for port in outputs}
        self.cells[name] = {
            "type": kind,
            "attributes": {"BEL": bel} if bel else {},
            "connections": {port: [net] for port, net in (inputs | nets).items()},
            "port_directions": dict.fromkeys(inputs, "input") | dict.fromkeys(nets, "output"),
        }
        return list(nets.values())

    def register(self, name, **inputs):
        return self.add(name, FLIP_FLOP, ["Q"], CK=self.clock, **inputs)[0]

    def cascade(self, name, length, operand):
        inputs = {}
        for index in range(length):
            inputs = {"PCIN0": self.add(f"{name} {index}", DSP, ["PCOUT0"], A0=operand, **inputs)[0]}

    def placed(self, seed=1):
        return place(Packed(json.dumps({"modules": {"top": {"cells": self.cells}}}).encode()), CHIP, CLOCKS, seed)


@pytest.fixture(scope="module")
def design():
    """A pipeline from a pad at the top to one at the bottom, with an adder, a RAM and two cascades on its side."""
    design = Design()
    (signal,) = design.add("in", "PAD", ["PAD"], "X78Y1/IOB")
    enables = [design.register(f"enable {number}", D=signal) for number in range(3)]
    for stage in range(60):
        (signal,) = design.add(f"lut {stage}", LUT, ["O6"], A1=signal)
        signal = design.register(f"stage {stage}", D=signal, CE=enables[stage % 3])
    design.add("out", "PAD", bel="X78Y103/IOB", PAD=signal)
    carry = {}
    for row in range(9):
        inputs = {port: design.add(f"{port} {row}", LUT, ["O6"], A1=signal)[0] for port in ("S0", "S1", "DI0")}
        onwards, *sums = design.add(f"carry {row}", CARRY, ["CO3", "O0", "O1"], **inputs, **carry)
        carry = {"CIN": onwards}
        for bit, total in enumerate(sums):
            design.register(f"sum {row} {bit}", D=total, CE=enables[bit])
    design.add("ram", RAM36, ADDR=signal)
    design.cascade("long", 16, signal)
    design.cascade("pair", 2, signal)
    return design


@pytest.fixture(scope="module")
def bels(design):
    return design.placed()


def tile(bel):
    return tuple(map(int, re.findall(r"\d+", bel)[:2]))


def test_every_cell_of_the_fabric_has_its_own_place_on_the_right_kind_of_tile(design, bels):
    assert bels.keys() == design.cells.keys() - {"processor", "buffer", "in", "out"}
    assert len(set(bels.values())) == len(bels)
    for cell, bel in bels.items():
        expected = {DSP: "DSP_R", RAM36: "BRAM_L"}.get(design.cells[cell]["type"], "CLBLL_L")
        assert CHIP.grid[tile(bel)].kind == expected


def test_the_flip_flops_of_a_slice_share_their_enable(design, bels):
    enables = defaultdict(set)
    for name, cell in design.cells.items():
        if cell["type"] == FLIP_FLOP:
            enables[bels[name].partition(".")[0]].add(str(cell["connections"].get("CE")))
    assert {len(each) for each in enables.values()} == {1}


def test_chains_and_cascades_run_upwards_without_a_gap(bels):
    x, y = tile(bels["carry 0"])
    for row in range(9):
        site = f"X{x}Y{y - row}/SLICE_X0Y0"
        found = [bels[f"{cell} {row}"] for cell in ("carry", "S0", "DI0", "S1")]
        assert found == [f"{site}.{part}" for part in ("CARRY4", "A6LUT", "A5LUT", "B6LUT")]
    for name, length in {"long": 16, "pair": 2}.items():
        column = [f"X70Y{y}/DSP48_X0Y{half}.DSP48E1" for y in ROWS[4::5][::-1] for half in range(2)]
        first = column.index(bels[f"{name} 0"])
        assert [bels[f"{name} {index}"] for index in range(length)] == column[first : first + length]


def test_a_pipeline_is_laid_out_from_pad_to_pad_and_the_same_each_time(design, bels):
    steps = [abs(np.subtract(*pair)).sum() for pair in pairwise(tile(bels[f"stage {n}"]) for n in range(60))]
    scattered = np.ptp(ROWS) / 3 * len(steps)
    assert sum(steps) < scattered / 5
    assert design.placed() == bels


def test_a_design_that_does_not_fit_is_refused():
    design = Design()
    design.cascade("too long", 21, design.register("operand", D=design.clock))
    with pytest.raises(CheckError, match="expected room for a cascade"):
        design.placed()
