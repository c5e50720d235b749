"""A board's login console: from whatever state it is in to Python running as root."""

import base64
import functools
import re
import secrets
import time
import zlib
from urllib.parse import parse_qs

import serial
from serial.tools.list_ports import comports

from pdedge.boards.programs import READY, SUDO_PROMPT, as_root, ask_password, refused
from pdedge_device.errors import BoardError, InputError
from pdedge_device.rpc.packets import GOODBYE

SHELL_DEADLINE = 15  # seconds, to a shell that answers
ROOT_DEADLINE = 60  # seconds, to our code running as root: noise may cost several attempts

_INTERRUPT, _RESUME_OUTPUT, _CLEAR_LINE = b"\x03", b"\x11", b"\x15"
_PART = 150  # bytes of the program to a line
_LOADING = "pdedge-is-loading"
# Typed at the shell, so it is short. zlib's checksum guards this text, each part, and the whole program.
_LOADER = f"""
import base64,signal,sys,zlib
signal.alarm(30);parts={{}};print("{_LOADING}",flush=True)
while len(parts)<%d:
 line=sys.stdin.buffer.readline()
 if not line or {GOODBYE!r} in line:sys.exit()
 try:part=zlib.decompress(base64.b64decode(line));parts[part[0]]=part[1:]
 except(ValueError,zlib.error):pass
signal.alarm(0);exec(zlib.decompress(b"".join(map(parts.get,sorted(parts)))))
"""
_CHECKLIST = (
    "the board's power and its DONE LED; the boot jumper on SD; that it has had a minute to boot; the port (of two, "
    "the console is the second); the baud rate; that no other program is running at the console"
)


