"""Is a chart's furniture taken out, and how fast? python -m tests.benchmarks.screenshots DATA

DATA is the folder of real measurements.
"""

import io
import sys
import timeit
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

from pdedge.support.parallel import keep_freed_memory
from pdedge_device.charts import keep
from pdedge_device.manifest import NEW_FRAMES, ImageSettings
from tests.host.charts.screenshots import faults, screenshot

SEEDS = range(1000, 1200)


def milliseconds(work):
    return 1e3 * min(timeit.repeat(work, number=1, repeat=5))


def times(content):
    """To decode a PNG, to make the frame of its pattern, and to make that of the whole picture."""
    image = Image.open(io.BytesIO(content))
    image.load()
    frames = [milliseconds(lambda each=each: keep(image, each)) for each in (NEW_FRAMES, ImageSettings())]
    return milliseconds(lambda: Image.open(io.BytesIO(content)).load()), *frames


def report(name, files):
    decoding, pattern, whole = np.transpose([times(content) for content in files])
    medians = " | ".join(f"{np.median(each):.2f}" for each in (decoding, pattern, whole))
    print(f"| {name} | {medians} | {np.count_nonzero(pattern <= decoding)} of {len(files)} |")


def as_png(image):
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def main(data):
    keep_freed_memory()  # as loading a model does
    print("| Pictures | Decoding, ms | The plot's frame, ms | The whole picture's, ms | No longer than decoding |")
    for name in "prpd-screenshots", "generator-examples", "prpd-corona-surface":
        report(name, [file.read_bytes() for file in sorted(Path(data, name).rglob("*.png"))])
    drawn = [screenshot(seed) for seed in SEEDS]
    report("drawn charts", [as_png(chart.image) for chart in drawn[:50]])
    found = [faults(chart, keep(chart.image, NEW_FRAMES)) for chart in drawn]
    print(f"Of {len(drawn)} drawn charts: {dict(Counter(', '.join(each) or 'no fault' for each in found))}")
    blank = sum(not keep(screenshot(seed, empty=True).image, NEW_FRAMES).frame.any() for seed in SEEDS)
    print(f"{blank} of {len(drawn)} come out blank without their pulses")


if __name__ == "__main__":
    main(*sys.argv[1:])
