"""A DecPD model's accuracy on fresh simulated records: `python -m tests.benchmarks.tolerance [MODEL]`."""

import sys
from collections import Counter

import numpy as np
from tabulate import tabulate

import pdedge
from pdedge.simulating.waveforms import PAPER_COUNTS
from tests.host.classifying.records import CONDITIONS, cycles_of

RECORDS = 400  # of each class, in each condition


def main(name="decpd"):
    model, rng, rows = pdedge.load(name), np.random.default_rng(61_850), []
    for condition, make in CONDITIONS.items():
        recalls = [np.mean([model.classify(make(c, rng)).label == c for _ in range(RECORDS)]) for c in PAPER_COUNTS]
        overall = np.average(recalls, weights=list(PAPER_COUNTS.values()))
        rows.append((condition, overall, np.mean(recalls[:-1]), min(recalls)))
    print(tabulate(rows, ("Simulated records", "the paper's mix", "defects alone", "worst class"), floatfmt=".1%"))
    answers = Counter(model.classify(cycles_of(["non-PD"] * 50, rng)).label for _ in range(1000))
    print(f"\nHealthy records of 50 cycles: {dict(answers)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
