import pytest

from pdedge_device.converter.profile import Profile
from pdedge_device.monitor.listening import block_length
from tests.arm.emulator import count_instructions

pytestmark = pytest.mark.arm

CYCLE = 120_000  # of the mains, at 6 MS/s
BLOCK = block_length(Profile())  # as the monitor reads them

STREAM = f"""
import sys
import numpy as np
from pdedge_device.pulses import PulseDetector

rng = np.random.default_rng(0)
block = rng.normal(128, float(sys.argv[1]), {BLOCK})
for start in range(3000, {BLOCK}, 6000):  # 1,000 ringing pulses a second
    block[start : start + 6] += [60, -45, 30, -20, 14, -9]
block = block.round().astype(np.uint8)
detector = PulseDetector(6e6)
assert len(detector.feed(block, range(0, {BLOCK} + 1, {CYCLE}))) == 100
count(lambda: detector.feed(block, range(detector.position, detector.position + {BLOCK} + 1, {CYCLE})))
"""


# The screen's band is a power of two wide, so its cost depends on the noise. It fits worst at 0.7, 1.48 and 3.
@pytest.mark.parametrize("noise", [0.7, 1.48, 2, 3])
def test_the_detector_keeps_to_ten_instructions_a_sample(noise):
    [instructions] = count_instructions(STREAM, str(noise))
    print(f"{instructions / BLOCK:.2f} instructions a sample")
    assert instructions <= 10 * BLOCK
