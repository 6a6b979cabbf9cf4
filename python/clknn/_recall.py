"""Scores another search's answer against the exact one."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clknn._arrays import as_count, as_queries, as_readable, as_rows
from clknn._columns import column_names
from clknn._containers import as_array
from clknn._devices import DeviceChoice
from clknn._index import knn
from clknn._metrics import metric_named
from clknn._results import Neighbours

# The values that are copied from the points at once.
CHUNK_VALUES = 1 << 24


def recall(
    points: ArrayLike,
    queries: ArrayLike,
    found: ArrayLike | Neighbours,
    *,
    k: int | None = None,
    metric: str = "euclidean",
    device: DeviceChoice = None,
) -> float:
    """The share of the true neighbours that are in `found`, which has indices for each query.

    A point counts if it is no farther than the true k-th neighbour, so any choice among tied points
    is right. An index that is repeated counts once, and -1 counts as a miss. With `k`, only the
    first `k` of each row are scored.

    >>> recall([[0], [1], [-1], [5]], [[0], [4]], [[0, 2], [3, 0]])
    0.75
    """
    metric = metric_named(metric)
    among = as_rows(points, None, "the points", metric)
    asked = as_queries(queries, None, metric, among.shape[-1], column_names(points))
    if among.batch is not None or asked.batch is not None:
        raise ValueError("recall needs 2-D points and queries, not batches")
    indices = as_indices(found, len(among.matrix), len(asked.matrix), k)
    k = min(indices.shape[1], len(among.matrix))
    last = knn(among.matrix, asked.matrix, k, metric=metric, device=device).distances[:, -1:]

    hits, chunk_rows = 0, max(1, CHUNK_VALUES // (indices.shape[1] * among.matrix.shape[1]))
    for first in range(0, len(indices), chunk_rows):
        rows = slice(first, first + chunk_rows)
        own = without_repeats(indices[rows])
        # Searching each query's own points gives distances with the same bits as the true ones.
        ranks, distances = knn(
            among.matrix[own], asked.matrix[rows, None], own.shape[1], metric=metric, device=device
        )
        is_point = np.take_along_axis(own, ranks[:, 0], 1) >= 0
        hits += int(np.count_nonzero(is_point & (distances[:, 0] <= last[rows])))
    return hits / (len(indices) * k)


def as_indices(
    found: ArrayLike | Neighbours, points: int, queries: int, k: int | None
) -> NDArray[np.int64]:
    what = "the found indices"
    values = found.indices if isinstance(found, Neighbours) else found
    array = as_readable(as_array(values, what), what)
    if array.dtype.kind not in "iu":
        raise TypeError(f"{what} have the type {array.dtype}; they must be integers")
    if array.ndim == 1:
        array = array[None] if queries == 1 else array[:, None]
    if array.ndim != 2 or len(array) != queries or array.size == 0:
        raise ValueError(
            f"{what} have the shape {array.shape}; it must be ({queries}, k), and not empty"
        )
    if k is not None and not 1 <= as_count(k, "k") <= array.shape[1]:
        raise ValueError(f"k is {k}; it must be from 1 to the width of {what}, {array.shape[1]}")
    array = array[:, :k]
    for extreme in int(array.min()), int(array.max()):
        if not -1 <= extreme < points:
            raise ValueError(f"{what} hold {extreme}, but there are {points} points")
    return array.astype(np.int64)


def without_repeats(indices: NDArray[np.int64]) -> NDArray[Any]:
    """Sorts each row, and puts -1 in the place of each repeat."""
    ordered = np.sort(indices, axis=1)
    ordered[:, 1:][ordered[:, 1:] == ordered[:, :-1]] = -1
    return ordered
