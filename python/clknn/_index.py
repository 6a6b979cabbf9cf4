"""The index and its searches."""

import math
from typing import Any, Literal, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clknn import _native
from clknn._admission import as_box, skips_invalid
from clknn._arrays import Rows, as_count, as_queries, as_radii, as_rows, refuse_copy
from clknn._closable import Closable
from clknn._columns import column_names
from clknn._devices import DeviceChoice, engine_for
from clknn._elements import element_of
from clknn._help import plain_signatures
from clknn._ids import as_candidates
from clknn._metrics import metric_named
from clknn._request import Options, Request
from clknn._results import Matches, Neighbours, brief_neighbours, report_from


@plain_signatures
class Index(Closable[_native.Index]):
    """Points that are built once and searched often, by any number of threads at once.

    Args:
        points: `(n, d)`, or `(batch, n, d)` for clouds of equal size. Each cloud of queries is
            searched in its own cloud of points, and indices count from the start of that cloud.
            By default the index does not refer to the array afterwards. If points and queries are
            frames, their columns are paired by name.
        metric: `euclidean`, `sqeuclidean`, `cosine`, `dot`, `manhattan`, `chebyshev`, `hamming`,
            `jaccard` or `haversine`. `l2`, `ip`, `angular` and `cityblock` are other names for
            `euclidean`, `dot`, `cosine` and `manhattan`.
        device: A selector such as `"gpu"`, `"cpu"`, `"host"` or `"0,1"`, or one of `devices()`.
            The default is `CLKNN_DEVICE`, or else the best device.
        offsets: Divides `(n, d)` points into clouds of any size: cloud `i` is the rows
            `offsets[i]:offsets[i + 1]`. Indices are rows of the whole.
        memory_limit: The most bytes to use on the device, for all indexes with this `device` and
            this limit together. Points that do not fit stream through it.
        strategy: Forces a strategy, for tests and measurements. It never changes the answer.
        box: The lengths of a box that wraps around: one for all columns, or one for each. In a
            column of length L every value must be from 0 to L, and a difference is taken the
            shorter way round. A column of length 0 does not wrap.
        invalid: With `"skip"`, points and queries with a NaN or an infinity match nothing, and keep
            their numbers. With `"raise"` they are an error.
        copy: If false, the index keeps the array, such as a memory-mapped one, in place of a copy
            on the host. The array must then neither change nor be unmapped while the index lives.

    Every search takes these options:
        filter: A bool for each point. Only those that are true are searched.
        same_label: The points' labels and the queries' labels, as a pair of arrays. Only points
            with the query's label are searched.
        other_labels: Such a pair. Only points without the query's label are searched.
        pre_hook: A `Hook` that maps each coordinate.
        post_hook: A `Hook` that maps each distance, or drops the pair.
        progress: A function that is called now and then with the share that is done, from 0 to 1,
            perhaps on another thread. An exception from it ends the search and is raised.

    Raises:
        ValueError, TypeError: For bad input, such as a NaN or unequal dimensions.
        MemoryError: If the device, the host or the limit has too little room.
        RuntimeError: If there is no such device, it cannot do what is asked, or its driver fails.
    """

    _is_kept = True

    def __init__(
        self,
        points: ArrayLike,
        *,
        metric: str = "euclidean",
        device: DeviceChoice = None,
        offsets: ArrayLike | None = None,
        memory_limit: int | None = None,
        strategy: str = "auto",
        box: ArrayLike | None = None,
        invalid: Literal["raise", "skip"] = "raise",
        copy: bool = True,
    ) -> None:
        metric = metric_named(metric)
        rows = as_rows(points, offsets, "the points", metric)
        if not copy:
            refuse_copy(rows, points)
        self._shape, self._columns = rows.shape, column_names(points, len(rows.shape))
        self._admission = as_box(box, rows.shape[-1], self._columns), skips_invalid(invalid)
        engine = engine_for(device, memory_limit)
        holding = bool(copy), self._is_kept
        self._held = _native.Index(engine, rows, metric, strategy, self._admission, holding)
        self._choose(device, memory_limit)
        self._metric, self._dtype = self._held.metric(), rows.matrix.dtype
        self._strategy, self._offsets = strategy, rows.offsets

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the points."""
        return self._shape

    @property
    def metric(self) -> str:
        """How distance is defined."""
        return self._metric

    def __repr__(self) -> str:
        return f"<clknn.Index of shape {self.shape}, {self.metric}>"

    def __len__(self) -> int:
        """The number of points, in all clouds together."""
        return math.prod(self._shape[:-1])

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the points, and the index is built again from them."""
        arguments = {
            "points": self._native.copy_points(element_of(self._dtype)).reshape(self._shape),
            "metric": self._metric,
            "device": self._given_device,
            "offsets": self._offsets,
            "memory_limit": self._memory_limit,
            "strategy": self._strategy,
            "box": self._admission[0],
            "invalid": "skip" if self._admission[1] else "raise",
        }
        return {"arguments": arguments, "columns": self._columns, "attributes": self._attributes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state["attributes"])
        Index.__init__(self, **state["arguments"])
        self._columns = state["columns"]

    def prepare(self, queries: int, k: int) -> None:
        """Builds and compiles in advance all that searches of so many queries for `k` will use.

        It takes at most as long as a first search would.
        """
        self._native.prepare(as_count(queries, "queries"), as_count(k, "k"))

    def search(
        self,
        queries: ArrayLike,
        k: int,
        *,
        query_offsets: ArrayLike | None = None,
        max_distance: float | ArrayLike = math.inf,
        pad: bool = False,
        candidates: ArrayLike | None = None,
        **options: Unpack[Options],
    ) -> Neighbours:
        """Finds the `k` nearest points for each query, leaving out any beyond `max_distance`.

        The results have the shape of the queries, with `k` in place of `d`. `query_offsets`
        divides the queries into clouds, as `offsets` does the points. With `pad`, `k` may be more
        than the number of points. Here and below, a distance is one number, or one for each query.

        With `candidates`, of the shape `(m, c)`, each query searches only the points in its own
        row, such as the hits of an approximate index. -1 is none, and a repeat counts once.
        """
        if not options and query_offsets is None and candidates is None:
            answer = self._native.search_in_tree(queries, k, max_distance)
            if answer is not None:
                return brief_neighbours(answer)
        request = Request(self.shape, self._queries(queries, query_offsets), options)
        request.candidates = as_candidates(candidates, request.shape)
        return self._nearest(request, k, max_distance, pad)

    def graph(
        self,
        k: int,
        *,
        include_self: bool = False,
        max_distance: float | ArrayLike = math.inf,
        pad: bool = False,
        **options: Unpack[Options],
    ) -> Neighbours:
        """Finds each point's `k` nearest others. It is left out by index, so it finds its copies."""
        request = Request(self.shape, None, options, include_self)
        return self._nearest(request, k, max_distance, pad)

    def radius(
        self,
        queries: ArrayLike,
        radius: float | ArrayLike,
        *,
        query_offsets: ArrayLike | None = None,
        **options: Unpack[Options],
    ) -> Matches:
        """Finds all points at this distance or less from each query, in the metric's own unit."""
        request = Request(self.shape, self._queries(queries, query_offsets), options)
        return self._within(request, radius)

    def radius_graph(
        self, radius: float | ArrayLike, *, include_self: bool = False, **options: Unpack[Options]
    ) -> Matches:
        """Finds all other points at this distance or less from each point."""
        return self._within(Request(self.shape, None, options, include_self), radius)

    def count(
        self,
        queries: ArrayLike,
        radius: float | ArrayLike,
        *,
        query_offsets: ArrayLike | None = None,
        **options: Unpack[Options],
    ) -> NDArray[np.int64]:
        """Counts the points that `radius` would find for each query, however many they are."""
        request = Request(self.shape, self._queries(queries, query_offsets), options)
        return self._native.count(request, request.limit_to(radius)).reshape(request.shape[:-1])

    def pair_counts(
        self,
        queries: ArrayLike,
        radii: ArrayLike,
        *,
        query_offsets: ArrayLike | None = None,
        **options: Unpack[Options],
    ) -> NDArray[np.int64]:
        """For each of some ascending radii, counts the pairs of a query and a point within it."""
        request = Request(self.shape, self._queries(queries, query_offsets), options)
        given = as_radii(radii)
        if given.ndim != 1:
            raise ValueError(f"the radii have the shape {given.shape}; they must be a 1-D list")
        return self._native.pair_counts(request, given.tolist())

    @overload
    def pairs(
        self, radius: float, *, distances: Literal[False] = False, **options: Unpack[Options]
    ) -> NDArray[np.int64]: ...
    @overload
    def pairs(
        self, radius: float, *, distances: Literal[True], **options: Unpack[Options]
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
    def pairs(
        self, radius: float, *, distances: bool = False, **options: Unpack[Options]
    ) -> NDArray[np.int64] | tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Finds each pair of points within this distance once, as a row `[i, j]` with `i < j`.

        The rows ascend, and in a batch the indices count through all the clouds. A `filter`
        applies to both points of a pair. With `distances`, the result is `pairs, distances`.
        """
        request = Request(self.shape, None, options)
        pairs, measured = self._native.pairs(request, request.limit_to(radius), bool(distances))
        return (pairs.reshape(-1, 2), measured) if distances else pairs.reshape(-1, 2)

    def clusters(
        self, radius: float, min_points: int = 1, **options: Unpack[Options]
    ) -> NDArray[np.int64]:
        """Groups the points as DBSCAN does, and gives each the row of its cluster's lowest core.

        A core has `min_points` within the radius, counting itself, and cores within the radius share
        a cluster. Any other point joins its nearest core within the radius, or gets -1. By default
        every point is a core, which gives groups of duplicates, or friends of friends.
        """
        request, least = Request(self.shape, None, options), as_count(min_points, "min_points")
        labels = self._native.clusters(request, request.limit_to(radius), least)
        return labels.reshape(self.shape[:-1])

    def _queries(self, queries: ArrayLike, offsets: ArrayLike | None) -> Rows:
        return as_queries(queries, offsets, self.metric, self.shape[-1], self._columns)

    def _nearest(
        self, request: Request, k: int, max_distance: float | ArrayLike, pad: bool
    ) -> Neighbours:
        k, request.pad = as_count(k, "k"), bool(pad)
        indices, distances, report = self._native.nearest(
            request, k, request.limit_to(max_distance)
        )
        shape = (*request.shape[:-1], k)
        return Neighbours(indices.reshape(shape), distances.reshape(shape), report_from(report))

    def _within(self, request: Request, radius: float | ArrayLike) -> Matches:
        offsets, indices, distances, report = self._native.within(request, request.limit_to(radius))
        return Matches(offsets, indices, distances, report_from(report))


class UsedOnce(Index):
    """An index for one search. It reads the points in place, and builds only what that repays."""

    _is_kept = False


@plain_signatures
def knn(
    points: ArrayLike,
    queries: ArrayLike,
    k: int,
    *,
    metric: str = "euclidean",
    device: DeviceChoice = None,
    offsets: ArrayLike | None = None,
    query_offsets: ArrayLike | None = None,
    max_distance: float | ArrayLike = math.inf,
    pad: bool = False,
    box: ArrayLike | None = None,
    invalid: Literal["raise", "skip"] = "raise",
    candidates: ArrayLike | None = None,
    **options: Unpack[Options],
) -> Neighbours:
    """Finds the `k` nearest points for each query. The result unpacks as `indices, distances`.

    It is one search of an `Index`, with no copy. `help(clknn.Index)` has every argument.

    Args:
        points, queries: `(n, d)` and `(m, d)` arrays, lists or frames.
        max_distance: Leaves out farther points. A short row ends in -1.
        filter: A bool for each point, which is true if it may be found.
        same_label, other_labels: The points' labels and the queries', as a pair. A query
            finds only points with its own label, or only those without it.
        candidates: `(m, c)` indices or -1. Each query searches only its own row.
    """
    is_plain = offsets is None and query_offsets is None and box is None and invalid == "raise"
    if is_plain and not options and candidates is None:
        answer = engine_for(device, None).search_if_brief(points, queries, metric, k, max_distance)
        if answer is not None:
            return brief_neighbours(answer)
    index = UsedOnce(
        points, metric=metric, device=device, offsets=offsets, box=box, invalid=invalid
    )
    return index.search(
        queries,
        k,
        query_offsets=query_offsets,
        max_distance=max_distance,
        pad=pad,
        candidates=candidates,
        **options,
    )
