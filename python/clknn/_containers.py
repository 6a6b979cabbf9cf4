"""The one way in: makes a NumPy array of whatever holds the caller's values, and changes none.

Values that share no NumPy type stay objects, and those that are missing are masked. Each kind of
argument then decides what it takes. A container is known by its attributes, so that none of their
libraries has to be imported.
"""

from array import ArrayType
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clknn._columns import Named, column_keys, column_names, paired
from clknn._exact import (
    LARGEST_EXACT_INTEGER,
    TIMES,
    as_python,
    has_large_integers,
    holds_numbers,
    in_float64,
    in_standard_mode,
)

# NumPy reads these by their type, and not entry by entry.
BUFFERS = (ArrayType, bytearray, memoryview)
# Arrow cannot drop the nulls from these types.
VIEWS = {"string_view": "large_string", "binary_view": "large_binary"}
MISSING_TYPES = frozenset(["NoneType", "NAType", "NaTType"])
# NumPy's times have no zone. Those that had one are in UTC, and their dtype has this metadata.
IN_UTC = {"zone": "UTC"}


def as_array(values: Any, what: str) -> NDArray[Any]:
    if is_plain(values):
        return values  # type: ignore[no-any-return]
    array = with_gaps(values, what)
    if np.ma.is_masked(array):
        raise ValueError(
            f"there are missing or masked values in {what}; fill them or drop their rows"
        )
    return np.asarray(array)


def is_plain(values: Any) -> bool:
    """Such an array needs none of the checks below, which take longer than a small search does."""
    return type(values) is np.ndarray and values.dtype.kind in "biuf"


@in_standard_mode
def with_gaps(values: Any, what: str, nested: bool = True) -> NDArray[Any]:
    """Unless `nested`, an entry that is a sequence is one value, and not a row."""
    if isinstance(values, Named):
        return values.array
    for method, mark in ("compute", "__dask_graph__"), ("collect", "collect"):
        if hasattr(type(values), mark):
            # Each look at a lazy frame's columns would compute it again.
            values = getattr(values, method)()
    if hasattr(type(values), "as_py"):
        values = values.as_py()
    if is_sequence(type(values)):
        return from_entries(list(values), what, nested)
    if is_mixed_frame(values):
        return from_frame(values, what)
    if hasattr(type(values), "is_null") or hasattr(getattr(values, "dtype", None), "na_value"):
        return from_column(values, what, nested)
    if str(getattr(values, "dtype", "")) == "torch.bfloat16":
        values = values.float()
    # NumPy's types of text drop trailing NULs.
    array = np.asanyarray(values, object if isinstance(values, str | bytes) else None)
    if array.dtype.kind in "OT" and array.ndim:
        flat = from_entries(array.ravel().tolist(), what, nested)
        return flat.reshape(array.shape + flat.shape[1:])
    # The engine lacks this type, and float32 holds each of its values.
    return array.astype(np.float32) if array.dtype.type.__name__ == "bfloat16" else array


def is_mixed_frame(values: Any) -> bool:
    """pandas hands over a frame of one NumPy type by itself, and often with no copy."""
    if isinstance(values, np.ndarray) or not len(column_keys(values)):
        return False
    types = set(getattr(values, "dtypes", ()))
    return len(types) != 1 or not all(isinstance(t, np.dtype) and t.kind != "O" for t in types)


def from_frame(frame: Any, what: str) -> NDArray[Any]:
    # In pandas, two columns may have one name.
    items = (
        frame.items() if hasattr(frame, "items") else [(k, frame[k]) for k in column_keys(frame)]
    )
    columns = []
    for name, values in items:
        place = f"the column {name!r} of {what}"
        column = as_array(values, place)
        if not holds_numbers(column):
            raise TypeError(f"{place} has the type {column.dtype}; it must hold numbers")
        if column.ndim > 1:
            if len(column_keys(frame)) > 1:
                raise TypeError(f"{place} holds whole rows; pass it without the other columns")
            return column
        columns.append((column, place))
    if np.result_type(*{column.dtype for column, _ in columns}) != np.float64:
        return stacked([column for column, _ in columns], what).T
    return np.array([in_float64(column, place) for column, place in columns]).T


def from_column(column: Any, what: str, nested: bool) -> NDArray[Any]:
    """A column of Arrow's or Polars', or one of pandas' whose type is not NumPy's.

    NumPy would get its nulls as NaNs, and the integers beside them as floats.
    """
    if hasattr(getattr(column, "dtype", None), "pyarrow_dtype"):
        column = getattr(column, "array", column).__arrow_array__()
    kind = column.dtype if hasattr(column, "dtype") else column.type
    plain = kind.value_type if hasattr(kind, "index_type") else getattr(kind, "storage_type", None)
    if (plain := VIEWS.get(str(kind), plain)) is not None:
        return from_column(column.cast(plain), what, nested)
    is_pandas = hasattr(kind, "na_value")
    if (is_missing := np.asarray(column.isna() if is_pandas else column.is_null())).any():
        drop = next(name for name in ("dropna", "drop_null", "drop_nulls") if hasattr(column, name))
        return around_gaps(from_column(getattr(column, drop)(), what, nested), is_missing)
    if hasattr(kind, "value_field") or hasattr(kind, "inner"):
        return from_lists(column, kind, what)
    if getattr(kind, "tz", None) or getattr(kind, "time_zone", None):
        times = np.asarray(column, kind.base if is_pandas else None)
        return times.view(np.dtype(times.dtype, metadata=IN_UTC))
    if str(kind).startswith(("Int128", "UInt128", "Struct", "String")):
        # Polars would hand these to NumPy with a loss, or not at all.
        return from_entries(column.to_list(), what, nested)
    return with_gaps(np.asarray(column), what, nested)


