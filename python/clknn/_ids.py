"""Brings the ids, labels and rows of a collection into their types, with no change of value."""

from collections.abc import Collection
from collections.abc import Set as AbstractSet
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clknn._arrays import one_for_each
from clknn._containers import as_array
from clknn._exact import in_standard_mode

Integers = ArrayLike | Collection[int]
INT64 = np.iinfo(np.int64)


def as_int64(values: Integers, what: str) -> NDArray[np.int64]:
    """Takes one integer, or an array, a sequence or a set of them, and keeps their shape."""
    array = as_array(list(values) if isinstance(values, AbstractSet) else values, what)
    if array.dtype.kind != "i" and array.size:
        types = set(map(type, array.flat)) if array.dtype == object else {array.dtype.type}
        for other in types:
            if other is bool or not (array.dtype.kind == "u" or issubclass(other, int)):
                raise TypeError(f"{what} must be integers, not of the type {other.__name__}")
        for extreme in (int(array.min()), int(array.max())):
            if not INT64.min <= extreme <= INT64.max:
                raise ValueError(f"among {what} is {extreme}, which int64 cannot hold")
    return array.astype(np.int64)


def as_ids(values: Integers) -> NDArray[np.uintp]:
    """Ids to look for. A negative one, such as the filler of a short row, matches no row."""
    return np.atleast_1d(as_int64(values, "the ids")).view(np.uintp)


def as_new_ids(values: Integers) -> NDArray[np.uintp]:
    ids = np.atleast_1d(as_int64(values, "the ids"))
    if ids.ndim > 1:
        raise ValueError(f"the ids have the shape {ids.shape}; they must be 1-D")
    if ids.size and ids.min() < 0:
        raise ValueError(f"the id {ids.min()} is negative; ids count from 0")
    return ids.view(np.uintp)


def labels_for(shape: tuple[int, ...], labels: Integers | None) -> NDArray[np.int64] | None:
    """A label for each row of an array of this shape. One label serves them all."""
    if labels is None:
        return None
    integers = as_int64(labels, "the labels")
    if integers.ndim == 0:
        integers = np.full(shape[:-1], integers)
    return one_for_each(integers, shape, "the labels")


@in_standard_mode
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
            f"collection's {dtype} cannot hold; give round=True to store the nearest values, "
            "or choose another dtype"
        )
    return converted
