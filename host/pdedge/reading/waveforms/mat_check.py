"""SciPy's MAT reader trusts a file's tags, and a wrong one crashes the interpreter. So they are checked first.

The layout is that of MathWorks' "MAT-File Format", level 5.
"""

import struct
import zlib
from collections.abc import Iterator
from math import prod

from pdedge.reading.files import check_size

_HEADER = 128
_MATRIX, _COMPRESSED = 14, 15
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CELL, _STRUCT, _CHAR, _SPARSE, _LAST_NUMERIC = 1, 2, 4, 5, 15
_COMPLEX = 0x800
_INFLATED_AT_ONCE = 1 << 16


def check_mat(content: bytes) -> None:
    order = "<" if content[_HEADER - 2 : _HEADER] == b"IM" else ">"
    total = 0
    for kind, data in _elements(memoryview(content)[_HEADER:], order):
        if kind == _COMPRESSED:
            inflater, inflated = zlib.decompressobj(), bytearray()
            for start in range(0, len(data), _INFLATED_AT_ONCE):
                inflated += inflater.decompress(data[start : start + _INFLATED_AT_ONCE])
                check_size((total + len(inflated)) // 8)
            kind, data = next(_elements(memoryview(inflated), order))
        total += len(data)
        _check_element(kind, data, order)


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    while len(data):
        kind, size = struct.unpack_from(order + "II", data)
        if kind >> 16:  # a small element has its size and data in the tag
            yield kind & 0xFFFF, data[4 : 4 + (kind >> 16)]
            data = data[8:]
        elif size > len(data) - 8:
            raise ValueError("an element is cut short")
        else:
            yield kind, data[8 : 8 + size]
            data = data[8 + size + (0 if kind == _COMPRESSED else -size % 8) :]


def _check_element(kind: int, data: memoryview, order: str) -> None:
    if kind in _PLAIN_TYPES or (kind == _MATRIX and not data):
        return
    if kind != _MATRIX:
        raise ValueError(f"an element has the unknown type {kind}")
    parts = list(_elements(data, order))
    (flags,) = struct.unpack_from(order + "I", parts[0][1])
    array_class = flags & 0xFF
    if _CHAR <= array_class <= _LAST_NUMERIC:
        expected = 4 + 2 * (array_class == _SPARSE) + bool(flags & _COMPLEX)
        if len(parts) != expected or any(part not in _PLAIN_TYPES for part, _ in parts):
            raise ValueError("an array lacks a part")
    if len(parts[0][1]) != 8 or (array_class <= _LAST_NUMERIC and len(parts[1][1]) < 8):
        raise ValueError("an array lacks its flags or its shape")
    if array_class in (_CELL, _STRUCT):  # SciPy makes room for all members before it reads one
        shape = struct.unpack_from(f"{order}{len(parts[1][1]) // 4}i", parts[1][1])
        if not 0 <= prod(shape) <= len(parts):
            raise ValueError("an array lacks members")
    for part in parts:
        _check_element(*part, order)
