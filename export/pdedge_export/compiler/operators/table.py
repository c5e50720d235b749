"""An operator takes the program, the node's inputs in order and its attributes by name.

An input is a Tensor, or a numpy array if it is constant. An attribute that is not in the signature is refused.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from pdedge_device.errors import InputError

Lowering = TypeVar("Lowering", bound=Callable[..., Any])

OPERATORS: dict[str, Callable[..., Any]] = {}


def operator(name: str) -> Callable[[Lowering], Lowering]:
    def register(lower: Lowering) -> Lowering:
        OPERATORS[name] = lower
        return lower

    return register


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise InputError(f"{otherwise} is not supported")