class Console:
    def __init__(self, address: str) -> None:
        self.address = address
        name, self.baud, self._user = _parse(address)
        try:
            self.port = serial.Serial(name, self.baud, timeout=0.02, write_timeout=SHELL_DEADLINE, exclusive=True)
        except (serial.SerialException, ValueError) as error:
            ports = ", ".join(port.device for port in comports()) or "none"
            raise BoardError(
                f"{address}: {error}. Check: the port's name (this computer has: {ports}); the USB cable; that no "
                "terminal program or other pdedge has the port open; your permission to use it (group dialout)"
            ) from None
        self._heard = b""

    def transit(self, size: int) -> float:
        """Seconds that so many bytes take on the wire."""
        return size * 10 / self.baud

    def read(self) -> bytes:
        return self.port.read(max(self.port.in_waiting, 1))

    def run_as_root(self, program: bytes) -> None:
        """Returns once the program has printed READY."""
        self._reach_shell()
        deadline = time.monotonic() + ROOT_DEADLINE
        while not self._load(zlib.compress(program, 9)):
            said = _printable(self._heard)
            self._type(_INTERRUPT)  # whatever runs by now is ours
            if time.monotonic() > deadline or (said.startswith("expected") and "found" in said):
                raise BoardError(f"{self.address}: Python did not start, after {said!r}. Check: {_CHECKLIST}")
            self._reach_shell()

    @functools.cached_property
    def _password(self) -> bytes:
        return ask_password(self.address)

    def _reach_shell(self) -> None:
        deadline, heard = time.monotonic() + SHELL_DEADLINE, b""
        while time.monotonic() < deadline:
            self._type(_RESUME_OUTPUT + _CLEAR_LINE + b"\r")
            prompt = self._expect(1, login=r"login: $", secret=r"assword[^\n]*: ?$", uboot="Zynq> $", shell="[$#] $")
            heard = self._heard or heard
            if prompt == "uboot":
                raise BoardError(
                    f"{self.address}: expected Linux, found U-Boot's prompt: reset the board and wait a minute"
                )
            if prompt == "login":
                deadline += self._log_in()
            elif prompt == "secret":
                self._type(_INTERRUPT)
            elif self._shell_answers():
                return
        found = f"only {_printable(heard)!r}" if heard else "silence"
        raise BoardError(
            f"{self.address}: expected a shell within {SHELL_DEADLINE} s, found {found}. Check: {_CHECKLIST}"
        )

    def _shell_answers(self) -> bool:
        """Also ends what an interrupted pdedge has left running."""
        token = secrets.token_hex(4)
        self._type(b" %s\r echo %s''-here\r" % (GOODBYE, token.encode()))
        return bool(self._expect(2, shell=rf"{token}-here"))

    def _log_in(self) -> float:
        """Returns the seconds that it took, some of which a person spent typing."""
        start = time.monotonic()
        self._type(self._user.encode() + b"\r")
        asked = self._expect(SHELL_DEADLINE, secret="Password: ?", shell="[$#] $") == "secret"
        if asked and self._type_password() and self._expect(SHELL_DEADLINE, no="Login incorrect", yes="[$#] $") == "no":
            raise refused(self.address, "login")
        return time.monotonic() - start

    def _load(self, program: bytes) -> bool:
        parts = [
            bytes([index]) + program[start : start + _PART] for index, start in enumerate(range(0, len(program), _PART))
        ]
        loader = _packed((_LOADER % len(parts)).encode()).decode()
        # The leading space keeps the command out of the shell's history.
        self._type(f" {as_root(f'import base64,zlib;exec(zlib.decompress(base64.b64decode({loader!r})))')}\r".encode())
        if not self._pass_sudo():
            return False
        lines = b"".join(b"#%s\r" % _packed(part) for part in parts)
        for _ in range(5):  # a damaged line is dropped, and the next round makes up for it
            self._type(lines)
            if outcome := self._expect(self.transit(len(lines)) + 2, ready=READY, shell=r"\n[^#\n][^\n]*[$#] $"):
                return outcome == "ready"
        return False

    def _pass_sudo(self) -> bool:
        signs = {"secret": SUDO_PROMPT, "loading": _LOADING, "denied": "not in the sudoers|not allowed to"}
        tries = 0
        while (prompt := self._expect(10, **signs, shell=r"\n[^\n]*\$ $|\n> $")) == "secret":
            if tries == 2:  # noise may spoil one
                break
            if not self._type_password():
                return False
            tries += 1
        if prompt in ("secret", "denied"):
            self._type(_INTERRUPT)
            raise refused(self.address, "sudo")
        return prompt == "loading"

    def _type_password(self) -> bool:
        """Not if the prompt has timed out while a person typed: the password would land in a history or a log."""
        try:
            password = self._password
        except BaseException:
            self._type(_INTERRUPT)
            raise
        self._heard = b""
        if self._expect(0.1, moved_on="timed out|login: |[$#] $"):
            return False
        self._type(password + b"\r")
        return True

    def _type(self, keys: bytes) -> None:
        self._heard = b""
        self.port.write(keys)

    def _expect(self, timeout: float, **signs: str) -> str | None:
        """The name of the first sign that shows in what the board has said since the last keys."""
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            self._heard = self._heard[-4096:] + self.read()
            for name, sign in signs.items():
                if re.search(sign.encode(), self._heard):
                    return name
        return None


def _parse(address: str) -> tuple[str, int, str]:
    name, _, query = address.removeprefix("serial://").partition("?")
    options = {"baud": "115200", "user": "xilinx"} | {key: values[-1] for key, values in parse_qs(query).items()}
    if not name or len(options) > 2 or not re.fullmatch(r"[1-9]\d{2,6}", options["baud"]):
        raise InputError(
            "expected a board as serial:///dev/ttyUSB1 or serial://COM4, with no options but ?baud=115200&user=xilinx"
        )
    return name, int(options["baud"]), options["user"]


def _packed(content: bytes) -> bytes:
    return base64.b64encode(zlib.compress(content, 9))


def _printable(heard: bytes) -> str:
    """The last line that is not a prompt."""
    text = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", heard.decode(errors="replace"))
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.endswith(("$ ", "# "))]
    return lines[-1][-120:] if lines else ""
