"""Scores another search's answer against the exact one."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clknn._arrays import as_count, as_readable
from clknn._containers import as_array
from clknn._devices import DeviceChoice
from clknn._index import UsedOnce
from clknn._request import Request
from clknn._results import Neighbours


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
    index = UsedOnce(points, metric=metric, device=device)
    asked = index._queries(queries, None)
    if len(index.shape) > 2 or asked.batch is not None:
        raise ValueError("recall needs 2-D points and queries, not batches")
    indices = as_indices(found, len(index), len(asked.matrix), k)
    hits = index._native.count_hits(Request(index.shape, asked, {}), indices.view(np.uintp))
    return hits / (len(indices) * min(indices.shape[1], len(index)))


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
