"""The library's entry points, which take a window through every stage, two registers of slices at a time."""

from collections.abc import Iterator
from contextlib import contextmanager

from llvmlite import ir

from pdedge_device.features import FEATURE_NAMES, check_slice_length
from pdedge_export.codegen.cpus import Cpu
from pdedge_export.codegen.kernel import Kernel, Library
from pdedge_export.codegen.values import F32, I16, I32, U8, Kind, Pointer, Value
from pdedge_export.frontend.features import filtering, peaks, percentiles, statistics, welch
from pdedge_export.frontend.features.rows import Row, Rows

FLUSH_TO_ZERO = 0x8040  # the FTZ and DAZ bits of x86's MXCSR


class Scratch:
    """Where each buffer starts, in rows. The caller supplies the memory, so the library needs no allocator."""

    def __init__(self, length: int) -> None:
        self.length = length
        self.keys = 2 * Row.COUNT
        self.work = self.keys + percentiles.key_rows(length)
        self.slices = self.work + max(welch.SCRATCH_ROWS, length // 2) + 1

    def copy(self, warm_up: Value) -> Value:
        return 2 * warm_up + self.slices + max(self.length, welch.POINTS) + filtering.TILE

    def end(self, warm_up: Value) -> Value:
        return self.copy(warm_up) + warm_up + self.length + filtering.TILE


class Stages:
    def __init__(self, library: Library, length: int) -> None:
        self.forward, self.backward = filtering.sweep(library, 1), filtering.sweep(library, -1)
        self.statistics = statistics.statistics(library, length)
        self.quantise = percentiles.quantise(library, length)
        self.sort = percentiles.sort(library, length)
        self.percentiles = percentiles.percentiles(library, length)
        self.peaks = peaks.peaks(library, length)
        self.welch = welch.welch(library, length)


def library(cpu: Cpu, slice_length: int) -> Library:
    """`pdedge_device.runtime.extractor` calls it. The window's length and the band are given then."""
    check_slice_length(slice_length)
    built = Library(cpu)
    stages, scratch = Stages(built, slice_length), Scratch(slice_length)
    for kind in (U8, F32):
        _features(built, stages, scratch, kind)
    with built.kernel(f"scratch_floats_{slice_length}", [I32], I32) as k:
        result, warm_up = k.arguments
        result[0] = scratch.end(warm_up) * cpu.lanes
    return built


def _features(built: Library, stages: Stages, scratch: Scratch, kind: Kind) -> None:
    length, lanes = scratch.length, built.cpu.lanes
    extend, turn = filtering.extend(built, kind), filtering.gather(built, kind, length)
    parameters: list[Kind | list[Kind]] = [[kind], [F32], [F32], [F32], I32, I32, I32, F32, F32, F32]
    with built.kernel(f"features_{kind.dtype}", *parameters) as k, _flushing_denormals(k):
        samples, features, memory, sections, section_count, warm_up, slices, *scaling = k.arguments
        starts = scratch.keys, scratch.work, scratch.slices, scratch.slices + warm_up, scratch.copy(warm_up)
        keys, work, padded, rows, copy = ((Rows(memory) + row).start for row in starts)
        keys, copy = keys.view(I16), copy.view(kind)

        def halves(first: Value) -> Iterator[tuple[Value, Pointer, Pointer]]:
            for lane in k.range(0, (slices - first).minimum(2 * lanes), lanes):
                yield first + lane, keys + lane, memory + lane * int(Row.COUNT)

        for group in k.range(0, slices, 2 * lanes):
            for first, half_keys, summary in halves(group):
                start, count = first * length - warm_up, 2 * warm_up + lanes * length + filtering.TILE
                inside = (start >= 0) & (start + count <= slices * length)
                with k.when(inside):
                    k.run(turn, samples + start, padded, summary, warm_up)
                with k.when(~inside):
                    k.run(extend, samples, copy, slices * length, start, count)
                    k.run(turn, copy, padded, summary, warm_up)
                for section in k.range(0, section_count, 2):
                    k.run(stages.forward, padded, sections + 3 * section, 2 * warm_up + length)
                for section in k.range(0, section_count, 2):
                    k.run(stages.backward, rows, sections + 3 * section, warm_up + length)
                k.run(stages.statistics, rows, summary, *scaling)
                k.run(stages.quantise, rows, half_keys, summary)
                k.run(stages.peaks, rows, work, summary)
                k.run(stages.welch, rows, work, summary)
            k.run(stages.sort, keys)
            for first, half_keys, summary in halves(group):
                k.run(stages.percentiles, half_keys, summary)
                for lane in k.range((slices - first).minimum(lanes)):
                    for feature in range(len(FEATURE_NAMES)):
                        (features + (first + lane) * len(FEATURE_NAMES))[feature] = (summary + lane)[feature * lanes]


@contextmanager
def _flushing_denormals(k: Kernel) -> Iterator[None]:
    """After a pulse, the filter decays through denormal numbers, at a hundred cycles each on Intel's CPUs."""
    if not k.cpu.triple.startswith("x86"):
        yield
        return
    saved, changed = (Pointer(k, I32, k.reserve(I32.llvm())) for _ in range(2))
    signature = ir.FunctionType(ir.VoidType(), [ir.PointerType()])
    read, write = (
        k.function.module.declare_intrinsic(f"llvm.x86.sse.{verb}mxcsr", fnty=signature) for verb in ("st", "ld")
    )
    k.builder.call(read, [saved.llvm])
    changed.store(saved.load() | FLUSH_TO_ZERO)
    k.builder.call(write, [changed.llvm])
    yield
    k.builder.call(write, [saved.llvm])
