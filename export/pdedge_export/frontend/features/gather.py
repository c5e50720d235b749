"""Turns neighbouring slices of a window on their side, one to a lane, each with the filter's warm-up on both sides."""

from pdedge_export.codegen.kernel import Kernel, Library
from pdedge_export.codegen.values import F32, I32, U8, Kind, Value, joined
from pdedge_export.frontend.features.rows import Row, Rows

TILE = 16  # samples of a slice that are turned at once
GRAIN = 8  # slices and warm-ups are multiples of this


def gather(library: Library, kind: Kind, length: int) -> Kernel:
    """Takes each slice's middle sample off, so that a large offset costs the filter no precision."""
    with library.kernel(f"gather_{kind.dtype}", [kind], [F32], [F32], I32, exported=False) as k:
        samples, rows, summary, warm_up = k.arguments
        lanes, piece = k.cpu.lanes, 16 // kind.size
        middles = [(samples + (warm_up + lane * length + length // 2)).load(1) for lane in range(lanes)]
        pivot = Rows(summary)[Row.PIVOT] = joined(middles).to(F32)
        for start in k.range(0, length + 2 * warm_up, TILE):
            tile = []
            for offset in range(0, TILE, piece):
                starts = [samples + start + (lane * length + offset) for lane in range(lanes)]
                tile += _transposed([each.load(piece).view(I32) for each in starts])
            if kind == U8:
                tile = [((words >> shift) & 0xFF).to(F32) for words in tile for shift in (0, 8, 16, 24)]
            (Rows(rows) + start).write([row.view(F32) - pivot for row in tile])
    return k


def extend(library: Library, kind: Kind) -> Kernel:
    """Copies a stretch that reaches past an end of the window, where the end value goes on."""
    with library.kernel(f"extend_{kind.dtype}", [kind], [kind], I32, I32, I32, exported=False) as k:
        samples, copy, window, first, count = k.arguments
        for offset in k.range(0, count, GRAIN):
            position = first + offset
            inside = position.clip(0, window - GRAIN)
            copy[offset] = (samples + inside).load(GRAIN)
            with k.when(~position.equals(inside)):
                copy[offset] = samples[position.clip(0, window - 1)].splat(GRAIN)
    return k


def _transposed(pieces: list[Value]) -> list[Value]:
    """Four words from each lane's slice become four rows, by shuffles that stay within 128 bits."""
    rows = [joined(pieces[first::4]) for first in range(4)]
    lanes = len(pieces)
    low, high = (
        [quad + half + i // 2 + i % 2 * lanes for quad in range(0, lanes, 4) for i in range(4)] for half in (0, 2)
    )
    for _ in range(2):
        rows = [rows[first].pick(order, rows[first + 2]) for first in (0, 1) for order in (low, high)]
    return rows
