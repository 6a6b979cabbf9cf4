"""Brings the ids, labels and rows of a collection into their types, with no change of value."""

import operator
from collections.abc import Collection
from collections.abc import Set as AbstractSet
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clknn._arrays import as_coordinates, as_unmasked

Integers = ArrayLike | Collection[int]
INT64 = np.iinfo(np.int64)


def as_int64(values: Integers, what: str) -> NDArray[np.int64]:
    """Takes one integer, or a 1-D array, a sequence or a set of them."""
    given: Any = list(values) if isinstance(values, AbstractSet) else values
    array = np.atleast_1d(as_unmasked(given, what))
    if array.ndim != 1:
        raise ValueError(f"{what} have the shape {array.shape}; they must be 1-D")
    if array.dtype.kind in "fO" and array.size:
        # NumPy makes floats or objects of integers that share no one type.
        try:
            array = np.array(
                [operator.index(each) for each in np.array(given, object).flat], object
            )
        except TypeError:
            raise TypeError(f"{what} must be integers") from None
    elif array.dtype.kind not in "iu" and array.size:
        raise TypeError(f"{what} have the type {array.dtype}; they must be integers")
    if array.dtype.kind != "i" and array.size:
        for extreme in (int(array.min()), int(array.max())):
            if not INT64.min <= extreme <= INT64.max:
                raise ValueError(f"among {what} is {extreme}, which int64 cannot hold")
    return array.astype(np.int64)


def as_ids(values: Integers) -> NDArray[np.uintp]:
    """Ids to look for. A negative one, such as the filler of a short row, matches no row."""
    return as_int64(values, "the ids").view(np.uintp)


def as_new_ids(values: Integers) -> NDArray[np.uintp]:
    ids = as_int64(values, "the ids")
    if ids.size and ids.min() < 0:
        raise ValueError(f"the id {ids.min()} is negative; ids count from 0")
    return ids.view(np.uintp)


def as_matrix(values: ArrayLike, columns: int, what: str) -> NDArray[Any]:
    array = as_coordinates(values, what)
    if array.shape == (0,):
        return array.reshape(0, columns)
    if array.ndim != 2:
        raise ValueError(f"{what} have the shape {array.shape}; it must be (n, {columns})")
    return array


def in_type(points: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    if points.dtype == dtype:
        return points
    with np.errstate(all="ignore"):
        converted = points.astype(dtype)
    # The collection refuses a NaN itself, in the usual words.
    is_changed = (converted != points) & ~np.isnan(converted)
    if is_changed.any():
        row, column = np.unravel_index(is_changed.argmax(), is_changed.shape)
        raise ValueError(
            f"row {row}, column {column} of the points is {points[row, column]}, which the "
            f"collection's {dtype} cannot hold; round them with astype, or choose another dtype"
        )
    return converted
