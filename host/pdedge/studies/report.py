"""A study's three files: JSON, a CSV table and an HTML report."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from pdedge.reports import figure, write_report
from pdedge.studies.results import STUDY, Estimate, StudyResult, VariantSummary
from pdedge.studies.tables import PAPER, headline, tables_of
from pdedge_device.files import write_atomically


def write_results(result: StudyResult) -> None:
    write_atomically(Path(result.json), STUDY.dumps(result, indent=2) + "\n")
    write_atomically(Path(result.csv), _as_csv(result.variants))
    shown = {"headline": headline(result), "tables": tables_of(result), "plot": _plot(result)}
    write_report(Path(result.report), "study.html", result=result, **shown)


def _as_csv(variants: Sequence[VariantSummary]) -> str:
    rows = [
        {"variant": variant.name}
        | _with_ends("accuracy", variant.accuracy)
        | _with_ends("difference", variant.difference)
        | variant.scores.figures
        | {f"paper_other_data_{name}": value for name, value in variant.paper.figures.items()}
        for variant in variants
    ]
    text = io.StringIO()
    table = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)))
    table.writeheader()
    table.writerows(rows)
    return text.getvalue()


def _with_ends(name: str, estimate: Estimate | None) -> dict[str, float | None]:
    low, high = (estimate and estimate.interval) or (None, None)
    return {name: estimate.mean if estimate else None, f"{name}_low": low, f"{name}_high": high}


def _plot(result: StudyResult) -> Figure:
    count = len(result.variants)
    plot = figure(height=1.3 + 0.4 * count)
    axes = plot.subplots()

    def mark(row: int, label: str, shares: Sequence[float], form: str, **style: Any) -> None:
        axes.plot([100 * share for share in shares], [row] * len(shares), form, label=None if row else label, **style)

    for row, variant in enumerate(result.variants):
        accuracy, published = variant.accuracy, variant.paper.figures.get("accuracy")
        mark(row, "95% interval", accuracy.interval or [], "-", color="#a9c7e8", linewidth=7, solid_capstyle="butt")
        mark(row, "a seed", accuracy.by_seed, "|", color="#1c2430", markersize=11)
        mark(row, "mean", [accuracy.mean], "o", color="#1f5fa8")
        mark(row, PAPER, [published] if published else [], "D", color="#c77700", markerfacecolor="none")
    axes.set_yticks(range(count), [variant.name for variant in result.variants])
    axes.set(xlabel="test accuracy, %" + " (simulated data)" * result.data.simulated, ylim=(count - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)
    plot.legend(loc="outside upper center", ncols=4, frameon=False)
    return plot
