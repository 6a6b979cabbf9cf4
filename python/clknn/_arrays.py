"""Brings the caller's arrays into the forms that the engine reads, with no change of value."""

import operator
from dataclasses import dataclass
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clknn._columns import Names, column_names, paired
from clknn._containers import as_array
from clknn._exact import (
    LARGEST_EXACT_INTEGER,
    as_python,
    holds_numbers,
    in_float64,
    in_standard_mode,
    rounded_down,
)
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


def as_readable(values: ArrayLike, what: str) -> NDArray[Any]:
    """Copies an array only if it is unaligned or has the other byte order."""
    array = as_array(values, what)
    if array.dtype == np.bool_:
        # A NumPy bool may be any byte, and a Rust bool may not.
        return np.asarray(array.view(np.uint8) != 0)
    return np.require(array, array.dtype.newbyteorder("="), "A")


@in_standard_mode
def as_numbers(values: ArrayLike, what: str) -> NDArray[Any]:
    """Numbers that share no NumPy type become float64. Anything else keeps its type."""
    array = as_readable(values, what)
    return in_float64(array, what) if array.dtype == object and holds_numbers(array) else array


def as_coordinates(values: ArrayLike, what: str) -> NDArray[Any]:
    # The checks below take longer than a search for one query does.
    if type(values) is np.ndarray and values.dtype in COORDINATE_TYPES and values.flags.aligned:
        return values
    array = as_numbers(values, what)
    if array.dtype in COORDINATE_TYPES:
        return array
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    if array.dtype.kind not in "iu":
        raise TypeError(
            f"{what} have the type {array.dtype}; they must be a dense array of integers, "
            "float16, float32 or float64"
        )
    return array.astype(np.float32) if array.itemsize == 2 else in_float64(array, what)


def as_bits(values: ArrayLike, what: str) -> NDArray[Any]:
    """Bits in bytes, or in hashes, which are of uint64."""
    if type(values) is np.ndarray and values.dtype == np.uint8:
        return values
    array = as_readable(values, what)
    # Python's integers have no width of their own.
    is_integers = isinstance(values, int | list | tuple) and array.dtype == np.int64
    if (is_integers and array.min(initial=0) >= 0) or array.shape == (0,):
        return array.astype(np.uint64)
    if array.dtype == np.bool_:
        return array.view(np.uint8)
    if array.dtype not in (np.uint8, np.uint64):
        raise (ValueError if holds_numbers(array) else TypeError)(
            f"{what} have the type {array.dtype}; hamming and jaccard need bits packed in uint8 "
            "or uint64"
        )
    return array


def for_metric(values: ArrayLike, what: str, metric: str) -> NDArray[Any]:
    return as_bits(values, what) if metric in ON_BITS else as_coordinates(values, what)


def as_rows(
    values: ArrayLike, offsets: ArrayLike | None, what: str, metric: str = "euclidean"
) -> Rows:
    array = for_metric(values, what, metric)
    if array.ndim == 1 and array.dtype == np.uint64:
        array = array[:, None]
    if array.ndim not in (2, 3):
        raise ValueError(f"{what} have the shape {array.shape}; it must be (n, d) or (batch, n, d)")
    array = paired(array, column_names(values, array.ndim), (), what, metric)
    return in_clouds(array, offsets, what)


def as_queries(
    values: ArrayLike, offsets: ArrayLike | None, metric: str, width: int, columns: Names
) -> Rows:
    """Queries for points with this many columns, and with these names if they were a frame."""
    what = "the queries"
    array = for_metric(values, what, metric)
    if width == 1 and array.ndim < 2 and array.dtype == np.uint64:
        array = array[..., None]
    if array.ndim not in (1, 2, 3):
        raise ValueError(
            f"{what} have the shape {array.shape}; it must be (d,), (m, d) or (batch, m, d)"
        )
    if array is not values:
        array = paired(array, column_names(values, array.ndim), columns, what, metric)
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


@in_standard_mode
def as_radii(values: Any, what: str = "the radii") -> NDArray[np.float64]:
    """For each, the largest float64 that is no more, so that it admits the same distances."""
    radii = as_array(as_python(values), what)
    if not holds_numbers(radii) or (radii.ndim and radii.dtype == np.bool_):
        raise TypeError(f"{what} must be a number or numbers, not of the type {radii.dtype}")
    if radii.dtype.kind == "f" and radii.itemsize <= 8:
        return np.require(radii, np.float64, "A")
    return np.reshape([rounded_down(as_python(each)) for each in radii.flat], radii.shape)


def as_radius(value: Any) -> float:
    if isinstance(value, float):
        return value
    if isinstance(value, int) and abs(value) <= LARGEST_EXACT_INTEGER:
        return float(value)
    radii = as_radii(value, "a distance")
    if radii.size != 1:
        raise TypeError(f"the distance has the shape {radii.shape}; here it must be one number")
    return float(radii.item())
