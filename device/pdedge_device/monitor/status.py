"""How things stand, as the monitor tells its store and its watchers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pdedge_device.monitor.store import Minute, StoredEvent
from pdedge_device.records import Inline

STALE = 10.0  # seconds after which a status no longer speaks for the monitor


@dataclass(frozen=True)
class Setup:
    model: str
    origin: str
    harmless: list[str]
    converter: str
    place: str
    unvalidated_peaks: bool = False  # it runs in peak mode, at a capture tick that no loopback has chosen


@dataclass(frozen=True)
class Second:
    """The figures of one reading. `Reading`, `Verdict` and `Activity` explain them."""

    elapsed: float
    state: str
    detail: str | None
    rate: float | None
    noise: float | None
    coverage: float
    latency_ms: float | None
    label: str | None
    confidence: float | None
    mean: float | None
    largest: float | None
    recurring: float | None
    unit: str | None
    candidates: tuple[str, ...] | None = None


@dataclass(frozen=True)
class MonitorStatus:
    setup: Inline[Setup]
    second: Inline[Second]
    alarms: list[str]
    trouble: str | None  # why nothing is being stored
    pulses: NDArray[np.int32]  # a sample of those with a phase: rows of tenths of a degree and tenths of a code


@dataclass(frozen=True)
class Update:
    """What a watcher has not yet seen. Events come from the card, never from memory."""

    status: MonitorStatus | None  # None unless the monitor is at work
    events: list[StoredEvent]
    minutes: list[Minute]
    ended: bool
