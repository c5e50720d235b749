"""A user's pins.xdc. The open flow takes the plain part of XDC: properties of ports."""

import re
from collections.abc import Collection
from pathlib import Path

from pdedge_device.errors import InputError
from pdedge_gateware.constraints import BALLS, PART

Pins = dict[str, dict[str, str]]

# Both banks that reach the headers are supplied with 3.3 V.
CHOICES = {
    "IOSTANDARD": ("LVCMOS33",),
    "PULLTYPE": ("PULLDOWN", "PULLUP", "KEEPER", "NONE"),
    "SLEW": ("SLOW", "FAST"),
    "DRIVE": ("4", "8", "12", "16"),
}
NEEDED = ("PACKAGE_PIN", "IOSTANDARD")
COMMAND = re.compile(
    r"set_property\s+(-dict\s+\{(?P<pairs>[^{}]*)\}|(?P<pair>\w+\s+\w+))\s+"
    r"\[\s*get_ports\s+(\{(?P<ports>[^{}]+)\}|(?P<port>[\w*]+(\[[\d*]+\])?))\s*\]\s*(;\s*(#.*)?)?"
)


def read_pins(path: Path) -> Pins:
    """Each port's properties. As in Vivado, a later line overrides an earlier one."""
    pins: Pins = {port: {} for port in BALLS}
    for number, line in enumerate(path.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                _apply(line.strip(), pins)
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
    users: dict[str, str] = {}
    for port, properties in pins.items():
        for name in NEEDED:
            if name not in properties:
                raise InputError(f"{path}: expected {name} for {port}, found none; every port needs a pin")
        ball = properties["PACKAGE_PIN"]
        if users.setdefault(ball, port) != port:
            raise InputError(f"{path}: expected one port on the ball {ball}, found {users[ball]} and {port}")
    return pins


def check_balls(pins: Pins, balls: Collection[str], path: Path) -> None:
    for port, properties in pins.items():
        if (ball := properties["PACKAGE_PIN"]) not in balls:
            raise InputError(f"{path}: expected an I/O ball of the {PART}'s fabric for {port}, found {ball}")


def _apply(line: str, pins: Pins) -> None:
    command = COMMAND.fullmatch(line)
    words = (command["pair"] or command["pairs"]).upper().split() if command else []
    if not command or len(words) % 2:
        raise InputError(f"expected set_property -dict {{NAME VALUE ...}} [get_ports {{PORT}}], found {line!r:.60}")
    properties = dict(zip(words[::2], words[1::2], strict=True))
    for name, value in properties.items():
        if name != "PACKAGE_PIN" and name not in CHOICES:
            raise InputError(f"expected one of PACKAGE_PIN, {', '.join(CHOICES)}, found the property {name}")
        if name in CHOICES and value not in CHOICES[name]:
            raise InputError(f"expected {name} {' or '.join(CHOICES[name])}, found {value}")
    for pattern in (command["port"] or command["ports"]).split():
        ports = [port for port in pins if re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), port)]
        if not ports:
            raise InputError(f"expected a port of the design, such as adc_data[0] or dac_ck, found {pattern}")
        for port in ports:
            pins[port] |= properties
