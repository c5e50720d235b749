"""FASM, which names each setting of the chip, to the bits of its configuration frames (UG470, chapter 5)."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pdedge_device.errors import CheckError
from pdedge_gateware.flow.chip import Chip, Tile

FRAME_WORDS = 101
BUSES = {"CLB_IO_CLK": "segbits_{}.db", "BLOCK_RAM": "segbits_{}.block_ram.db"}
RADIXES = {"b": 2, "o": 8, "d": 10, "h": 16}
SETTING = re.compile(
    r"(?P<tile>\w+)\.(?P<feature>[\w.]+)(\[(?P<high>\d+)(:(?P<low>\d+))?\])?"
    r"(\s*=\s*(\d*'(?P<radix>[bodh]))?(?P<digits>[0-9a-fA-F_]+))?"
)


class Bit(NamedTuple):
    frame: int
    position: int  # 32 × word + bit


class _Need(NamedTuple):
    bus: str
    frame: int
    position: int
    level: bool


def set_bits(fasm: str, chip: Chip) -> set[Bit]:
    """The bits that are 1. An unknown setting is an error, and so are two that disagree about a bit."""
    features = _Features(chip)
    claims: dict[Bit, tuple[bool, str]] = {}
    for line in (chip.part_folder / "required_features.fasm").read_text().splitlines() + fasm.splitlines():
        line = line.partition("#")[0].strip()
        for tile, feature, position in _enabled(line, chip):
            for bit, level in features.bits(tile, feature, position):
                claimed, claimant = claims.setdefault(bit, (level, line))
                if claimed != level:
                    raise CheckError(f"expected settings that agree, found {claimant:.80} against {line:.80}")
    return {bit for bit, (level, _) in claims.items() if level}


def frames_text(bits: set[Bit]) -> str:
    """The input of xc7frames2bit, which takes any frame that is not listed as zeros."""
    frames: dict[int, list[int]] = {}
    for frame, index in sorted(bits):
        frames.setdefault(frame, [0] * FRAME_WORDS)[index // 32] |= 1 << index % 32
    return "".join(f"0x{frame:08X} {','.join(f'0x{word:08X}' for word in words)}\n" for frame, words in frames.items())


def _enabled(line: str, chip: Chip) -> Iterator[tuple[Tile, str, int]]:
    if not line:
        return
    setting = SETTING.fullmatch(line)
    if not setting or setting["tile"] not in chip.tiles:
        raise CheckError(f"expected FASM for a tile of the {chip.part}, found {line:.80}")
    high = int(setting["high"] or 0)
    low = int(setting["low"] or high)
    value = int(setting["digits"] or "1", RADIXES[setting["radix"] or "d"])
    if value.bit_length() > high - low + 1:
        raise CheckError(f"expected a value that fits its range, found {line:.80}")
    for offset in range(value.bit_length()):
        if value >> offset & 1:
            yield chip.tiles[setting["tile"]], setting["feature"], low + offset


class _Features:
    def __init__(self, chip: Chip) -> None:
        self._database = chip.database
        self._tables: dict[str, dict[tuple[str, int], list[_Need]]] = {}

    def bits(self, tile: Tile, feature: str, position: int) -> Iterator[tuple[Bit, bool]]:
        needs, skipped_words = self._table(tile.kind).get((feature, position)), 0
        # A lone I/O tile at the end of a bank is one half of an ordinary one.
        if needs is None and (alias := tile.bits.get("CLB_IO_CLK", {}).get("alias")):
            site, dot, rest = feature.partition(".")
            needs = self._table(alias["type"]).get((alias["sites"].get(site, site) + dot + rest, position))
            skipped_words = alias["start_offset"]
        if needs is None:
            raise CheckError(f"expected a setting that Project X-Ray knows, found {tile.name}.{feature}[{position}]")
        for need in needs:
            area = tile.bits.get(need.bus)
            index = need.position - 32 * skipped_words
            if area and 0 <= index < 32 * area["words"]:
                yield Bit(int(area["baseaddr"], 16) + need.frame, 32 * area["offset"] + index), need.level
            elif need.level:
                raise CheckError(f"expected the bits of {tile.name}.{feature} inside their tile, found one outside")

    def _table(self, kind: str) -> dict[tuple[str, int], list[_Need]]:
        if kind not in self._tables:
            table: dict[tuple[str, int], list[_Need]] = {}
            for name, *_ in self._rows(f"ppips_{kind.lower()}.db"):  # connections that need no bit
                table[_feature(name)] = []
            for bus, file in BUSES.items():
                for name, *bits in self._rows(file.format(kind.lower())):
                    table.setdefault(_feature(name), [_need(bus, bit) for bit in bits])
            self._tables[kind] = table
        return self._tables[kind]

    def _rows(self, name: str) -> list[list[str]]:
        path = self._database / name
        return [line.split() for line in path.read_text().splitlines() if line] if path.exists() else []


def _feature(name: str) -> tuple[str, int]:
    """CLBLL_L.SLICEL_X0.ALUT.INIT[07] is SLICEL_X0.ALUT.INIT at 7."""
    feature, _, position = name.partition(".")[2].rstrip("]").partition("[")
    return feature, int(position or 0)


def _need(bus: str, bit: str) -> _Need:
    """!27_35 asks for a 0 in bit 35 of the tile's frame 27."""
    frame, index = bit.lstrip("!").split("_")
    return _Need(bus, int(frame), int(index), not bit.startswith("!"))
