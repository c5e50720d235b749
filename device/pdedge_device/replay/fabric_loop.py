"""The real-time loop when the fabric decides. The CPU takes its report, and sees a frame only if there is none."""

from collections.abc import Callable

from pdedge_device.converter import Block
from pdedge_device.drivers.registers import BUS_CLOCK
from pdedge_device.fabric.executor import Verdict
from pdedge_device.replay.loop import SlotResult, Worker, without_collector


def run(
    verdict_on: Callable[[int], Verdict | None], read: Callable[[], Block | None], worker: Worker, slots: int
) -> tuple[list[SlotResult | None], list[float | None]]:
    """An entry for each slot, None where it was lost; and the fabric's microseconds, where it decided.

    The fabric does not wait for the memory, so a frame whose block was dropped may still have its decision.
    """
    entries: list[SlotResult | None] = [None] * slots
    verdicts: list[Verdict | None] = [None] * slots
    block, slots_read = None, 0
    with without_collector():
        for slot in range(slots):
            verdicts[slot] = verdict = verdict_on(slot)
            if slots_read <= slot:
                block = read()
                slots_read = block.slot + 1 if block else slots
            if block and block.slot == slot and (not verdict or slot < worker.keep):
                entries[slot] = worker.step(block)
    return (
        [_entry(verdict) if verdict else entry for verdict, entry in zip(verdicts, entries, strict=True)],
        [verdict and 1e6 * verdict.fabric_cycles / BUS_CLOCK for verdict in verdicts],
    )


def _entry(verdict: Verdict) -> SlotResult:
    """Finding and resizing the frame ended with its samples, and all that is not the network's time is `wait`."""
    decision, waited = verdict.decision, (verdict.total_cycles - verdict.fabric_cycles) / BUS_CLOCK
    seconds = (waited, waited, waited, verdict.total_cycles / BUS_CLOCK)
    return SlotResult(
        decision.label, decision.confidence, decision.reason, verdict.sequence, seconds, decision.probabilities
    )
