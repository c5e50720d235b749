"""The real-time loop: while the converter fills one buffer, the frame in another becomes a decision."""

import gc
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from queue import SimpleQueue
from typing import NamedTuple

from pdedge_device.converter import Block, Codes
from pdedge_device.converter.profile import Calibration, Profile
from pdedge_device.framing.finder import DamagedFrame, FrameFinder
from pdedge_device.framing.slot import NOTICEABLE_DROOP
from pdedge_device.runtime import CompiledModel
from pdedge_device.system.clock import Clock


class SlotResult(NamedTuple):
    """What became of one block. Seconds are counted from the frame's last sample."""

    label: str | None  # None for a damaged frame
    confidence: float | None
    reason: str | None  # why it is damaged, or `unknown`
    sequence: int | None = None
    seconds: tuple[float, float, float, float] | None = None  # until read, found, prepared and decided
    probabilities: dict[str, float] | None = None


class KeptFrame(NamedTuple):
    slot: int
    samples: Codes
    gain: float
    offset: float
    inputs: Codes  # of the network; of a long record, those of its first window


class Worker:
    """One thread's share of the loop. `step` is all the work that a frame causes."""

    def __init__(
        self, model: CompiledModel, profile: Profile, calibration: Calibration | None, clock: Clock, keep: int = 0
    ) -> None:
        self._model = model
        self._find = FrameFinder(profile, calibration).find
        self._sample_time = 1 / profile.sample_rate
        self._now = clock.now
        self.keep = keep  # of the first so many slots, copies are taken once the decision is made
        self.kept: list[KeptFrame] = []

    def step(self, block: Block) -> SlotResult:
        now = self._now
        read = now()
        try:
            frame = self._find(block.samples)
        except DamagedFrame as damage:
            return SlotResult(None, None, str(damage))
        found = now()
        inputs = self._model.prepare(frame.samples, frame.gain, frame.offset)
        if abs(frame.droop) > NOTICEABLE_DROOP:
            self._model.front_end.remove_droop(inputs, frame.droop)
        prepared = now()
        decision = self._model.decide(inputs)
        decided = now()

        if block.slot < self.keep:
            self.kept.append(KeptFrame(block.slot, frame.samples.copy(), frame.gain, frame.offset, inputs[0].copy()))
        arrived = block.time - frame.age * self._sample_time
        seconds = (read - arrived, found - arrived, prepared - arrived, decided - arrived)
        return SlotResult(
            decision.label, decision.confidence, decision.reason, frame.sequence, seconds, decision.probabilities
        )


@contextmanager
def without_collector() -> Iterator[None]:
    """Python's garbage collector would pause a run for milliseconds."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def run(read: Callable[[], Block | None], workers: Sequence[Worker], slots: int) -> list[SlotResult | None]:
    """An entry for each slot; None where its block was dropped. One or two workers take the blocks in turns."""
    entries: list[SlotResult | None] = [None] * slots
    failures: list[BaseException] = []
    turns: list[SimpleQueue[bool]] = [SimpleQueue() for _ in workers]  # in C, unlike a Semaphore
    turns[0].put(True)

    def work(index: int) -> None:
        step, own_turn, next_turn = workers[index].step, turns[index], turns[(index + 1) % len(turns)]
        try:
            while own_turn.get() and not failures and (block := read()):
                next_turn.put(True)
                entries[block.slot] = step(block)
        except BaseException as failure:
            failures.append(failure)
        next_turn.put(False)

    others = [threading.Thread(target=work, args=(index,)) for index in range(1, len(workers))]
    with without_collector():
        for thread in others:
            thread.start()
        work(0)
        for thread in others:
            thread.join()
    if failures:
        raise failures[0]
    return entries
