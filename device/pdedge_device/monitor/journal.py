"""Decides what goes to the card, and when: events at once, and the trend in batches."""

import sqlite3
import time
from collections import deque
from collections.abc import Iterable
from statistics import fmean, median, mode
from typing import Any

from pdedge_device.monitor.listening import FAULTS
from pdedge_device.monitor.status import Second
from pdedge_device.monitor.store import Event, Minute, Store

BATCH = 10  # minutes of trend to a write, and so the most that a power cut can cost
WAITING_EVENTS, WAITING_MINUTES = 200, 24 * 60  # kept in memory while the card refuses them


class Journal:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._events: deque[Event] = deque(maxlen=WAITING_EVENTS)
        self._minutes: deque[Minute] = deque(maxlen=WAITING_MINUTES)
        self._seconds: list[Second] = []
        self.trouble: str | None = None  # why the last write failed

    def record(self, events: Iterable[Event]) -> None:
        """Writes these with all that waits. A full card must not end the watch, so a failure is only noted."""
        self._events.extend(events)
        try:
            self._store.add(self._events, self._minutes)
        except sqlite3.Error as error:
            self.trouble = f"nothing is being stored ({error}): check the card"
        else:
            self.trouble = None
            self._events.clear()
            self._minutes.clear()

    def note(self, second: Second) -> None:
        self._seconds.append(second)
        if len(self._seconds) == 60:
            self.end_minute()
            if self.trouble or len(self._minutes) >= BATCH:
                self.record(())

    def end_minute(self) -> None:
        if self._seconds:
            self._minutes.append(_summarised(self._seconds))
            self._seconds = []


def _summarised(seconds: list[Second]) -> Minute:
    def known(name: str) -> list[Any]:
        return [figure for second in seconds if (figure := getattr(second, name)) is not None]

    states, labels, rates, latencies = map(known, ("state", "label", "rate", "latency_ms"))
    return Minute(
        time=time.time(),
        elapsed=seconds[-1].elapsed,
        state=mode([state for state in states if state in FAULTS] or states),
        label=mode(labels) if labels else None,
        rate=fmean(rates) if rates else None,
        recurring=max(known("recurring"), default=None),
        unit=max(known("unit"), default=None),
        coverage=fmean(known("coverage")),
        latency_ms=median(latencies) if latencies else None,
        worst_latency_ms=max(latencies, default=None),
    )
