"""FASM to frames: against known answers, against what Project X-Ray's bitread found, and by decoding them again."""

import re
from collections import defaultdict

import pytest

from pdedge_device.errors import CheckError
from pdedge_gateware.flow.assembly import listed_bits
from pdedge_gateware.flow.faults import dsp_ties
from pdedge_gateware.flow.frames import Bit, frames_text, set_bits

# Frame, word and bit, from another implementation whose bitstreams equal those of Project X-Ray's fasm2frames.
KNOWN_ANSWERS = {
    "CLBLM_L_X2Y0.SLICEM_X0.ALUT.INIT[63:0] = 64'h8000000000000012": [
        (0x420121, 0, 0),
        (0x420122, 0, 13),
        (0x420123, 0, 15),
    ],
    "CLBLM_L_X2Y0.SLICEL_X1.AFF.ZRST": [(0x42011F, 0, 15)],
    "INT_L_X2Y0.IMUX_L1.EE2END0": [(0x420112, 0, 8), (0x420118, 0, 9)],
    "BRAM_L_X6Y0.RAMB18_Y1.INIT_3F[255:254] = 2'b10": [(0xC2007F, 9, 31)],
    "BRAM_L_X6Y0.RAMB18_Y0.READ_WIDTH_A_4  # a remark": [(0x42031B, 1, 4)],
    "RIOB33_SING_X73Y50.IOB_Y0.PULLTYPE.PULLUP": [(0x4024A6, 0, 30), (0x4024A7, 0, 29)],
    "RIOB33_SING_X73Y99.IOB_Y1.PULLTYPE.PULLUP": [(0x4024A6, 100, 2), (0x4024A7, 100, 1)],
    "CLBLM_L_X2Y0.SLICEL_X1.AFF.ZRST = 0": [],
}


@pytest.mark.parametrize("line", KNOWN_ANSWERS)
def test_known_answers(chip, line):
    expected = {Bit(frame, 32 * word + bit) for frame, word, bit in KNOWN_ANSWERS[line]}
    assert set_bits(line, chip) - set_bits("", chip) == expected


def test_the_sample_has_the_bits_that_bitread_found_in_its_bitstream(recorded, chip, netlist):
    fasm = (recorded / "routed.fasm").read_text() + dsp_ties(netlist, chip)
    assert set_bits(fasm, chip) == listed_bits((recorded / "read-back.bits").read_text())


def test_decoding_the_routing_gives_its_switches_back_and_no_others(recorded, chip):
    fasm = (recorded / "routed.fasm").read_text()
    ones = defaultdict(set)
    for frame, position in set_bits(fasm, chip):
        ones[frame, position // 32].add(position % 32)
    asked = set(re.findall(r"^INT_[LR]_\S+", fasm, re.MULTILINE))
    switches = {kind: defaultdict(list) for kind in ("INT_L", "INT_R")}
    for kind, by_first_one in switches.items():
        for name, *bits in map(str.split, (chip.database / f"segbits_{kind.lower()}.db").read_text().splitlines()):
            by_first_one[max(bits)].append((name.partition(".")[2], bits))  # "!" sorts before the digits

    decoded, wired = set(), set()
    for tile in (chip.tiles[name] for name in {line.partition(".")[0] for line in asked}):
        area = tile.bits["CLB_IO_CLK"]
        here = {
            f"{frame:02}_{32 * word + bit:02}"
            for frame in range(area["frames"])
            for word in range(area["words"])
            for bit in ones[int(area["baseaddr"], 16) + frame, area["offset"] + word]
        }
        for name, bits in (switch for one in here for switch in switches[tile.kind][one]):
            if all((bit.lstrip("!") in here) != bit.startswith("!") for bit in bits):
                decoded.add(f"{tile.name}.{name}")
    for kind in switches:
        wired |= set(re.findall(r"^INT_.\.(\S+)", (chip.database / f"ppips_{kind.lower()}.db").read_text(), re.M))
    assert len(decoded) > 3000
    assert decoded == {line for line in asked if line.partition(".")[2] not in wired}


@pytest.mark.parametrize(
    ("fasm", "complaint"),
    [
        ("INT_L_X2Y0.IMUX_L1.NOWHERE", r"Project X-Ray knows, found INT_L_X2Y0\.IMUX_L1\.NOWHERE"),
        ("INT_L_X999Y0.IMUX_L1.EE2END0", "FASM for a tile"),
        ("two words", "FASM for a tile"),
        ("CLBLM_L_X2Y0.SLICEM_X0.ALUT.INIT[3:0] = 8'hff", "fits its range"),
        ("CLBLM_L_X2Y0.SLICEM_X0.ALUT.INIT[64]", "Project X-Ray knows"),
        ("BRAM_L_X6Y0.RAMB18_Y0.READ_WIDTH_A_4\nBRAM_L_X6Y0.RAMB18_Y0.READ_WIDTH_A_2", "settings that agree"),
        ("RIOB33_SING_X73Y50.IOB_Y1.PULLTYPE.PULLUP", "inside their tile"),
    ],
)
def test_bad_fasm_is_refused(chip, fasm, complaint):
    with pytest.raises(CheckError, match=complaint):
        set_bits(fasm, chip)


def test_a_frame_is_written_as_101_words():
    address, words = frames_text({Bit(0x420121, 0), Bit(0x420121, 32 * 100 + 31)}).split()
    assert (address, words.split(",")) == ("0x00420121", ["0x00000001", *["0x00000000"] * 99, "0x80000000"])
