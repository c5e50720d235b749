import numpy as np
import pytest

from pdedge_device.converter import Block
from pdedge_device.fabric.executor import Verdict
from pdedge_device.replay import fabric_loop
from pdedge_device.replay.loop import SlotResult
from pdedge_device.runtime.decision import Decision


class Cpu:
    keep = 1

    def __init__(self):
        self.seen = []

    def step(self, block):
        self.seen.append(block.slot)
        return SlotResult("by the CPU", 1.0, None)


def test_the_cpu_sees_only_frames_that_have_no_report_or_are_kept():
    """The blocks of the slots 2, 3 and 6 are dropped, and the slots 1, 3, 4 and 6 have no report."""
    blocks, cpu = (Block(np.zeros(1), slot, 0.0) for slot in (0, 1, 4, 5)), Cpu()
    verdicts = {slot: Verdict(Decision("by the fabric", 1.0, {}, None, "user"), slot, 2500, 3000) for slot in (0, 2, 5)}
    entries, fabric_us = fabric_loop.run(verdicts.get, lambda: next(blocks, None), cpu, 7)
    labels = [entry and entry.label.split()[-1] for entry in entries]
    assert labels == ["fabric", "CPU", "fabric", None, "CPU", "fabric", None]
    assert cpu.seen == [0, 1, 4] and fabric_us == [50, None, 50, None, None, 50, None]
    assert entries[0].seconds == pytest.approx((10e-6, 10e-6, 10e-6, 60e-6))
