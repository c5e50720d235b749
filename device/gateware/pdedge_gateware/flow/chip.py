"""What Project X-Ray's database says of the chip's layout: its tiles, how their wires join, and its balls."""

import csv
import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pdedge_gateware.flow.netlist import Place

Wire = tuple[Place, str]


@dataclass(frozen=True)
class Tile:
    name: str
    kind: str
    place: Place
    bits: dict[str, Any]  # for each configuration bus, where in the frames this tile lies


class Chip:
    def __init__(self, database: Path, part: str) -> None:
        self.database = database
        self.part = part
        self.part_folder = database / part
        self._layout_folder = database / part.partition("clg")[0]

    @cached_property
    def tiles(self) -> dict[str, Tile]:
        grid = json.loads((self._layout_folder / "tilegrid.json").read_bytes())
        return {name: Tile(name, t["type"], (t["grid_x"], t["grid_y"]), t["bits"]) for name, t in grid.items()}

    @cached_property
    def grid(self) -> dict[Place, Tile]:
        return {tile.place: tile for tile in self.tiles.values()}

    @cached_property
    def balls(self) -> set[str]:
        """Those that the fabric can use."""
        with (self.part_folder / "package_pins.csv").open(newline="") as table:
            return {row["pin"] for row in csv.DictReader(table) if row["site"].startswith("IOB_")}

    def node(self, wire: Wire) -> set[Wire]:
        """All the wires, in any tile, that are the same piece of metal."""
        found, waiting = {wire}, [wire]
        while waiting:
            place, name = waiting.pop()
            for across, down, kind, other in self._joints.get((self.grid[place].kind, name), ()):
                neighbour = self.grid.get((place[0] + across, place[1] + down))
                if neighbour and neighbour.kind == kind and (neighbour.place, other) not in found:
                    found.add((neighbour.place, other))
                    waiting.append((neighbour.place, other))
        return found

    @cached_property
    def _joints(self) -> dict[tuple[str, str], list[tuple[int, int, str, str]]]:
        joints = defaultdict(list)
        for border in json.loads((self._layout_folder / "tileconn.json").read_bytes()):
            (across, down), (near_kind, far_kind) = border["grid_deltas"], border["tile_types"]
            for near, far in border["wire_pairs"]:
                joints[near_kind, near].append((across, down, far_kind, far))
                joints[far_kind, far].append((-across, -down, near_kind, near))
        return joints
