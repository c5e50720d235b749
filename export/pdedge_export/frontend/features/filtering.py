"""Equation 1: second-order sections, run over the rows forward and then back.

First, neighbouring slices of a window are turned on their side, one to a lane, each with the warm-up on both sides.
"""

from pdedge_export.codegen.kernel import Kernel, Library
from pdedge_export.codegen.maths import factors
from pdedge_export.codegen.values import F32, I32, U8, Kind, Value, joined
from pdedge_export.frontend.features.rows import GRAIN, Row, Rows

TILE = 16  # samples of a slice that are turned at once
UNROLL = 4  # of the filter: any more, and LLVM runs out of registers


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


def sweep(library: Library, direction: int) -> Kernel:
    """Two sections (1 + b z⁻¹ + z⁻²) / (1 − a₁ z⁻¹ − a₂ z⁻²), in place, from rest. Their gain is applied later."""
    with library.kernel("forward" if direction > 0 else "backward", [F32], [F32], I32, exported=False) as k:
        rows, coefficients, count = k.arguments
        lanes = k.cpu.lanes
        sections = factors(coefficients, 4)[:3], factors(coefficients + 2, 4)[1:]
        # Direct form I: only the last multiplication of a step waits for the step before.
        history = [[k.variable(0, F32, lanes) for _ in range(2)] for _ in range(3)]
        for start in k.range(0, count, UNROLL):
            block = Rows(rows) + (start if direction > 0 else count - UNROLL - start)
            for row in range(UNROLL)[::direction]:
                signals = [block[row]]
                for (b, a1, a2), (x1, x2), (y1, y2) in zip(sections, history, history[1:], strict=False):
                    signals.append(signals[-1] + x2 + b * x1 + a2 * y2 + a1 * y1)
                for signal, (last, before_last) in zip(signals, history, strict=True):
                    before_last.set(last)
                    last.set(signal)
                block[row] = signals[-1]
    return k
