"""Frames to a .bit file, which is then taken apart again."""

import re
from pathlib import Path

from pdedge_device import bitfile
from pdedge_device.errors import CheckError
from pdedge_gateware.flow.chip import Chip
from pdedge_gateware.flow.frames import Bit, frames_text
from pdedge_gateware.flow.toolchain import Toolchain


def assemble(tools: Toolchain, chip: Chip, bits: set[Bit], design: str, identity: int, folder: Path) -> bytes:
    (folder / "design.frames").write_text(frames_text(bits))
    tools.run(
        "xc7frames2bit",
        *("--part_file", chip.part_folder / "part.yaml", "--part_name", chip.part),
        *("--frm_file", "design.frames", "--output_file", "untitled.bit"),
        log=folder / "xc7frames2bit.log",
    )
    payload = bitfile.parse((folder / "untitled.bit").read_bytes()).payload
    part = chip.part.removeprefix("xc").partition("-")[0]
    return bitfile.pack(bitfile.Bitfile(design, part, identity, payload))


def check_read_back(tools: Toolchain, chip: Chip, content: bytes, bits: set[Bit], folder: Path) -> None:
    (folder / "read-back.bit").write_bytes(content)
    tools.run(
        "bitread",
        *("--part_file", chip.part_folder / "part.yaml", "-z", "-y", "-o", "read-back.bits", "read-back.bit"),
        log=folder / "bitread.log",
    )
    found = listed_bits((folder / "read-back.bits").read_text())
    if found != bits:
        raise CheckError(
            f"expected {len(bits)} bits to read back, found {len(bits - found)} missing and {len(found - bits)} added; "
            f"see {folder / 'read-back.bits'}"
        )


def listed_bits(listing: str) -> set[Bit]:
    """From bitread's output, which leaves out each frame's error-correcting code."""
    return {
        Bit(int(frame, 16), 32 * int(word) + int(bit))
        for frame, word, bit in re.findall(r"bit_([0-9a-f]{8})_(\d+)_(\d+)", listing)
    }
