"""Whether a benchmark is worse than an earlier one by more than noise."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pdedge_device.errors import InputError
from pdedge_device.replay.choice import ASKED_FOR_CPU
from pdedge_device.replay.probes import WIDEST_SEARCH
from pdedge_device.replay.results import BENCH_RESULT, BenchResult, Setting

LARGEST_RESULT = 2**20  # bytes
# Two runs differ by more than the parts of one do. A host shares its cores and caches, and changes its clock.
BOARD_MARGIN, HOST_MARGIN, MEMORY_MARGIN = 0.1, 0.5, 0.2
MEDIANS = (("sync", "p50"), ("prepare", "p50"), ("network", "p50"), ("total", "p50"))


@dataclass(frozen=True)
class ComparedFigure:
    figure: str
    earlier: float
    now: float
    limit: float
    regressed: bool


def read_result(path: Path) -> BenchResult:
    """From `bench.json`, the folder that holds it, or the saved output of `bench --json`."""
    path = path / "bench.json" if path.is_dir() else path
    if not path.is_file() or path.stat().st_size > LARGEST_RESULT:
        found = "a far larger file" if path.is_file() else "no such file"
        raise InputError(f"{path}: expected {BENCH_RESULT.name}, found {found}")
    return BENCH_RESULT.loads(path.read_bytes(), path)


def check_comparable(earlier: Setting, later: Setting) -> None:
    before, now = (
        f"{run.model.kind} model, {run.machine.place}, {run.machine.cpu}, {run.sample_rate:,.0f} samples a second"
        + ", simulated gateware" * ("simulated gateware" in run.where)
        for run in (earlier, later)
    )
    if before != now:
        raise InputError(f"expected an earlier result of the same kind ({now}), found one of another ({before})")


def compare_results(earlier: BenchResult, later: BenchResult) -> list[ComparedFigure]:
    figures = _figures(earlier, later)
    return [ComparedFigure(name, before, now, round(limit, 4), now > limit) for name, before, now, limit in figures]


def _figures(earlier: BenchResult, later: BenchResult) -> Iterator[tuple[str, float, float, float]]:
    """Each figure's name, its two values, and the most that noise can explain."""
    runs, on_board = (earlier, later), later.setting.machine.place == "board"
    margin = BOARD_MARGIN if on_board else HOST_MARGIN
    # A result of the CPU is set beside the CPU's part of the other. But to have lost the fabric is a regression.
    on_cpu = earlier.totals.executor == "cpu" or later.totals.executor_reason == ASKED_FOR_CPU.reason
    latencies = [(run.cpu_latency_ms if on_cpu else None) or run.totals.latency_ms for run in runs]
    # Elsewhere than on a board, the tail and the sustained rate tell of the machine's other work.
    for stage, statistic in [*MEDIANS, ("total", "p99")] if on_board else MEDIANS:
        before, now = (stages.get(stage, {}).get(statistic) for stages in latencies)
        if before and now:
            noise = max((run.noise_ms.get(stage) or {}).get(statistic, 0) for run in runs)
            yield f"{stage} {statistic}, ms", before, now, before * (1 + margin) + noise
    if on_board and (before := _period(earlier)) and (now := _period(later)):
        yield "sustained period, ms", round(before, 4), round(now, 4), before * (1 + 2 * margin)
    if (before := earlier.memory_mb.peak) and (now := later.memory_mb.peak):
        yield "peak memory, MB", before, now, before * (1 + MEMORY_MARGIN)
    lost = [round(100 * (run.totals.dropped + run.totals.damaged) / max(run.totals.frames, 1), 4) for run in runs]
    yield "frames lost, %", lost[0], lost[1], lost[0] * (1 + margin)


def _period(run: BenchResult) -> float | None:
    """Milliseconds a frame at the sustained rate or, if every trial dropped, below the slowest that is tried."""
    rates = run.frames_per_second
    return 1e3 / (rates.sustained or rates.capacity / WIDEST_SEARCH) if rates and rates.capacity else None
