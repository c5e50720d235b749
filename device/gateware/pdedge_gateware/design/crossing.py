"""Signals that come from another clock. The timing check accepts such a path only if it ends in one of these."""

from amaranth import Module, Signal, Value


def sampled(m: Module, value: Value, domain: str, name: str) -> Signal:
    """One flip-flop: enough for a value that is used only while it is known to stand still."""
    copy = Signal(len(Value.cast(value)), name=name, reset_less=True, attrs={"ASYNC_REG": "TRUE"})
    m.d[domain] += copy.eq(value)
    return copy


def synchronised(m: Module, value: Value, domain: str, name: str) -> Signal:
    """Two flip-flops, for a bit that may change at any moment."""
    return sampled(m, sampled(m, value, domain, f"{name}_unsettled"), domain, name)
