"""Equation 1: second-order sections, run over the rows forward and then back."""

from pdedge_export.codegen.kernel import Kernel, Library
from pdedge_export.codegen.maths import factors
from pdedge_export.codegen.values import F32, I32
from pdedge_export.frontend.features.rows import Rows

UNROLL = 4  # any more, and LLVM runs out of registers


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
