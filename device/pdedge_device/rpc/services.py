"""A service is a class on the board whose `@remote` methods a host may call. Their annotations are the protocol."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

SILENCE = 30.0  # seconds without a byte, unless a call expects to take longer

Service = TypeVar("Service")
Method = TypeVar("Method", bound=Callable[..., Any])


class Connection(Protocol):
    """To a board: the agent itself in this process, or a client of it across a link."""

    def service(self, kind: type[Service], timeout: float = SILENCE) -> Service:
        """The board's service of that class. Each call of it may stay silent for `timeout` seconds."""


def remote(method: Method) -> Method:
    """Makes a method a call of its own name, which no other service may have."""
    vars(method)["is_remote"] = True
    return method


def calls_of(kind: type) -> list[str]:
    return [name for name in dir(kind) if hasattr(getattr(kind, name), "is_remote")]
