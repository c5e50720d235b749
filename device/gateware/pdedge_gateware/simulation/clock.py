"""The time of the simulated board."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from pdedge_device.system.clock import Clock


class Timeline(Protocol):
    time: float  # up to which it has been simulated

    @property
    def active(self) -> bool: ...

    def run_until(self, moment: float) -> None: ...


class SimulationClock(Clock):
    """Each thread is a processor of its own. Its time passes when it sleeps or waits for the fabric and, during a run,
    by its own `work`, in seconds of CPU time. What the simulation itself costs never counts."""

    def __init__(self, fabric: Timeline, work: Callable[[], float]) -> None:
        self._fabric, self._work = fabric, work
        self._thread = threading.local()
        self._turn = threading.Lock()

    def now(self) -> float:
        if not hasattr(self._thread, "moment"):
            self._catch_up()
        moment: float = self._thread.moment + self._thread.counts * (self._work() - self._thread.work)
        return moment

    def sleep_until(self, moment: float) -> None:
        with self.waiting():
            self._fabric.run_until(moment)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Inside, the fabric has reached this thread's time, and may go on."""
        moment = self.now()
        with self._turn:
            try:
                self._fabric.run_until(moment)
                yield
            finally:
                self._catch_up()

    def _catch_up(self) -> None:
        thread = self._thread
        thread.moment, thread.counts, thread.work = self._fabric.time, self._fabric.active, self._work()
