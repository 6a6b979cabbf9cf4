"""Reads the files that Faiss writes for its flat indexes.

An index is four letters, a header and its rows. A map is four letters, a header, the index within it
and its ids. An array has its length in front, and all numbers are little-endian.
"""

import math
import os
import struct
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from clknn._devices import DeviceChoice
from clknn.faiss._indexes import MAPS, AnyIndex, flat_of, no_rows
from clknn.faiss._kinds import BINARY, METRIC_L2, Kind, kind_for
from clknn.faiss._refused import ONLY_FLAT

FLAT_CODES = (b"IxF2", b"IxFI", b"IxFl", b"IBxF")
MAP_CODES = {
    b"IxMp": "IndexIDMap",
    b"IxM2": "IndexIDMap2",
    b"IBMp": "IndexBinaryIDMap",
    b"IBM2": "IndexBinaryIDMap2",
}


def starts(file: BinaryIO) -> bool:
    """A collection's file starts with a length that is 56 more than a multiple of 64."""
    code = file.read(4)
    file.seek(0)
    return code.startswith(b"I") and code.isalnum()


def read(file: BinaryIO, device: DeviceChoice) -> AnyIndex:
    (code,) = _numbers(file, "4s")
    if name := MAP_CODES.get(code):
        _header(file, code)
        (code,) = _numbers(file, "4s")
    if code not in FLAT_CODES:
        raise ValueError(
            f"it holds an index of Faiss's with the code {code.decode('latin-1')!r}, which is not "
            f"a flat one; {ONLY_FLAT}"
        )
    kind, d, count = _header(file, code)
    flat = flat_of(no_rows(kind, d, device))
    rows = _array(file, np.dtype(kind.row_type), (count, d // kind.dimensions_per_column))
    if name is None:
        flat.add(rows)
        return flat
    index = MAPS[name](flat)
    index.add_with_ids(rows, _array(file, np.dtype(np.int64), (count,)))
    return index


def _header(file: BinaryIO, code: bytes) -> tuple[Kind, int, int]:
    """The kind, the dimensions and the number of rows."""
    if code.startswith(b"IB"):
        d, _code_size, count, _is_trained, _metric = _numbers(file, "<iiq?i")
        return BINARY, d, count
    d, count, _is_trained, metric = _numbers(file, "<iq16x?i")
    if metric > METRIC_L2:
        # Those metrics have an argument.
        _numbers(file, "<f")
    return kind_for(metric), d, count


def _numbers(file: BinaryIO, form: str) -> tuple[Any, ...]:
    return struct.unpack(form, _bytes(file, struct.calcsize(form)))


def _array(file: BinaryIO, dtype: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    (length,) = _numbers(file, "<Q")
    if length != math.prod(shape):
        raise ValueError(f"the file is damaged: it has {length} values for the shape {shape}")
    stored = _bytes(file, length * dtype.itemsize)
    return np.frombuffer(stored, dtype.newbyteorder("<")).reshape(shape)


def _bytes(file: BinaryIO, count: int) -> bytes:
    """It allocates nothing for a size that the file's length does not bear out."""
    position = file.tell()
    length = file.seek(0, os.SEEK_END)
    if count > length - position:
        raise ValueError(f"the file is cut short: it has {length} of {position + count} bytes")
    file.seek(position)
    return file.read(count)
