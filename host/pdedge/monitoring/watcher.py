"""What the host knows of a monitor, kept up by asking the board over its link."""

import math
import re
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from pdedge_device.errors import BoardError
from pdedge_device.files import write_atomically
from pdedge_device.monitor.calls import UPDATE_EVENTS, UPDATE_MINUTES, MonitorCalls
from pdedge_device.monitor.status import MonitorStatus, Second
from pdedge_device.monitor.store import Minute, StoredEvent
from pdedge_device.records import JsonObject, encode, to_json
from pdedge_device.rpc.services import Connection

POLL = 0.4  # seconds
SHOWN_SECONDS = 600
_STARTING = {"state": "starting", "detail": None}
_STOPPED = {"state": "stopped", "detail": "it does not report: `pdedge logs` fetches the board's journal"}


class Watcher:
    """One thread asks for updates. Any other may read `view`, which is replaced whole. What it gives is JSON."""

    def __init__(self, board: str, folder: Path) -> None:
        self.board, self.folder = board, folder
        self.url: str | None = None  # of the live view
        self._status: MonitorStatus | None = None
        self._expects_status = False
        self._events: deque[StoredEvent] = deque(maxlen=UPDATE_EVENTS)
        self._minutes: deque[Minute] = deque(maxlen=UPDATE_MINUTES)
        self._seconds: deque[Second] = deque(maxlen=SHOWN_SECONDS)
        self._unreported: deque[StoredEvent] = deque()
        self._captures: dict[StoredEvent, str] = {}
        self._publish()

    def connect(self, connection: Connection, duration: float | None = None, to_service: bool = False) -> None:
        self._monitor, self._expects_status = connection.service(MonitorCalls), to_service
        self._deadline = time.monotonic() + (duration or math.inf)
        self._poll()

    @property
    def status(self) -> JsonObject:
        if self._status:
            return to_json(self._status) | {"pulses": (self._status.pulses / 10).tolist()}
        return {**(_STOPPED if self._expects_status else _STARTING), "alarms": None, "pulses": []}

    def events(self) -> Iterator[JsonObject]:
        """The latest of those already stored, then each as it happens. The live view moves only while this runs."""
        while True:
            if self._unreported:
                self._fetch_capture(event := self._unreported.popleft())
                yield self._with_capture(event)
            elif self._ended or time.monotonic() >= self._deadline:
                return
            else:
                time.sleep(POLL)
            if not self._ended and time.monotonic() - self._polled >= POLL / 2:  # also between slow captures
                self._poll()

    def summary(self) -> JsonObject:
        status = {name: value for name, value in self.status.items() if name != "pulses"}
        return {"board": self.board, **status, "notices": self.notices()}

    def notices(self) -> list[str]:
        if not self._status:
            return []
        setup = self._status.setup
        notices = {
            "The sensor is simulated.": "simulated" in setup.converter,
            "The gateware is simulated, so its seconds are slow ones.": "simulated gateware" in setup.converter,
            "Peak mode is not validated, so it may make false pulses: run `pdedge loopback`.": setup.unvalidated_peaks,
            "The model knows only simulated data.": setup.origin == "simulated",
            "These times are not a board's.": setup.place != "board",
            f"No alarm is raised for {', '.join(setup.harmless)}.": setup.harmless,
        }
        return [notice for notice, applies in notices.items() if applies]

    def _poll(self) -> None:
        last_event, last_minute = self._events[-1].id if self._events else 0, self._minutes and self._minutes[-1].id
        update = self._monitor.monitor_update(last_event, last_minute or 0)
        self._status, self._ended, self._polled = update.status, update.ended, time.monotonic()
        self._events += update.events
        self._unreported += update.events
        self._minutes += update.minutes
        if update.status and not (self._seconds and self._seconds[-1] == update.status.second):
            self._seconds.append(update.status.second)
            self._expects_status = True
        self._publish()

    def _fetch_capture(self, event: StoredEvent) -> None:
        if event.suffix and (content := self._monitor.monitor_capture(event.id)):
            name = f"alarm-{event.id}-{event.time:.0f}{event.suffix}"
            if not re.fullmatch(r"[\w-]+\.(png|npz)", name):
                raise BoardError(f"expected the name of a capture, found {name!r}")
            write_atomically(self.folder / name, content)
            self._captures[event] = name
            self._publish()

    def _with_capture(self, event: StoredEvent) -> JsonObject:
        return to_json(event) | ({"capture": self._captures[event]} if event in self._captures else {})

    def _publish(self) -> None:
        self.view = {
            **self.summary(),
            "pulses": self.status["pulses"],
            "events": list(map(self._with_capture, self._events)),
            "seconds": [{"rate": s.rate, "recurring": s.recurring, "latency_ms": s.latency_ms} for s in self._seconds],
            "minutes": encode(list(self._minutes)),
            "asked": time.time(),
        }
