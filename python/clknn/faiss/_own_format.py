"""An index as a collection's file, whose metadata also names the index's class."""

import json
import math
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from clknn._collection import Collection
from clknn._devices import DeviceChoice
from clknn.faiss._indexes import MAPS, AnyIndex, AnyMap, flat_of, public_class
from clknn.faiss._rows import Rows

CLASS_KEY, IDS_KEY = "faiss_index", "faiss_ids"
ALIGNMENT, BLOCK_BYTES, MOST_HEADER_BYTES = 64, 1 << 20, 100_000_000


def blocks(index: AnyIndex) -> Iterator[bytes]:
    checksum = 0
    for block in _contents(index):
        checksum = zlib.crc32(block, checksum)
        yield block
    yield checksum.to_bytes(4, "little")


def _contents(index: AnyIndex) -> Iterator[bytes]:
    collection = index._rows.collection
    ids_in = index._rows.ids_in if isinstance(index, AnyMap) else None
    if ids_in == "keys":
        ids = keys = collection.ids()
        next_id = collection._native.next_id()
    else:
        keys = index._rows.keys()
        ids, next_id = np.arange(len(keys)), len(keys)
    entries = {"clknn_format": "2", "metric": collection.metric, "next_id": str(next_id)}
    if names := collection._column_names():
        entries["column_names"] = json.dumps(names)
    entries[CLASS_KEY] = public_class(index).__name__
    if ids_in == "labels":
        entries[IDS_KEY] = "labels"

    yield _header(entries, len(keys), collection)
    yield ids.astype("<i8").tobytes()
    yield collection.labels(keys).astype("<i8").tobytes()
    step = BLOCK_BYTES // index.code_size + 1
    for first in range(0, len(keys), step):
        rows = collection.get(keys[first : first + step])
        yield rows.astype(rows.dtype.newbyteorder("<"), copy=False).tobytes()


def _header(entries: dict[str, str], count: int, collection: Collection) -> bytes:
    row_type = "U8" if collection.dtype == np.uint8 else "F32"
    header: dict[str, Any] = {"__metadata__": entries}
    start = 0
    for name, dtype, shape, size in [
        ("ids", "I64", [count], 8),
        ("labels", "I64", [count], 8),
        ("rows", row_type, [count, collection.dimensions], collection.dtype.itemsize),
        ("checksum", "U8", [4], 1),
    ]:
        end = start + size * math.prod(shape)
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}
        start = end
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(8 + len(text)) % ALIGNMENT)
    return len(text).to_bytes(8, "little") + text


def metadata(file: BinaryIO) -> Any:
    """It is `None` for a damaged file, which the collection's own reader then describes."""
    length = int.from_bytes(file.read(8), "little")
    try:
        return json.loads(file.read(length if length <= MOST_HEADER_BYTES else 0))["__metadata__"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None


def index_of(collection: Collection, entries: dict[str, str], device: DeviceChoice) -> AnyIndex:
    """Where no class is named, ids that are not the rows' positions call for a map."""
    name = str(entries.get(CLASS_KEY))
    if name not in MAPS and collection._native.next_id() == len(collection):
        return flat_of(Rows(collection, device))
    rows = Rows(collection, device, "labels" if entries.get(IDS_KEY) == "labels" else "keys")
    return MAPS.get(name, MAPS["IndexIDMap"])._of(rows)
