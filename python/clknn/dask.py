"""Exact nearest neighbours among the points of a Dask array, which may outgrow one machine."""

import functools
import math
from typing import Any, NamedTuple

import dask.array as da
import dask.base
import numpy as np
from numpy.typing import ArrayLike, NDArray

from clknn._arrays import as_count, for_metric
from clknn._columns import Names, column_names, paired
from clknn._help import plain_signatures
from clknn._index import UsedOnce
from clknn._metrics import metric_named

__all__ = ["Neighbours", "knn"]

_ENTRY = np.dtype([("index", np.int64), ("distance", np.float64)])


class Neighbours(NamedTuple):
    """Lazy arrays with a row for each query, best first, ties by lower index."""

    indices: da.Array
    distances: da.Array

    def compute(self, **options: Any) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Returns `indices, distances` from one search. The options are `dask.compute`'s."""
        indices, distances = dask.base.compute(self.indices, self.distances, **options)
        return indices, distances


@plain_signatures
def knn(
    points: da.Array | ArrayLike,
    queries: da.Array | ArrayLike,
    k: int,
    *,
    metric: str = "euclidean",
    device: str | None = None,
    memory_limit: int | None = None,
) -> Neighbours:
    """Finds the `k` nearest points for each query, with the same bits as `clknn.knn`.

    One task searches each block of points for each block of queries, and others merge the results.
    Each worker resolves `device` for itself. The default is its own `CLKNN_DEVICE`, or else its
    best device. `clknn.Index` describes `metric` and `memory_limit`.
    """
    metric = metric_named(metric)
    queries = _in_row_blocks(queries, "the queries", metric, column_names(points))
    points = _in_row_blocks(points, "the points", metric, ())
    (rows, columns), k = points.shape, as_count(k, "k")
    if queries.shape[1] != columns:
        raise ValueError(
            f"the queries have {queries.shape[1]} dimensions and the points have {columns}"
        )
    if not 1 <= k <= rows:
        raise ValueError(f"k is {k}; it must be from 1 to the number of points, {rows}")

    # Row q, column p: the best that block p of the points has for block q of the queries.
    candidates = da.blockwise(
        _search_block,
        "qp",
        *(points, "pd", _first_rows(points), "p"),
        *(queries, "qd", _first_rows(queries), "q"),
        k=k,
        settings={"metric": metric, "device": device, "memory_limit": memory_limit},
        adjust_chunks={
            "p": tuple(min(k, size) for size in points.chunks[0]),
            "q": queries.chunks[0],
        },
        align_arrays=False,
        concatenate=True,
        meta=np.empty((0, 0), _ENTRY),
        token="clknn-search",
    )
    best = da.reduction(
        candidates,
        chunk=_unchanged,
        aggregate=functools.partial(_merge, k=k),
        axis=1,
        keepdims=True,
        output_size=k,
        dtype=_ENTRY,
        meta=np.empty((0, 0), _ENTRY),
        name="clknn-merge",
    )
    return Neighbours(_field(best, "index"), _field(best, "distance"))


def _in_row_blocks(values: Any, what: str, metric: str, columns: Names) -> da.Array:
    """Blocks of whole rows, none of them empty unless the array is."""
    names, dtype = column_names(values), getattr(values, "dtype", None)
    # An array of one type, such as HDF5's, is read by the block. Dask would round anything else.
    if not (
        isinstance(dtype, np.dtype) and dtype != object or dask.base.is_dask_collection(values)
    ):
        values = for_metric(values, what, metric)
    array: da.Array = da.asanyarray(values)
    if array.ndim != 2:
        raise ValueError(f"{what} have the shape {array.shape}; it must be (n, d)")
    if any(math.isnan(size) for size in array.shape):
        raise ValueError(f"{what} have blocks of unknown size; call compute_chunk_sizes()")
    array = paired(array, names, columns, what, metric)
    sizes = tuple(size for size in array.chunks[0] if size) or (0,)
    blocks: da.Array = array.rechunk((sizes, -1))
    return blocks


def _first_rows(array: da.Array) -> da.Array:
    starts: da.Array = da.from_array(np.cumsum((0, *array.chunks[0][:-1])), chunks=1)
    return starts


def _search_block(
    points: NDArray[Any],
    first_point: NDArray[np.int64],
    queries: NDArray[Any],
    first_query: NDArray[np.int64],
    k: int,
    settings: dict[str, Any],
) -> NDArray[np.void]:
    try:
        found = UsedOnce(points, **settings).search(queries, min(k, len(points)))
    except ValueError as error:
        place = f"rows count from point {first_point[0]} and from query {first_query[0]}"
        raise ValueError(f"{error} (in this block, {place})") from None
    entries = np.empty(found.indices.shape, _ENTRY)
    entries["index"], entries["distance"] = found.indices + first_point, found.distances
    return entries


def _unchanged(entries: NDArray[np.void], **_: object) -> NDArray[np.void]:
    return entries


def _merge(entries: NDArray[np.void], k: int, **_: object) -> NDArray[np.void]:
    """A pair's distance does not depend on its block, so this is the order of a single search."""
    order = np.lexsort((entries["index"], entries["distance"]))
    return np.take_along_axis(entries, order[:, :k], axis=1)


def _field(entries: da.Array, name: str) -> da.Array:
    values: da.Array = entries[name].map_blocks(np.ascontiguousarray, dtype=_ENTRY[name])
    return values
