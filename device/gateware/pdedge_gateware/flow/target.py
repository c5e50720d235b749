"""What a build is asked to meet."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    part: str
    top: str
    pins: Mapping[str, Mapping[str, str]]  # each port's XDC properties
    clocks: Mapping[str, int]  # Hz, by the processor's pin, such as FCLKCLK0
    longest_crossing: float  # ns, between two clocks, or at an asynchronous pin of the processor
    widest_input_skew: float  # ns, among the bits of one input port
