"""The byte stream between the host and an agent."""

import queue
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO, Protocol, TypeVar, cast

_PIECE = 2**16
_GRACE = 3.0  # seconds for an agent to stop its converters and leave

Item = TypeVar("Item")


class Link(Protocol):
    """A reliable byte stream to an agent. Both directions raise TimeoutError after `timeout` without progress."""

    def write(self, data: bytes, timeout: float) -> None: ...

    def read(self, size: int, timeout: float) -> bytes:
        """Between 1 and `size` bytes, or none once the agent has gone."""

    def explain(self) -> str:
        """Why the link may have failed, and what to check."""

    def close(self) -> None: ...


class ProcessLink:
    """An agent behind a command's stdin and stdout. Threads do the waiting, for Windows cannot poll a pipe."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, env=env)
        self.complaints: deque[str] = deque(maxlen=20)  # the last lines of its stderr
        self._outgoing: queue.Queue[memoryview | None] = queue.Queue()
        self._written: queue.Queue[bool] = queue.Queue()
        self._incoming: queue.Queue[bytes] = queue.Queue()
        self._unread = b""
        _in_background(self._feed, self.process.stdin)
        _in_background(self._drain, self.process.stdout)
        self._listener = _in_background(self._listen, self.process.stderr)

    def write(self, data: bytes, timeout: float) -> None:
        for start in range(0, len(data), _PIECE):
            self._outgoing.put(memoryview(data)[start : start + _PIECE])
            if not _take(self._written, timeout):
                raise BrokenPipeError

    def read(self, size: int, timeout: float) -> bytes:
        available = self._unread or _take(self._incoming, timeout)
        if not available:
            self._incoming.put(b"")  # the end stays the end
        self._unread = available[size:]
        return available[:size]

    def explain(self) -> str:
        self._listener.join(0.5)
        return self.complaints[-1] if self.complaints else "the agent gave no reason"

    def close(self) -> None:
        self._outgoing.put(None)
        try:
            self.process.wait(_GRACE)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def _feed(self, stdin: IO[bytes]) -> None:
        while (piece := self._outgoing.get()) is not None:
            with suppress(OSError):
                while piece:
                    piece = piece[stdin.write(piece) :]
            self._written.put(not piece)

    def _drain(self, stdout: IO[bytes]) -> None:
        while piece := stdout.read(_PIECE):
            self._incoming.put(piece)
        self._incoming.put(b"")

    def _listen(self, stderr: IO[bytes]) -> None:
        self.complaints.extend(line.decode(errors="replace").strip() for line in stderr if line.strip())


def _in_background(work: Callable[[IO[bytes]], None], pipe: IO[bytes] | None) -> threading.Thread:
    def work_and_close() -> None:
        with cast(IO[bytes], pipe) as opened:
            work(opened)

    thread = threading.Thread(target=work_and_close, daemon=True)
    thread.start()
    return thread


def _take(source: queue.Queue[Item], timeout: float) -> Item:
    try:
        return source.get(timeout=timeout)
    except queue.Empty:
        raise TimeoutError from None
