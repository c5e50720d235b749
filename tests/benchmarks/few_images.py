"""How well does a model of ten real images a class serve later ones? python -m tests.benchmarks.few_images DATA

DATA is the folder of real measurements. Each draw trains on images from the first 70% of each class, and is tested on
the rest. The first draw takes the first ten, which come from few runs; the others take any ten.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import pdedge

REAL = "prpd-corona-surface"
DRAWS = 8
IMAGES_A_CLASS = 10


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
    if not seed:
        return copy_part(source, target, lambda files: files[:IMAGES_A_CLASS])
    rng = np.random.default_rng(seed)
    return copy_part(source, target, lambda files: rng.choice(earlier_of(files), IMAGES_A_CLASS, replace=False))


def main(data):
    source, accuracies = Path(data, REAL), []
    with tempfile.TemporaryDirectory() as folder:
        later = copy_part(source, Path(folder, "later"), later_of)
        for draw in range(DRAWS):
            few, began = draw_few(source, Path(folder, str(draw)), draw), time.monotonic()
            training = pdedge.train("micro-cnn", few, Path(folder, f"{draw}.pdm"))
            seconds, result = time.monotonic() - began, pdedge.evaluate(later, training.path)
            accuracies.append(result.accuracy)
            print(
                f"draw {draw}: {result.correct} of {result.total} later images, {result.unknown} unknown; "
                f"cross-validated {training.test.correct} of {training.test.total}; {seconds:.0f} s"
            )
    print(f"mean {np.mean(accuracies):.1%}")
    return np.mean(accuracies)


if __name__ == "__main__":
    main(*sys.argv[1:])
