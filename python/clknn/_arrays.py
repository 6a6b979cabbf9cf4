"""Brings the caller's arrays into the forms that the engine reads, with no change of value."""

import operator
from dataclasses import dataclass
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clknn._columns import Names, column_names, in_order_of, names_in_row
from clknn._containers import as_array
from clknn._exact import LARGEST_EXACT_INTEGER, as_objects, refuse_rounding
from clknn._metrics import ON_BITS

COORDINATE_TYPES = frozenset(map(np.dtype, ["f2", "f4", "f8", "u1", "i1"]))


@dataclass(frozen=True)
class Rows:
    """Points or queries, and how they divide into clouds. `shape` is the caller's."""

    matrix: NDArray[Any]
    batch: int | None
    offsets: NDArray[np.uintp] | None
    shape: tuple[int, ...]


def as_count(value: SupportsIndex, what: str) -> int:
    count = operator.index(value)
    if not 0 <= count < 2**63:
        raise ValueError(f"{what} is {count}; it must be positive and less than 2**63")
    return count


def as_unmasked(values: ArrayLike, what: str) -> NDArray[Any]:
    if np.ma.is_masked(values):
        raise ValueError(f"there are masked values in {what}; fill them or drop their rows")
    return np.asarray(values)


def as_readable(values: ArrayLike, what: str) -> NDArray[Any]:
    """Copies only what is unaligned or has the other byte order."""
    array = as_unmasked(values, what)
    refuse_rounding(values, array, what)
    if array.dtype == np.bool_:
        # A NumPy bool may be any byte, and a Rust bool may not.
        return np.asarray(array.view(np.uint8) != 0)
    return np.require(array, array.dtype.newbyteorder("="), "A")


def as_coordinates(values: ArrayLike, what: str) -> NDArray[Any]:
    # The checks below take longer than a search for one query does.
    if type(values) is np.ndarray and values.dtype in COORDINATE_TYPES and values.flags.aligned:
        return values
    array = as_readable(as_array(values, what), what)
    if array.dtype in COORDINATE_TYPES:
        return array
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    if array.dtype.kind not in "iu":
        raise TypeError(
            f"{what} have the type {array.dtype}; they must be a dense array of integers, "
            "float16, float32 or float64"
        )
    if max(-int(array.min(initial=0)), int(array.max(initial=0))) > LARGEST_EXACT_INTEGER:
        raise ValueError(f"{what} have integers past 2**53, which float64 would round")
    return array.astype(np.float32 if array.itemsize == 2 else np.float64)


def as_bits(values: ArrayLike, what: str) -> NDArray[Any]:
    """Bits in bytes, or in hashes, which are of uint64."""
    if type(values) is np.ndarray and values.dtype == np.uint8:
        return values
    if isinstance(values, int | list | tuple) and np.asarray(values).dtype.char in "lqd":
        # NumPy picks a type for Python's integers by their size, and for hashes it may be float64.
        integers = as_objects(values)
        if all(isinstance(each, int | np.integer) and each >= 0 for each in integers.flat):
            return integers.astype(np.uint64)
    array = as_readable(as_array(values, what), what)
    if array.dtype == np.bool_:
        return array.view(np.uint8)
    if array.dtype not in (np.uint8, np.uint64):
        # What holds no real numbers is a TypeError under every metric.
        raise (ValueError if array.dtype.kind in "iuf" else TypeError)(
            f"{what} have the type {array.dtype}; hamming and jaccard need bits packed in uint8 "
            "or uint64"
        )
    return array


def as_rows(
    values: ArrayLike, offsets: ArrayLike | None, what: str, metric: str = "euclidean"
) -> Rows:
    array = as_bits(values, what) if metric in ON_BITS else as_coordinates(values, what)
    if array.ndim == 1 and array.dtype == np.uint64:
        array = array[:, None]
    if array.ndim not in (2, 3):
        raise ValueError(f"{what} have the shape {array.shape}; it must be (n, d) or (batch, n, d)")
    return in_clouds(array, offsets, what)


def as_queries(
    values: ArrayLike, offsets: ArrayLike | None, metric: str, width: int, columns: Names
) -> Rows:
    """Queries for points with this many columns, and with these names if they were a frame."""
    what = "the queries"
    array = as_bits(values, what) if metric in ON_BITS else as_coordinates(values, what)
    if width == 1 and array.ndim < 2 and array.dtype == np.uint64:
        array = array[..., None]
    if array.ndim not in (1, 2, 3):
        raise ValueError(
            f"{what} have the shape {array.shape}; it must be (d,), (m, d) or (batch, m, d)"
        )
    if columns:
        present = names_in_row(values) if array.ndim == 1 else column_names(values)
        array = in_order_of(columns, array, present)
    return in_clouds(array, offsets, what)


def in_clouds(array: NDArray[Any], offsets: ArrayLike | None, what: str) -> Rows:
    shape = array.shape
    if array.dtype == np.uint64:
        array = np.ascontiguousarray(array, "<u8").view(np.uint8)
    if array.ndim < 3:
        starts = None if offsets is None else as_offsets(offsets, what)
        return Rows(array if array.ndim == 2 else array[None], None, starts, shape)
    if offsets is not None:
        raise ValueError(f"{what} are a 3-D batch, which takes no offsets")
    batch, rows, columns = array.shape
    return Rows(array.reshape(batch * rows, columns), batch, None, shape)


def refuse_copy(rows: Rows, values: ArrayLike) -> None:
    """Checks that `rows`, which was made from `values`, lies in their memory."""
    if rows.matrix.size and not np.may_share_memory(rows.matrix, np.asarray(values)):
        raise ValueError(
            "with copy=False the points must be an aligned array of float16, float32, float64, "
            "uint8 or int8 in this machine's byte order, and a batch's clouds must lie in order"
        )


def as_offsets(values: ArrayLike, what: str) -> NDArray[np.uintp]:
    array = as_readable(values, f"the offsets of {what}")
    if array.ndim != 1 or array.dtype.kind not in "iu" or array.min(initial=0) < 0:
        raise ValueError(f"the offsets of {what} must be a 1-D array of integers from 0")
    return array.astype(np.uintp)


def one_for_each(array: NDArray[Any], shape: tuple[int, ...], what: str) -> NDArray[Any]:
    """A flat array with an entry for each row of an array of this shape."""
    if array.ndim != 1 and array.shape != shape[:-1]:
        raise ValueError(f"the shape of {what} is {array.shape}; it must be {shape[:-1]}")
    return array.reshape(-1)


def as_mask(values: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    mask = one_for_each(as_readable(values, "the filter"), shape, "the filter")
    if mask.dtype != np.bool_:
        raise TypeError(f"the filter has the type {mask.dtype}; it must have a bool for each point")
    return mask
