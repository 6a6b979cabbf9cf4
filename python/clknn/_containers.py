"""Makes one NumPy array of rows that lie in a frame, a column of lists or a tensor.

A container is known by its attributes, so that none of their libraries has to be imported.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clknn._columns import column_names, columns_of
from clknn._exact import refuse_rounding


def as_array(values: Any, what: str) -> NDArray[Any]:
    """Changes no value. What holds no numbers comes back as NumPy sees it, to be refused."""
    if hasattr(type(values), "__dask_graph__"):
        # Each look at a lazy frame's columns would compute it again.
        values = values.compute()
    if is_mixed_frame(values):
        return join_columns(values, what)
    if hasattr(getattr(values, "dtype", None), "pyarrow_dtype"):
        values = getattr(values, "array", values).__arrow_array__()
    elif hasattr(type(values), "as_py"):
        # One row of an Arrow column has the column's type.
        values = values.as_py()
    refuse_missing(values, what)
    if hasattr(getattr(values, "type", None), "value_field"):
        return from_arrow_lists(values, what)
    if isinstance(values, list | tuple) and values and is_bfloat16_tensor(values[0]):
        return join_rows(values, what)
    array: NDArray[Any] = np.asanyarray(values.float() if is_bfloat16_tensor(values) else values)
    if array.dtype == np.object_ and array.size:
        return from_objects(array, what)
    refuse_rounding(values, array, what)
    # The engine lacks this type, and float32 holds each of its values.
    is_bfloat16 = array.dtype.type.__name__ == "bfloat16"
    return array.astype(np.float32) if is_bfloat16 else array


def is_bfloat16_tensor(values: object) -> bool:
    return hasattr(values, "float") and str(getattr(values, "dtype", "")) == "torch.bfloat16"


def refuse_missing(values: Any, what: str) -> None:
    """NumPy would get them as NaNs, and the integers beside them as floats."""
    nulls = getattr(values, "null_count", 0)
    is_nullable = hasattr(getattr(values, "dtype", None), "na_value")
    if (
        np.ma.is_masked(values)
        or (is_nullable and values.isna().any())
        or (isinstance(nulls, int) and nulls)
    ):
        raise missing(what)


def missing(what: str) -> ValueError:
    return ValueError(f"there are missing or masked values in {what}; fill them or drop their rows")


def is_mixed_frame(values: Any) -> bool:
    """pandas hands over a frame of one NumPy type by itself, and often with no copy."""
    if isinstance(values, np.ndarray) or not column_names(values):
        return False
    types = set(getattr(values, "dtypes", ()))
    return len(types) != 1 or not all(isinstance(t, np.dtype) and t.kind != "O" for t in types)


def join_columns(frame: Any, what: str) -> NDArray[Any]:
    names, columns = column_names(frame), []
    for name, values in zip(names, columns_of(frame), strict=True):
        place = f"the column {name!r} of {what}"
        column = as_array(values, place)
        if column.dtype.kind not in "biuf":
            raise TypeError(f"{place} has the type {column.dtype}; it must hold numbers")
        if column.ndim > 1:
            if len(names) > 1:
                raise TypeError(f"{place} holds whole rows; pass it without the other columns")
            return column
        columns.append(column)
    array = np.stack(columns).T
    refuse_rounding(frame, array, what)
    return array


def from_arrow_lists(column: Any, what: str) -> NDArray[Any]:
    if not len(column):
        return np.empty((0, getattr(column.type, "list_size", 0)), np.uint8)
    chunks = [chunk for chunk in getattr(column, "chunks", [column]) if len(chunk)]
    lengths = np.concatenate([chunk.value_lengths() for chunk in chunks])
    refuse_ragged(lengths.tolist(), what)
    parts = [as_array(chunk.flatten(), what) for chunk in chunks]
    flat = parts[0] if len(parts) == 1 else np.concatenate(parts)
    return flat.reshape(len(column), lengths[0], *flat.shape[1:])


def from_objects(objects: NDArray[np.object_], what: str) -> NDArray[Any]:
    if objects.ndim == 0:
        return objects
    types = set(map(type, objects.flat))
    if type(None) in types:
        raise missing(what)
    if objects.ndim == 1 and any(hasattr(each, "__len__") for each in types - {str}):
        return join_rows(objects, what)
    numbers = objects.tolist()
    array = np.array(numbers)
    refuse_rounding(numbers, array, what)
    return array


def join_rows(values: Iterable[Any], what: str) -> NDArray[Any]:
    # Reading a row in full takes far longer than copying it.
    rows = [
        row if type(row) is np.ndarray and row.dtype.kind in "biuf" else as_array(row, what)
        for row in values
    ]
    refuse_ragged([row.size for row in rows], what)
    array = np.array(rows)
    refuse_rounding(rows, array, what)
    return array


def refuse_ragged(lengths: list[int], what: str) -> None:
    for row, length in enumerate(lengths):
        if length != lengths[0]:
            raise ValueError(f"in {what}, row {row} has {length} values and row 0 has {lengths[0]}")
