"""Does the built-in model help with a few dozen real images? python -m tests.benchmarks.few_images DATA

DATA is the folder of real measurements. Each draw trains on images from the first 70% of each class, from nothing and
from the built-in model, and counts the errors on the rest.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import pdedge

REAL = "prpd-corona-surface"
DRAWS = 3
IMAGES_A_CLASS = 18


def earlier_of(files):
    return files[: len(files) * 7 // 10]


def later_of(files):
    return files[len(earlier_of(files)) :]


def copy_part(source, target, choose):
    for folder in source.iterdir():
        (target / folder.name).mkdir(parents=True)
        for file in choose(sorted(folder.iterdir())):
            shutil.copy(file, target / folder.name)
    return target


def draw_few(source, target, seed):
    rng = np.random.default_rng(seed)
    return copy_part(source, target, lambda files: rng.choice(earlier_of(files), IMAGES_A_CLASS, replace=False))


def main(data):
    source = Path(data, REAL)
    with tempfile.TemporaryDirectory() as folder:
        later = copy_part(source, Path(folder, "later"), later_of)
        for draw in range(DRAWS):
            few = draw_few(source, Path(folder, str(draw)), draw)
            for start in ("none", "micro-cnn"):
                training = pdedge.train("micro-cnn", few, Path(folder, "m.pdm"), start=start, seed=draw, refit=False)
                result = pdedge.evaluate(later, training.path)
                print(f"draw {draw}, from {start}: {len(result.errors)} errors in {result.total}")


if __name__ == "__main__":
    main(*sys.argv[1:])
