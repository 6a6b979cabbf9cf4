"""Writes and reads indexes, as files or as bytes."""

import io
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clknn import _native
from clknn._collection import Collection, Path
from clknn._devices import DeviceChoice
from clknn._help import plain_signatures
from clknn.faiss import _faiss_format, _own_format
from clknn.faiss._indexes import AnyIndex, checked_index

__all__ = [
    "IO_FLAG_MMAP",
    "IO_FLAG_MMAP_IFC",
    "IO_FLAG_ONDISK_SAME_DIR",
    "IO_FLAG_READ_ONLY",
    "IO_FLAG_SKIP_IVF_DATA",
    "IO_FLAG_SKIP_PRECOMPUTE_TABLE",
    "IO_FLAG_SKIP_STORAGE",
    "deserialize_index",
    "deserialize_index_binary",
    "read_index",
    "read_index_binary",
    "serialize_index",
    "serialize_index_binary",
    "write_index",
    "write_index_binary",
]

IO_FLAG_SKIP_STORAGE = 1
IO_FLAG_READ_ONLY = 2
IO_FLAG_ONDISK_SAME_DIR = 4
IO_FLAG_SKIP_IVF_DATA = 8
IO_FLAG_SKIP_PRECOMPUTE_TABLE = 16
IO_FLAG_MMAP_IFC = 512
IO_FLAG_MMAP = 0x646F0008


@plain_signatures
def write_index(index: AnyIndex, path: Path, io_flags: int = 0) -> None:
    """Writes a collection's file, which Faiss cannot read. The flags have no effect.

    Whatever happens, the path has either the whole old file or the whole new one.
    """
    blocks = filter(None, _own_format.blocks(checked_index(index)))
    _native.save_blocks(os.fspath(path), lambda: next(blocks, b""))


@plain_signatures
def read_index(path: Path, io_flags: int = 0, *, device: DeviceChoice = None) -> Any:
    """Reads a file of `write_index`'s, one of Faiss's flat indexes, or a saved `Collection`.

    The flags have no effect.
    """
    try:
        while True:
            seen = os.stat(path)
            if not os.path.isfile(path):
                raise ValueError("this is not a regular file")
            with open(path, "rb") as file:
                if _faiss_format.starts(file):
                    return _faiss_format.read(file, device)
                entries = _own_format.metadata(file)
                collection = Collection.load(path, device=device)
                # If the file was replaced meanwhile, those entries may be another's.
                if os.path.samestat(seen, os.stat(path)):
                    return _own_format.index_of(collection, entries, device)
    except ValueError as error:
        raise ValueError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None


@plain_signatures
def serialize_index(index: AnyIndex, io_flags: int = 0) -> NDArray[np.uint8]:
    """The bytes that `write_index` would write."""
    written = bytearray()
    for block in _own_format.blocks(checked_index(index)):
        written += block
    return np.frombuffer(written, np.uint8)


@plain_signatures
def deserialize_index(
    data: NDArray[np.uint8] | bytes, io_flags: int = 0, *, device: DeviceChoice = None
) -> Any:
    """Reads the bytes of any file that `read_index` reads."""
    written = bytes(memoryview(data))  # type: ignore[arg-type, unused-ignore]
    file = io.BytesIO(written)
    if _faiss_format.starts(file):
        return _faiss_format.read(file, device)
    collection = Collection.__new__(Collection)
    collection.__setstate__(
        {"file": written, "device": device, "memory_limit": None, "attributes": {}}
    )
    return _own_format.index_of(collection, _own_format.metadata(file), device)


write_index_binary, read_index_binary = write_index, read_index
serialize_index_binary, deserialize_index_binary = serialize_index, deserialize_index
