"""Numbers the caller's labels, so that equal labels, and only those, get equal numbers."""

import math
from collections.abc import Iterable
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clknn._arrays import as_unmasked, one_for_each
from clknn._exact import as_objects, as_python, has_one_type, may_be_rounded

LARGEST_LABEL = 2**32 - 1
NUMBERS, TEXT = frozenset("biufc"), frozenset("SU")
# A dict finds a NaN only by its identity, so all are replaced by this one.
MISSING = math.nan


def as_labels(
    pair: tuple[ArrayLike, ArrayLike], shapes: tuple[tuple[int, ...], tuple[int, ...]]
) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    if not isinstance(pair, tuple | list) or len(pair) != 2 or np.ndim(pair[0]) == 0:
        raise TypeError("labels are a pair: an array for the points and an array for the queries")
    of_points = as_label_array(pair[0], shapes[0], "the points' labels")
    of_queries = as_label_array(pair[1], shapes[1], "the queries' labels")
    if of_points.dtype.kind == of_queries.dtype.kind in TEXT and len(of_queries):
        return number_texts(of_points, of_queries)
    if are_numbered(of_points) and are_numbered(of_queries):
        return as_uint32(of_points), as_uint32(of_queries)
    labels = in_one_type(of_points, of_queries)
    numbers = number_objects(of_points, of_queries) if labels is None else number_array(labels)
    return numbers[: len(of_points)], numbers[len(of_points) :]


def as_label_array(values: ArrayLike, shape: tuple[int, ...], what: str) -> NDArray[Any]:
    """Keeps the labels as objects where the type that NumPy picks might change one."""
    array = as_unmasked(values, what)
    if not has_one_type(values):
        if array.dtype.kind in TEXT:
            # These types turn numbers into text, and drop trailing NULs.
            array = as_objects(values)
        elif (suspects := may_be_rounded(array)).any():
            array = np.where(suspects, as_objects(values), array)
    return one_for_each(array, shape, what)


def in_one_type(of_points: NDArray[Any], of_queries: NDArray[Any]) -> NDArray[Any] | None:
    """Joins the labels, if NumPy has a type that holds them all and that it can sort."""
    sides = of_points, of_queries
    kinds = {side.dtype.kind for side in sides}
    if "O" in kinds:
        return None
    if of_points.dtype == of_queries.dtype or kinds <= TEXT:
        return np.concatenate(sides)
    if kinds <= NUMBERS:
        labels = np.concatenate(sides)
        return None if may_be_rounded(labels).any() else labels
    if kinds in ({"M"}, {"m"}, {"m", "i"}):
        unit = np.result_type(*sides)
        for side in sides:
            if not np.array_equal(side.astype(unit).astype(side.dtype), side, equal_nan=True):
                raise ValueError(f"labels of {side.dtype} do not fit {unit}; give all one unit")
        return np.concatenate(sides)
    return None


def are_numbered(labels: NDArray[Any]) -> bool:
    """Whether the labels can serve as their own numbers."""
    if np.can_cast(labels.dtype, np.uint32):
        return True
    return bool(
        labels.dtype.kind in "iu"
        and labels.min(initial=0) >= 0
        and int(labels.max(initial=0)) <= LARGEST_LABEL
    )


def as_uint32(labels: NDArray[Any]) -> NDArray[np.uint32]:
    """Copies them only if the library cannot read them as they are."""
    return np.require(labels, np.uint32, ("C", "A"))


def number_array(labels: NDArray[Any]) -> NDArray[np.uint32]:
    if not are_numbered(labels):
        labels = np.unique(labels, return_inverse=True)[1]
    return labels.astype(np.uint32)


def number_texts(
    of_points: NDArray[Any], of_queries: NDArray[Any]
) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """Sorts only the queries' labels. The labels that no query has all get one number."""
    wanted, query_numbers = np.unique(of_queries, return_inverse=True)
    places = np.searchsorted(wanted[:-1], of_points) if len(wanted) > 1 else np.intp(0)
    point_numbers = np.where(wanted[places] == of_points, places, len(wanted))
    return point_numbers.astype(np.uint32), query_numbers.astype(np.uint32)


def number_objects(of_points: NDArray[Any], of_queries: NDArray[Any]) -> NDArray[np.uint32]:
    """Hashes the labels, since a sort parts equal objects around a NaN, or among sets."""
    sides = [list(map(as_key, side.tolist())) for side in (of_points, of_queries)]
    refuse_unrelated(*sides)
    keys = sides[0] + sides[1]
    numbers: dict[object, int] = {}
    try:
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.uint32)
    except TypeError:
        # Lists have an order and no hash.
        return number_array(np.fromiter(keys, object))


def as_key(label: object) -> object:
    """As in NumPy's own types, all NaNs are one label, and ASCII bytes equal their text."""
    if isinstance(label, str | int):
        return label
    if isinstance(label, bytes):
        return label.decode("ascii", "surrogateescape")
    label = as_python(label)
    return MISSING if isinstance(label, float) and math.isnan(label) else label


def refuse_unrelated(of_points: list[object], of_queries: list[object]) -> None:
    """Ids that are numbers on one side and text on the other would silently match nothing."""
    points, queries = families(of_points), families(of_queries)
    if points and queries and points.isdisjoint(queries):
        raise TypeError(
            f"the points' labels are {' and '.join(sorted(points))} and the queries' are "
            f"{' and '.join(sorted(queries))}, so none can be equal; give both the same type"
        )


def families(keys: Iterable[object]) -> set[str]:
    types = {type(key) for key in keys if key is not MISSING}
    return {
        "numbers" if issubclass(each, Number) else "text" if issubclass(each, str) else "objects"
        for each in types
    }
