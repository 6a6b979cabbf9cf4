"""Brings ids, labels, candidates and a collection's rows into their types, with no change of value."""

import contextlib
import math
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
ROWS = (list, tuple, AbstractSet)


def as_int64(values: Integers, what: str) -> NDArray[np.int64]:
    """Takes one integer, or an array, a sequence or a set of them, and keeps their shape."""
    # The checks below take as long as a small search.
    if isinstance(values, ROWS) and set(map(type, values)) == {int}:
        with contextlib.suppress(OverflowError):
            return np.fromiter(values, np.int64, len(values))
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


def as_label(value: int) -> int:
    label = as_int64(value, "the labels")
    if label.ndim:
        raise TypeError(f"the label has the shape {label.shape}; it must be one integer")
    return int(label)


def labels_for(shape: tuple[int, ...], labels: Integers | None) -> NDArray[np.int64] | None:
    """A label for each row of an array of this shape. One label serves them all."""
    if labels is None:
        return None
    integers = as_int64(labels, "the labels")
    if integers.ndim == 0:
        integers = np.full(shape[:-1], integers)
    return one_for_each(integers, shape, "the labels")


def query_labels(
    shape: tuple[int, ...], labels: Integers | None
) -> tuple[NDArray[np.int64] | None, NDArray[np.int64] | None]:
    """For queries of this shape, either a label for each, or a row of labels for each or for all."""
    if labels is None:
        return None, None
    # The checks below take a good part of a small search's time.
    if type(labels) is int and -(2**63) <= labels < 2**63:
        return None, np.array([[labels]], np.int64)
    integers = as_int64(_in_equal_rows(labels) if len(shape) == 2 else labels, "the labels")
    if isinstance(labels, AbstractSet) or integers.ndim == 0 or integers.ndim == len(shape) == 1:
        return None, integers.reshape(1, -1)
    if integers.ndim != len(shape):
        return labels_for(shape, integers), None
    return None, _row_for_each(integers, shape, "the labels")


def _in_equal_rows(labels: Integers) -> Any:
    """Lists or sets of labels, each made as long as the longest by repeating one."""
    if not isinstance(labels, list | tuple) or not all(isinstance(own, ROWS) for own in labels):
        return labels
    rows: list[Any] = [list(own) for own in labels]  # type: ignore[arg-type, unused-ignore]
    width = max(map(len, rows), default=0)
    if width and [] in rows:
        raise ValueError(f"query {rows.index([])} has no labels; give it one that no row has")
    return [own + own[:1] * (width - len(own)) for own in rows]


def as_candidates(values: Integers | None, shape: tuple[int, ...]) -> NDArray[np.uintp] | None:
    """A row for each query of an array of this shape."""
    if values is None:
        return None
    # No copy is made of what an approximate index has given.
    is_ready = type(values) is np.ndarray and values.dtype == np.int64 and values.flags.aligned
    table = np.asarray(values) if is_ready else as_int64(values, "the candidates")
    if table.ndim != 2:
        table = _row_for_each(table, shape, "the candidates")
    return table.view(np.uintp)


def _row_for_each(table: NDArray[np.int64], shape: tuple[int, ...], what: str) -> NDArray[np.int64]:
    if table.ndim == 0 or table.shape[:-1] != shape[:-1]:
        raise ValueError(
            f"{what} have the shape {table.shape}; they need a row for each of the queries, "
            f"whose shape is {shape}"
        )
    return table.reshape(math.prod(shape[:-1]), table.shape[-1])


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
