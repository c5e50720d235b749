"""The time base of converters and latencies. It can be replaced, so that tests need not wait."""

import time


class Clock:
    """Seconds that never run backwards, whatever happens to the date."""

    now = staticmethod(time.perf_counter)

    def sleep_until(self, moment: float) -> None:
        while (remaining := moment - self.now()) > 0:
            time.sleep(remaining)


class VirtualClock(Clock):
    """Stands still until somebody sleeps on it."""

    def __init__(self) -> None:
        self._moment = 0.0

    def now(self) -> float:
        return self._moment

    def sleep_until(self, moment: float) -> None:
        self._moment = max(self._moment, moment)
