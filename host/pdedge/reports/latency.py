"""The plots and tables of a latency log, for the reports of `bench` and `demo`."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, MaxNLocator

from pdedge.reports import figure, write_report
from pdedge_device import summary
from pdedge_device.replay.latency import STAGES, logged_frames
from pdedge_device.replay.results import Result


def write_latency_report(path: Path, template: str, result: Result, **values: Any) -> None:
    """Fills a template that extends `latency.html`."""
    logged = ((line.frame, line.outcome) for line in logged_frames(Path(result.log)))
    rows = [[frame, each.period_ms, *map((each.latency_ms or {}).get, STAGES)] for frame, each in logged]
    frames, periods, *spent = np.array(rows, float).T  # None becomes NaN
    times = {stage: each for stage, each in zip(STAGES, spent, strict=True) if (each > 0).any()}  # the axis is of logs
    plots = [_over_time(frames, periods, spent[-1]), _by_stage(times)] if summary.stage_rows(result) else []
    write_report(path, template, result=result, summary=summary, plots=plots, **values)


def _over_time(frames: Any, periods: Any, totals: Any) -> Figure:
    plot = figure()
    axes = plot.subplots()
    axes.plot(frames, totals, ".", markersize=4, label="decision")
    if np.isfinite(periods).any():
        axes.plot(frames, periods, "--", color="tab:red", drawstyle="steps-mid", label="deadline: the frame period")
    if (lost := frames[np.isnan(totals)]).size:
        axes.vlines(lost, 0, 1, transform=axes.get_xaxis_transform(), color="black", alpha=0.3, label="lost")
    axes.set(xlabel="frame", ylabel="last sample to decision, ms", yscale="log")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))
    plot.legend(loc="outside upper center", ncols=3, frameon=False)
    return plot


def _by_stage(times: dict[str, Any]) -> Figure:
    plot = figure()
    axes = plot.subplots()
    for stage, spent in times.items():
        axes.ecdf(spent[np.isfinite(spent)], label=stage, linewidth=2.5 if stage == "total" else 1.2)
    axes.set(xlabel="ms", ylabel="share of frames", xscale="log", ylim=(0, 1.02))
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.grid(alpha=0.3)
    plot.legend(loc="outside upper center", ncols=len(times), frameon=False)
    return plot
