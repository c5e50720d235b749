"""Frames through the whole real-time loop: how much they change, and whether any decision does."""

import math
from dataclasses import dataclass

import numpy as np

from pdedge.boards import Board
from pdedge.classifying.model import Model
from pdedge.loopback_testing.instrument import Samples
from pdedge.simulating.prpd import PAPER_COUNTS, measured_pulses
from pdedge_device.manifest import UNKNOWN
from pdedge_device.pulses.pattern import Plot

CANDIDATES = 4  # drawn for each frame that is sent
BEST_PSNR = 100.0  # dB: stands for a frame that came back unchanged


@dataclass(frozen=True)
class PayloadTrip:
    frames: int
    lost: int  # damaged or dropped
    agreed: int
    sent: Samples  # the frame that changed most, or the first if none arrived
    received: Samples | None

    @property
    def psnr(self) -> float | None:
        return None if self.received is None else _psnr(self.sent, self.received)


def measure_payload(board: Board, model: Model, frames_per_class: int) -> PayloadTrip:
    frames = [frame for label in PAPER_COUNTS for frame in _clear_cases(model, label, frames_per_class)]
    outcomes = list(board.replay(model, frames, keep=len(frames)))
    agreed = sum(outcome.label == model.classify(frame).label for outcome, frame in zip(outcomes, frames, strict=True))
    whole = [(np.asarray(each.sent), np.asarray(each.received)) for each in outcomes if each.status == "ok"]
    sent, received = min(whole, key=lambda pair: _psnr(*pair)) if whole else (np.asarray(outcomes[0].sent), None)
    return PayloadTrip(len(frames), len(frames) - len(whole), agreed, sent, received)


def _clear_cases(model: Model, label: str, count: int) -> list[Samples]:
    """A frame on the edge between two classes would be tipped over by the noise of any healthy chain."""

    def clarity(frame: Samples) -> float:
        decision = model.classify(frame)
        return 0 if decision.label == UNKNOWN else decision.confidence

    random = np.random.default_rng(0)
    candidates = [Plot().draw(measured_pulses(label, random)) for _ in range(CANDIDATES * count)]
    return sorted(candidates, key=clarity)[-count:]


def _psnr(sent: Samples, received: Samples) -> float:
    error = float(np.mean(np.square(received - sent)))
    return min(10 * math.log10(255**2 / error), BEST_PSNR) if error else BEST_PSNR
