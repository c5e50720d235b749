"""How much of the chip a design takes."""

from collections import Counter
from dataclasses import dataclass

from pdedge_gateware.flow.netlist import Netlist


@dataclass(frozen=True)
class Resources:
    luts: int  # two that share their inputs count as one; those that only pass a signal on to a wire do not count
    flip_flops: int
    block_rams: float  # of 36 kbit
    dsps: int


XC7Z020 = Resources(luts=53_200, flip_flops=106_400, block_rams=140, dsps=220)


def resources(netlist: Netlist) -> Resources:
    cells = netlist.cells.values()
    kinds = Counter(cell.kind for cell in cells)
    return Resources(
        luts=len({(cell.place, cell.site, cell.bel[0]) for cell in cells if cell.kind.startswith("LUT")}),
        flip_flops=sum(count for kind, count in kinds.items() if kind.startswith("FD")),
        block_rams=kinds["RAMB36E1"] + kinds["RAMB18E1"] / 2,
        dsps=kinds["DSP48E1"],
    )
