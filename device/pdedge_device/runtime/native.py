"""Calling compiled kernels."""

import ctypes
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

POINTER = ctypes.c_void_p
INTEGER = ctypes.c_int32
FLOAT = ctypes.c_float
CACHE_LINE = 64


def load_kernel(library: Path, name: str, *parameters: Any) -> Callable[..., None]:
    """Without `parameters`, each argument must already be a ctypes value, which makes a call quicker."""
    kernel = ctypes.CDLL(str(library.resolve()))[name]
    kernel.restype = None
    if parameters:
        kernel.argtypes = parameters
    return kernel


def address(array: NDArray[Any]) -> int:
    """Where the array's data starts. The caller keeps the array alive.

    This is numpy's PyArray_DATA: the first field after the object's header, fixed by its ABI.
    `array.ctypes.data` gives the same for 11,000 instructions on the Cortex-A9.
    """
    return ctypes.c_size_t.from_address(id(array) + object.__basicsize__).value


def aligned(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line."""
    size = (shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -address(memory) % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)
