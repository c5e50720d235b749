"""The board's end of the serial link: runs a program, and carries its stdin and stdout across the console."""

import os
import select
import subprocess
import sys
import tempfile
import termios
import time
import tty
from contextlib import suppress

from pdedge_device.rpc.packets import FROM_BOARD, FROM_HOST, GOODBYE, IDLE_LIMIT, POLL, Packet, Stream, decode, encode

CONSOLE = 0
_GRACE = 3  # seconds for the program to stop its converters and leave


class Relay:
    def __init__(self, code: str) -> None:
        self._stream = Stream()
        self._errors = tempfile.TemporaryFile(dir="/dev/shm")  # noqa: SIM115  # in memory, for the card may be full
        pipe = subprocess.PIPE
        self._program = subprocess.Popen([sys.executable, "-c", code], 0, stdin=pipe, stdout=pipe, stderr=self._errors)
        assert self._program.stdin and self._program.stdout
        self._to_program, self._from_program = self._program.stdin, self._program.stdout
        os.set_blocking(self._to_program.fileno(), False)
        self._partial_line = b""
        self._question: Packet | None = None
        self._heard = self._due = time.monotonic()

    def run(self) -> None:
        while time.monotonic() < self._heard + IDLE_LIMIT:
            sources = [CONSOLE] if self._from_program.closed else [CONSOLE, self._from_program.fileno()]
            sinks = [self._to_program] if self._stream.unread else []
            wait = max(self._due - time.monotonic(), 0) if self._question else IDLE_LIMIT
            readable, writable, _ = select.select(sources, sinks, [], wait)
            if writable:
                self._feed_program()
            if set(readable) - {CONSOLE}:
                self._drain_program()
            if CONSOLE in readable and not self._listen():
                return
            if self._question and (self._stream.unsent or self._from_program.closed or time.monotonic() >= self._due):
                self._answer(self._question.turn, self._question.chunk)

    def close(self) -> None:
        self._to_program.close()
        self._from_program.close()
        # In the middle of a run it notices no closed pipe. Killed outright, it would leave the DMA writing.
        for end in (self._program.terminate, self._program.kill):
            with suppress(subprocess.TimeoutExpired):
                self._program.wait(_GRACE)
            end()

    def _listen(self) -> bool:
        """Whether the host is still there."""
        heard = os.read(CONSOLE, 2**16)
        *lines, self._partial_line = (self._partial_line + heard).replace(b"\r", b"\n").split(b"\n")
        for line in lines:
            if GOODBYE in line:
                return False
            if FROM_HOST in line:
                self._heard = time.monotonic()
                if packet := decode(FROM_HOST, line):
                    self._stream.absorb(packet)
                    self._question, self._due = packet, self._heard + (0 if packet.data else POLL)
                elif not line.endswith(FROM_HOST):  # a bare marker only says that the host is alive
                    self._answer(turn=0, chunk=0)
        return bool(heard)

    def _answer(self, turn: int, chunk: int) -> None:
        packet = self._stream.packet(turn, chunk)
        if self._from_program.closed and not self._stream.unsent:
            last_words = os.pread(self._errors.fileno(), 400, max(os.fstat(self._errors.fileno()).st_size - 400, 0))
            packet = packet._replace(ended=True, data=last_words)
        sys.stdout.buffer.write(encode(FROM_BOARD, packet))
        sys.stdout.buffer.flush()
        self._question = None

    def _feed_program(self) -> None:
        try:
            del self._stream.unread[: self._to_program.write(self._stream.unread[: 2**16]) or 0]
        except BrokenPipeError:
            self._stream.unread.clear()

    def _drain_program(self) -> None:
        if output := self._from_program.read(2**16):
            self._stream.queue(output)
            return
        self._from_program.close()
        with suppress(subprocess.TimeoutExpired):
            self._program.wait(_GRACE)  # for its last words


def serve(code: str, ready: str) -> None:
    settings = termios.tcgetattr(CONSOLE)
    tty.setraw(CONSOLE)  # no echo, and no noise taken for Ctrl-C or Ctrl-S
    relay = Relay(code)
    try:
        print(ready, flush=True)
        relay.run()
    finally:
        relay.close()
        termios.tcsetattr(CONSOLE, termios.TCSAFLUSH, settings)
