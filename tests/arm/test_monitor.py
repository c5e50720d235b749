import numpy as np
import pytest

import pdedge
from pdedge.monitoring import scene
from tests.arm.emulator import count_instructions

pytestmark = pytest.mark.arm

SECOND = """
import pathlib, sys
import numpy as np
from pdedge_device.rpc import messages
from pdedge_device.system.clock import VirtualClock
from pdedge_device.simulator.sensor import RecordedSensor, Clip
from pdedge_device.monitor.settings import MonitorSettings
from pdedge_device.monitor.watch import watch
from pdedge_device.converter.profile import Profile
from pdedge_device.records import encode
from pdedge_device.runtime import CompiledModel

model, folder, gain, label = pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), float(sys.argv[3]), sys.argv[4]
sensor = RecordedSensor(Profile(), VirtualClock(), [Clip(np.load(folder / "second.npy"), range(0, 6_000_000, 120_000))])
statuses = watch(sensor, CompiledModel(model), "it", MonitorSettings(gain=gain), folder)
for _ in range(int(sys.argv[5])):
    next(statuses)
count(lambda: messages.pack(encode(next(statuses))))
status = next(statuses)
assert (str(status.second.label), status.second.coverage) == (label, 1), status
"""


# The most instructions a sample: of the detector, the pattern or every record, the model, and the published status.
@pytest.mark.parametrize(
    ("model", "defect", "most"), [("micro-cnn", None, 7), ("micro-cnn", "internal", 12), ("decpd", "IID", 100)]
)
def test_the_cost_of_a_second(model, defect, most, tmp_path):
    clip = scene.Scene(np.random.default_rng(0), defect or scene.NONE).clip(1, defect=True)
    np.save(tmp_path / "second.npy", clip.samples)
    filling = 2 if model == "micro-cnn" else 0  # with the two calls that warm up, the window is then full
    arguments = pdedge.load(model).compiled("cortex-a9"), tmp_path, scene.GAIN, defect, filling
    [instructions] = count_instructions(SECOND, *map(str, arguments))
    print(f"{model}, {defect or 'quiet'}: {instructions / len(clip.samples):.1f} instructions a sample")
    assert instructions <= most * len(clip.samples)
