"""Gives each block the free sites that are nearest to its point."""

from collections.abc import Hashable, Iterator

import numpy as np
from scipy.spatial import KDTree

from pdedge_device.errors import CheckError
from pdedge_gateware.flow.chip import Chip
from pdedge_gateware.flow.netlist import Place
from pdedge_gateware.flow.placement.blocks import LETTERS, Block, Shape
from pdedge_gateware.flow.placement.wiring import Floats

TILE_SIZE = (2.0, 1.0)  # how far the grid's numbers go up for about the same delay, across and down
SLICES = ("CLBLL_L", "CLBLL_R", "CLBLM_L", "CLBLM_R")
TILES = {Shape.LOGIC: SLICES, Shape.CHAIN: SLICES, Shape.DSPS: ("DSP_L", "DSP_R"), Shape.RAM: ("BRAM_L", "BRAM_R")}
REGION_ROWS = 52  # of a clock region, which no cascade leaves
CARRY_SLICE = "SLICE_X0Y0"  # of a tile's two, the one that nextpnr gives to carry chains


class Sites:
    """`bels` has nextpnr's name for the place of each cell that has one so far."""

    def __init__(self, chip: Chip) -> None:
        self.bels: dict[str, str] = {}
        self._tiles = {
            shape: sorted(p for p, tile in chip.grid.items() if tile.kind in TILES[shape]) for shape in Shape
        }
        self._trees = {shape: KDTree(np.divide(tiles, TILE_SIZE)) for shape, tiles in self._tiles.items()}
        self._slices = set(self._tiles[Shape.LOGIC])
        self._whole: set[tuple[Place, str]] = set()  # sites that have no room for more
        self._parts: set[str] = set()
        self._controls: dict[tuple[Place, str], Hashable] = {}

    def free(self, shape: Shape) -> Floats:
        """The points of the tiles that are still empty."""
        taken = {place for place, _ in self._whole}
        points: Floats = np.divide([place for place in self._tiles[shape] if place not in taken], TILE_SIZE)
        return points

    def take(self, block: Block, point: Floats) -> Floats:
        """Gives the point where it has come to lie."""
        fit = self._fit_logic if block.shape == Shape.LOGIC else self._fit_column
        for place in self._nearest(block.shape, point):
            if fit(block, place):
                taken: Floats = np.divide(place, TILE_SIZE)
                return taken
        raise CheckError(f"expected room for {block.shape.value}, found none on the chip")

    def _nearest(self, shape: Shape, point: Floats) -> Iterator[Place]:
        tiles = self._tiles[shape]
        for count in (min(40, len(tiles)), len(tiles)):
            yield from (tiles[index] for index in self._trees[shape].query(point, count, p=1)[1])

    def _fit_logic(self, block: Block, place: Place) -> bool:
        (parts,) = block.rows
        for site in ("SLICE_X1Y0", CARRY_SLICE):
            shared = self._controls.get((place, site))
            if (place, site) in self._whole or (shared and block.controls and shared != block.controls):
                continue
            for letter in LETTERS:
                bels = {cell: _bel(place, f"{site}.{letter}{part}") for part, cell in parts.items()}
                if self._parts.isdisjoint(bels.values()):
                    self.bels |= bels
                    self._parts.update(bels.values())
                    self._controls[place, site] = shared or block.controls
                    return True
        return False

    def _fit_column(self, block: Block, middle: Place) -> bool:
        """These come before all logic. A block has its tiles of DSPs or RAM to itself."""
        x, y = middle
        if block.shape == Shape.CHAIN:
            sites = [((x, y + len(block.rows) // 2 - row), CARRY_SLICE) for row in range(len(block.rows))]
            stems, there = [f"{CARRY_SLICE}."] * len(sites), all(place in self._slices for place, _ in sites)
        else:
            column = [place for place in self._tiles[block.shape] if place[0] == x and _region(place[1]) == _region(y)]
            lowest = column.index(middle) + (len(block.rows) - 1) // 4
            there = (len(block.rows) - 1) // 2 <= lowest < len(column)
            sites = [(column[lowest - row // 2], "") for row in range(len(block.rows) if there else 0)]
            stems = [f"DSP48_X0Y{row % 2}." * (block.shape == Shape.DSPS) for row in range(len(sites))]
        if not (there and self._whole.isdisjoint(sites)):
            return False
        self._whole.update(sites)
        for (place, _), stem, row in zip(sites, stems, block.rows, strict=True):
            self.bels |= {cell: _bel(place, stem + part) for part, cell in row.items()}
        return True


def _region(y: int) -> int:
    return (y - 1) // REGION_ROWS


def _bel(place: Place, name: str) -> str:
    return f"X{place[0]}Y{place[1]}/{name}"
