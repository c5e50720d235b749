"""Functions of vectors. The libraries link no libm, and its scalar routines would be slower anyway."""

import math
from collections.abc import Sequence

from pdedge_export.codegen.values import F32, I16, I32, Pointer, Value

# Adding and removing 1.5 × 2²³ leaves a float's nearest whole number, ties to even, in its low bits.
ROUNDER = 1.5 * 2**23
ROUNDER_BITS = 0x4B400000
MANTISSA_BITS, EXPONENT_BIAS = 23, 127
SQRT_HALF_BITS = 0x3F3504F3
SIGN_BIT = -(2**31)


def products(x: Value, y: Value) -> Value:
    """One register of x × y. Of 16-bit integers, each 32-bit lane sums `cpu.depth` neighbouring products."""
    if x.kind != I16:
        return x * y
    cpu = x.kernel.cpu
    # Left alone, LLVM widens the operands first and takes a 32-bit multiplication, at a quarter of the speed.
    if cpu.triple.startswith("x86"):
        name = {4: "x86.sse2.pmadd.wd", 8: "x86.avx2.pmadd.wd", 16: "x86.avx512.pmaddw.d.512"}[cpu.lanes]
    else:
        name = "arm.neon.vmulls.v4i32" if cpu.is_arm32 else "aarch64.neon.smull.v4i32"
    return x.kernel.call(f"llvm.{name}", I32, cpu.lanes, x, y)


def factors(source: Pointer, count: int) -> list[Value]:
    """The next `count` factors for `products`, each repeated over a register. It may read up to three more."""
    cpu = source.kernel.cpu
    if cpu.picks_lanes:
        loaded = source.load(-(-count // cpu.lanes) * cpu.lanes)
        return [loaded.pick([lane] * cpu.lanes) for lane in range(count)]
    return [source.view(F32)[i].splat(cpu.lanes).view(source.kind) for i in range(count)]


def rounded(x: Value) -> Value:
    """The nearest integer, ties to even, for |x| < 2²²."""
    return (x + ROUNDER).view(I32) - ROUNDER_BITS


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """Horner's rule; the constant term comes first."""
    result = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = result * x + coefficient
    return result


def sqrt(x: Value) -> Value:
    k = x.kernel
    if not (x.count and k.cpu.is_arm32):
        return x.intrinsic("sqrt")
    positive = x.maximum(1e-37)
    inverse = k.per_register("llvm.arm.neon.vrsqrte.v4f32", positive)
    for _ in range(2):
        inverse *= k.per_register("llvm.arm.neon.vrsqrts.v4f32", positive * inverse, inverse)
    return x * inverse


def exp(x: Value) -> Value:
    """eˣ = 2ⁿ × 2ᶠ with n whole and |f| ≤ ½, where Taylor's series to the sixth power is good to 2e-7."""
    power = x.clip(-87, 88) * math.log2(math.e)
    whole = rounded(power)
    fraction = polynomial(power - whole.to(F32), [math.log(2) ** n / math.factorial(n) for n in range(7)])
    return fraction * ((whole + EXPONENT_BIAS) << MANTISSA_BITS).view(F32)


def log(x: Value) -> Value:
    """ln(2ⁿ m) = n ln 2 + 2 atanh((m − 1) / (m + 1)), with m between √½ and √2. For x > 0."""
    exponent = (x.view(I32) - SQRT_HALF_BITS) >> MANTISSA_BITS
    mantissa = (x.view(I32) - (exponent << MANTISSA_BITS)).view(F32)
    ratio = (mantissa - 1) / (mantissa + 1)
    return exponent.to(F32) * math.log(2) + ratio * polynomial(ratio * ratio, [2, 2 / 3, 2 / 5, 2 / 7])


def sigmoid(x: Value) -> Value:
    return 1 / (1 + exp(-x))


def tanh(x: Value) -> Value:
    return 1 - 2 / (1 + exp(x + x))


def asinh(x: Value) -> Value:
    size = abs(x)
    # Past 1e18 the square would overflow, and √(x² + 1) is x itself.
    limited = size.minimum(1e18)
    magnitude = log(size + sqrt(limited * limited + 1).maximum(size))
    return (magnitude.view(I32) ^ (x.view(I32) & SIGN_BIT)).view(F32)
