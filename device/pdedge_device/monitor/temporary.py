"""A monitor that lasts as long as a host's connection. It has a thread, so that the agent can still answer."""

import threading
import time
from collections.abc import Generator
from contextlib import closing

from pdedge_device.monitor.status import MonitorStatus


class TemporaryMonitor:
    def __init__(self, statuses: Generator[MonitorStatus, None, None], seconds: float | None, stale: float) -> None:
        self._stale = stale
        self._status: MonitorStatus | None = None
        self._reported = time.monotonic()
        self._failure: Exception | None = None
        self._leaving = False
        self._thread = threading.Thread(target=self._run, args=(statuses, seconds))
        self._thread.start()

    def status(self) -> tuple[MonitorStatus | None, bool]:
        """The latest one, unless it is stale, and whether the monitor has ended."""
        ended = not self._thread.is_alive()
        if self._failure:
            raise self._failure
        return self._status if ended or time.monotonic() - self._reported < self._stale else None, ended

    def close(self) -> None:
        self._leaving = True
        self._thread.join()

    def _run(self, statuses: Generator[MonitorStatus, None, None], seconds: float | None) -> None:
        try:
            with closing(statuses):
                for self._status in statuses:
                    self._reported = time.monotonic()
                    if self._leaving or (seconds is not None and self._status.second.elapsed >= seconds):
                        break
        except Exception as error:  # the host hears of it at its next call
            self._failure = error