def from_lists(column: Any, kind: Any, what: str) -> NDArray[Any]:
    if not len(column):
        return np.empty((0, getattr(kind, "list_size", getattr(kind, "size", 0))), np.uint8)
    if hasattr(kind, "inner"):
        lengths = (column.arr if hasattr(kind, "size") else column.list).len().to_list()
        return in_rows(with_gaps(column.explode(), what), lengths, what)
    chunks = [chunk for chunk in getattr(column, "chunks", [column]) if len(chunk)]
    lengths = np.concatenate([chunk.value_lengths() for chunk in chunks]).tolist()
    parts = [with_gaps(chunk.flatten(), what) for chunk in chunks]
    return in_rows(parts[0] if len(parts) == 1 else np.ma.concatenate(parts), lengths, what)


def from_entries(entries: list[Any], what: str, nested: bool) -> NDArray[Any]:
    types = set(map(type, entries))
    if len(types) == 1:
        (only,) = types
        if only not in TIMES and issubclass(only, np.number | np.bool_):
            return np.array(entries)
        if nested and is_sequence(only):
            flat = from_entries(list(chain.from_iterable(entries)), what, nested)
            return in_rows(flat, list(map(len, entries)), what)
    if any(hasattr(each, "ndim") or hasattr(each, "as_py") for each in types):
        entries = list(map(as_python, entries))
        types = set(map(type, entries))
    if gaps := {each for each in types if each.__name__ in MISSING_TYPES}:
        present = from_entries([each for each in entries if type(each) not in gaps], what, nested)
        return around_gaps(present, np.array([type(each) in gaps for each in entries]))
    if nested and any(map(holds_row, types)):
        return from_rows(entries, what)
    return from_scalars(entries, types)


def is_sequence(kind: type) -> bool:
    return issubclass(kind, Sequence) and not issubclass(kind, (str, bytes, *BUFFERS))


def holds_row(kind: type) -> bool:
    is_array = hasattr(kind, "__array__") and not issubclass(kind, np.generic)
    return is_array or issubclass(kind, BUFFERS) or is_sequence(kind)


def from_scalars(entries: list[Any], types: set[type]) -> NDArray[Any]:
    if types in ({bool}, {float}, set()):
        return np.array(entries)
    if types in ({int}, {int, float}):
        integers = entries if types == {int} else [each for each in entries if type(each) is int]
        least, most = min(integers), max(integers)
        if types == {int} and -(2**63) <= least and most < 2**63:
            return np.array(entries, np.int64)
        if types == {int} and least >= 0 and most < 2**64:
            return np.array(entries, np.uint64)
        if max(-least, most) <= LARGEST_EXACT_INTEGER:
            return np.array(entries, np.float64)
    return np.fromiter(entries, object, len(entries))


def from_rows(entries: list[Any], what: str) -> NDArray[Any]:
    rows = [row if is_plain(row) else with_gaps(row, what) for row in entries]
    refuse_ragged([row.size for row in rows], what)
    if wanted := column_names(entries[0], rows[0].ndim):
        rows = [
            paired(row, column_names(entry, row.ndim), wanted, what)
            for row, entry in zip(rows, entries, strict=True)
        ]
    return stacked(rows, what)


def stacked(parts: list[NDArray[Any]], what: str) -> NDArray[Any]:
    types = {part.dtype for part in parts}
    is_exact = len(types) == 1 or (
        all(each.kind in "biuf" for each in types)
        and not (np.result_type(*types).kind == "f" and any(map(has_large_integers, parts)))
    )
    if is_exact and not any(map(np.ma.isMaskedArray, parts)):
        return np.array(parts)
    flat = from_entries([entry for part in parts for entry in part.flat], what, False)
    return flat.reshape(len(parts), *parts[0].shape)


def in_rows(flat: NDArray[Any], lengths: list[int], what: str) -> NDArray[Any]:
    refuse_ragged(lengths, what)
    return flat.reshape(len(lengths), lengths[0], *flat.shape[1:])


def refuse_ragged(lengths: list[int], what: str) -> None:
    if lengths.count(lengths[0]) != len(lengths):
        row, length = next(each for each in enumerate(lengths) if each[1] != lengths[0])
        raise ValueError(f"in {what}, row {row} has {length} values and row 0 has {lengths[0]}")


def around_gaps(present: NDArray[Any], is_missing: NDArray[np.bool_]) -> NDArray[Any]:
    array: NDArray[Any] = np.ma.masked_all((len(is_missing), *present.shape[1:]), present.dtype)
    array[~is_missing] = present
    return array
