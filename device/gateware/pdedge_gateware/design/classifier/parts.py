"""Small pieces that the stages share."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import Component, In, Out

from pdedge_device.fabric.interface import REGION_WORDS, Region

# A write by the processor, and a value in a stream that never waits.
LOAD = data.StructLayout({"word": 32, "index": range(REGION_WORDS), "region": range(max(Region) + 1), "valid": 1})
CODE = data.StructLayout({"code": 8, "valid": 1})
KEPT = {"keep": 1}  # synthesis neither merges such a register with its copies, nor moves it into a DSP


def delayed(domain: Any, value: Any, cycles: int = 1, attrs: dict[str, int] | None = None) -> Any:
    """The value as it was so many cycles of `m.d.NAME` ago. `attrs` are those of the last register."""
    for left in reversed(range(cycles)):
        earlier = Signal(value.shape(), name="delayed", reset_less=True, attrs=None if left else attrs)
        domain += earlier.eq(value)
        value = earlier
    return value


def block_ram(m: Module, shape: Any, depth: int) -> Memory:
    m.submodules += (memory := Memory(shape=shape, depth=depth, init=[], attrs={"ram_style": "block"}))
    return memory


def write(m: Module, memory: Memory, domain: str, address: Value, word: Value, valid: Value) -> None:
    port = memory.write_port(domain=domain)
    m.d.comb += [port.addr.eq(address), port.data.eq(word), port.en.eq(valid)]


def read(m: Module, memory: Memory, domain: str, address: Value) -> Any:
    """The word comes a cycle after its address."""
    port = memory.read_port(domain=domain)
    m.d.comb += port.addr.eq(address)
    return port.data


def loaded(m: Module, load: data.View, region: Region, words: int, rows: int, domain: str, row: Value) -> Value:
    """A row of a table that the processor has written, a cycle later. `words` to a row is a power of two."""
    bits, columns = words.bit_length() - 1, []
    for column in range(words):
        memory = block_ram(m, 32, rows)
        meant = load.valid & (load.region == region) & (load.index % words == column)
        write(m, memory, "sync", load.index[bits:], load.word, meant)
        columns.append(read(m, memory, domain, row))
    return Cat(columns)


class Divider(Component):
    """Long division of unsigned numbers, a bit a cycle. Division by zero gives all ones."""

    def __init__(self, dividend: int, divisor: int) -> None:
        super().__init__(
            {
                "start": In(1),
                "dividend": In(dividend),
                "divisor": In(divisor),
                "quotient": Out(dividend),
                "done": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        left = Signal(range(len(self.quotient) + 1))
        remainder = Signal.like(self.divisor)
        partial = Cat(self.quotient[-1], remainder)
        fits = partial >= self.divisor
        m.d.sync += self.done.eq(left == 1)
        with m.If(self.start):
            m.d.sync += [self.quotient.eq(self.dividend), remainder.eq(0), left.eq(len(self.quotient))]
        with m.Elif(left != 0):
            m.d.sync += [self.quotient.eq(Cat(fits, self.quotient)), left.eq(left - 1)]
            m.d.sync += remainder.eq(Mux(fits, partial - self.divisor, partial))
        return m
