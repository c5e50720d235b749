"""On the board's own numpy and Pillow. The host's tests, which have matplotlib, try many more charts."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from pdedge_device.charts import keep
from pdedge_device.manifest import NEW_FRAMES


@pytest.mark.parametrize("ground", ["white", "#20242c", "#00000000"])
def test_only_the_cluster_of_a_chart_is_kept(ground):
    chart = Image.new("RGBA", (500, 400), ground)
    pen = ImageDraw.Draw(chart)
    for x in range(60, 461, 50):
        pen.line((x, 30, x, 330), "gray")
    for y in range(30, 331, 50):
        pen.line((60, y, 460, y), "gray")
        pen.text((25, y - 5), str(330 - y), "gray")
    pen.line([(60 + x, 180 - 120 * np.sin(x / 400 * 2 * np.pi)) for x in range(401)], "red", 3)
    assert not keep(chart, NEW_FRAMES).frame.any()
    for radius, colour in (30, "blue"), (22, "cyan"), (14, "yellow"), (6, "red"):
        pen.ellipse((360 - radius, 130 - radius, 360 + radius, 130 + radius), colour)
    frame, box, removed = keep(chart, NEW_FRAMES)
    assert (box, removed) == (pytest.approx((60, 30, 460, 330), abs=4), ("axes", "grid", "sine"))
    down, across = np.nonzero(frame) / np.array(frame.shape)[:, None]
    assert np.hypot(400 * across - 300, 300 * down - 100).max() < 36
    assert frame[len(frame) // 3, frame.shape[1] * 3 // 4] > 2 * np.percentile(frame[frame > 0], 20)
