"""Places every cell of the fabric, so that nextpnr has only to route.

Its own placers do not time the paths of DSPs and block RAMs. On a design of this size one of them scatters the logic,
the other piles it up against the processor, and the router finishes neither.
"""

import re
from collections.abc import Mapping

import numpy as np

from pdedge_gateware.flow.chip import Chip
from pdedge_gateware.flow.placement.blocks import Block, Shape, blocks
from pdedge_gateware.flow.placement.packed import Packed
from pdedge_gateware.flow.placement.sites import TILE_SIZE, Sites
from pdedge_gateware.flow.placement.solver import Crowd, solve
from pdedge_gateware.flow.placement.wiring import Floats, Wiring

PROCESSOR_PINS = (52, 60)  # the middle of its edge towards the fabric
CASCADES_AROUND = (130, 80)  # near the three long columns of DSPs
# In tiles, of which each has eight positions. What is left over keeps the router's wires free.
ROOM = {Shape.LOGIC: 0.2, Shape.CHAIN: 1.1}


def place(packed: Packed, chip: Chip, clocks: Mapping[str, int], seed: int) -> dict[str, str]:
    """nextpnr's name for the place of each cell."""
    movable, sites = blocks(packed), Sites(chip)
    block_of = {cell: number for number, block in enumerate(movable) for cell in block.cells}
    others = [cell for cell in packed.kinds if cell not in block_of]
    block_of |= {cell: number for number, cell in enumerate(others, len(movable))}
    scattered = sites.free(Shape.LOGIC).mean(axis=0) + np.random.default_rng(seed).uniform(-8, 8, (len(movable), 2))
    points = np.concatenate([scattered, _fixed_points(packed, others)])

    # A cascade that needs several tiles has few places to choose from, so it is placed first and stays.
    loose = [number for number, block in enumerate(movable) if block.shape != Shape.DSPS or len(block.rows) <= 2]
    for number in sorted(set(range(len(movable))) - set(loose)):
        points[number] = sites.take(movable[number], np.divide(CASCADES_AROUND, TILE_SIZE))

    def crowd(*shapes: Shape) -> Crowd:
        members = [number for number in loose if movable[number].shape in shapes]
        return Crowd(np.array(members, int), np.array([_room(movable[n]) for n in members]), sites.free(shapes[0]))

    wiring = Wiring(packed, block_of, clocks)
    points = solve(points, [crowd(Shape.LOGIC, Shape.CHAIN), crowd(Shape.DSPS), crowd(Shape.RAM)], wiring)
    urgency = np.zeros(len(points))
    np.maximum.at(urgency, wiring.blocks, wiring.shares(points)[wiring.nets])
    for number in sorted(loose, key=lambda n: (movable[n].shape == Shape.LOGIC, -len(movable[n].rows), -urgency[n])):
        sites.take(movable[number], points[number])
    return sites.bels


def _room(block: Block) -> float:
    return ROOM[block.shape] * len(block.rows) if block.shape in ROOM else 1


def _fixed_points(packed: Packed, cells: list[str]) -> Floats:
    """A pad's buffer and its output register lie beside it. No wire of the others counts, but the processor's."""
    places = {cell: tuple(map(int, re.findall(r"\d+", bel)[:2])) for cell, bel in packed.bels.items()}
    fixed = set(cells)
    neighbours = [
        (link.driver.cell, link.sink.cell) for link in packed.links if {link.driver.cell, link.sink.cell} <= fixed
    ]
    for one, other in 2 * [*neighbours, *(pair[::-1] for pair in neighbours)]:
        if one in places and packed.kinds[other].startswith(("IOB", "OLOGIC")):
            places[other] = places[one]
    points: Floats = np.divide([places.get(cell, PROCESSOR_PINS) for cell in cells], TILE_SIZE)
    return points
