"""One copy of the compiled harness. glue.cc is the other side."""

import ctypes
import weakref
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pdedge_gateware.simulation.build import TICKS_PER_CYCLE

Pads = NDArray[np.uint16]  # an entry for each tick


class Wires(ctypes.Structure):
    """The processor reads or `writes` so many `words` from `address` on, and gets so many `answers`."""

    _fields_ = (
        ("words", ctypes.c_void_p),
        *((name, ctypes.c_uint32) for name in ("count", "writes", "address", "answers", "paused", "refusing", "signs")),
    )


class Memory(ctypes.Structure):
    """`size` bytes from the address `first`. Only the `sound_bits` of a word are stored; with none, nothing is."""

    _fields_ = (
        ("words", ctypes.c_void_p),
        ("sound_bits", ctypes.c_uint64),
        ("first", ctypes.c_uint32),
        ("size", ctypes.c_uint32),
    )


class Model:
    def __init__(self, library: Path, wires: Wires, memory: Memory) -> None:
        glue = ctypes.CDLL(str(library))
        glue.create.restype = ctypes.c_void_p
        self._harness = ctypes.c_void_p(glue.create())
        weakref.finalize(self, glue.destroy, self._harness).atexit = False
        self._run, self._wires, self._memory = glue.run, wires, memory

    def run(self, pads_in: Pads) -> Pads:
        """Whole cycles of the bus."""
        pads_out = np.empty_like(pads_in)
        cycles = ctypes.c_size_t(len(pads_in) // TICKS_PER_CYCLE)
        wires, memory = ctypes.byref(self._wires), ctypes.byref(self._memory)
        self._run(self._harness, wires, memory, cycles, pads_in.ctypes, pads_out.ctypes)
        return pads_out
