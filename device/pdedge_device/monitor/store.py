"""Events, captures and the trend, in one SQLite file of bounded size.

Rows are ordered and retired by their ids, never by date: the board has no battery, so its clock jumps.
"""

import itertools
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import NamedTuple

from pdedge_device.errors import BoardError
from pdedge_device.monitor.alarms import ALARM, CLEARED
from pdedge_device.records import check_version

VERSION = 1
NAME = "monitor.sqlite"
KEPT_EVENTS = 2000  # of each kind, so that faults and restarts cannot push out alarms
KEPT_CAPTURE_BYTES = 16 * 2**20
KEPT_MINUTES = 183 * 24 * 60

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL, elapsed REAL, kind TEXT, label TEXT, detail TEXT, suffix TEXT,
    standing INTEGER
);
CREATE TABLE captures (event INTEGER PRIMARY KEY, content BLOB);
CREATE TABLE trend (
    id INTEGER PRIMARY KEY, time REAL, elapsed REAL, state TEXT, label TEXT, rate REAL, recurring REAL, unit TEXT,
    coverage REAL, latency_ms REAL, worst_latency_ms REAL
);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Event(NamedTuple):
    time: float  # by the calendar
    elapsed: float  # seconds since the monitor started, which no change of date disturbs
    kind: str
    label: str
    detail: str | None = None
    suffix: str | None = None  # of the capture
    capture: bytes | None = None


@dataclass(frozen=True)
class StoredEvent:
    id: int
    time: float
    elapsed: float
    kind: str
    label: str
    detail: str | None
    suffix: str | None
    standing: int


@dataclass(frozen=True)
class Minute:
    time: float
    elapsed: float
    state: str
    label: str | None
    rate: float | None
    recurring: float | None
    unit: str | None
    coverage: float
    latency_ms: float | None
    worst_latency_ms: float | None
    id: int | None = None  # once it is stored


_ADD_MINUTE = "INSERT INTO trend ({}) VALUES ({})".format(
    *(", ".join(mark + column.name for column in fields(Minute)) for mark in ("", ":"))
)


class Store:
    """For the one writer. Once `add` has returned, its rows are on the card."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / NAME
        with _explained(path):
            self.set_aside = _set_aside(path) if _is_damaged(path) else None
            self._database = sqlite3.connect(path, check_same_thread=False)
            # A commit appends to the log and syncs once, where a rollback journal would write each page twice.
            self._database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
            if not _version(self._database, path):
                self._database.executescript(_SCHEMA)

    def standing(self) -> list[str]:
        return [label for (label,) in self._database.execute("SELECT label FROM events WHERE standing ORDER BY id")]

    def add(self, events: Sequence[Event], minutes: Sequence[Minute]) -> None:
        """All or nothing. Raises sqlite3.Error if the card is full or failing."""
        with self._database as database:
            for event in events:
                self._add_event(event)
            database.executemany(_ADD_MINUTE, map(vars, minutes))
            database.execute("DELETE FROM trend WHERE id <= (SELECT max(id) FROM trend) - ?", [KEPT_MINUTES])

    def close(self) -> None:
        self._database.close()

    def _add_event(self, event: Event) -> None:
        execute = self._database.execute
        row = execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", [*event[:-1], event.kind == ALARM])
        if event.kind == CLEARED:
            execute("UPDATE events SET standing = 0 WHERE standing AND label = ?", [event.label])
        if event.capture:
            execute(
                """DELETE FROM captures WHERE event IN (SELECT event FROM (
                    SELECT event, sum(length(content)) OVER (ORDER BY event DESC) AS total FROM captures
                ) WHERE total > ?)""",
                [KEPT_CAPTURE_BYTES - len(event.capture)],
            )
            execute("INSERT INTO captures VALUES (?, ?)", [row.lastrowid, event.capture])
        execute(
            """DELETE FROM events WHERE NOT standing AND id IN (
                SELECT id FROM events WHERE kind = ? ORDER BY id DESC LIMIT -1 OFFSET ?
            )""",
            [event.kind, KEPT_EVENTS],
        )


def events(folder: Path, after: int, count: int) -> list[StoredEvent]:
    return [StoredEvent(**row) for row in _newest(folder, "events", after, count)]


def trend(folder: Path, after: int, count: int) -> list[Minute]:
    return [Minute(**row) for row in _newest(folder, "trend", after, count)]


def capture(folder: Path, event: int) -> bytes | None:
    found = _select(folder, "SELECT content FROM captures WHERE event = :event", event=event)
    return found[0]["content"] if found else None


def _newest(folder: Path, table: str, after: int, count: int) -> list[sqlite3.Row]:
    """Oldest first. A store that has not reached the id `after` has been replaced."""
    start = f"CASE WHEN (SELECT max(id) FROM {table}) < :after THEN 0 ELSE :after END"
    query = f"SELECT * FROM {table} WHERE id > {start} ORDER BY id DESC LIMIT :count"
    return _select(folder, query, after=after, count=count)[::-1]


def _select(folder: Path, query: str, **parameters: int) -> list[sqlite3.Row]:
    """For any process, while the monitor runs or not. It sees only what is on the card."""
    path = folder / NAME
    if not path.exists():
        return []
    with _explained(path), closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        return database.execute(query, parameters).fetchall() if _version(database, path) else []


def _version(database: sqlite3.Connection, path: Path) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    check_version("a store", VERSION, version, path)
    return version


def _is_damaged(path: Path) -> bool:
    with closing(sqlite3.connect(path)) as database:
        try:
            _version(database, path)
            return bool(database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",))
        except sqlite3.OperationalError:  # busy, or a failing card: the file itself may be sound
            raise
        except sqlite3.DatabaseError:
            return True


def _set_aside(path: Path) -> Path:
    """A damaged file must not end the watch, and may still be worth recovering."""
    names = (path.with_name(f"damaged-{number}.sqlite") for number in itertools.count(1))
    aside = next(name for name in names if not name.exists())
    for file in sorted(path.parent.glob(f"{NAME}*"), reverse=True):  # its log first, which a new file must not find
        file.rename(aside.with_name(file.name.replace(NAME, aside.name)))
    return aside


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise BoardError(f"{path}: expected a store that opens, found: {error}; check the card's free space") from error
