"""The searches that return distances: `knn`, and those of an `Index`."""

import math
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from clknn._arrays import as_count
from clknn._devices import DeviceChoice
from clknn._help import plain_signatures
from clknn.torch._arguments import (
    Labels,
    Values,
    of_points,
    with_admission,
    with_candidates,
    with_lengths,
    with_limits,
    with_queries,
)
from clknn.torch._derivatives import with_derivatives
from clknn.torch._dlpack import Array, in_library, library_of
from clknn.torch._handles import Built
from clknn.torch._operators import find_nearest, summary, within
from clknn.torch._search import Search, detached


class Neighbours(NamedTuple):
    """A row for each query, best first. A short row ends in -1, at an infinite distance."""

    indices: Tensor
    distances: Tensor


class Matches(NamedTuple):
    """The points within a radius. Those of query `i` are at `offsets[i]:offsets[i + 1]`."""

    offsets: Tensor
    indices: Tensor
    distances: Tensor


@plain_signatures
def knn(
    points: Array,
    queries: Array,
    k: int,
    *,
    metric: str = "euclidean",
    device: DeviceChoice = None,
    offsets: Values = None,
    query_offsets: Values = None,
    lengths: Values = None,
    query_lengths: Values = None,
    max_distance: float = math.inf,
    pad: bool = False,
    box: Values = None,
    invalid: Literal["raise", "skip"] = "raise",
    filter: Values = None,
    same_label: Labels = None,
    other_labels: Labels = None,
    candidates: Values = None,
) -> Neighbours:
    """Finds the `k` nearest points for each query, as `clknn.knn` does.

    The inputs are `(n, d)` and `(m, d)`, or `(batch, n, d)` and `(batch, m, d)`. The results are on
    their device. The distances are the float64 ones, rounded to the inputs' dtype, or for integer
    inputs to the default one. Derivatives reach both inputs. Arrays of CuPy or JAX may stand for
    the tensors, and the results are then of the queries' kind.

    `lengths` and `query_lengths` give the number of real rows in each cloud of a padded batch. The
    padding may hold anything. It is never found, and as a query it finds nothing.

    With `candidates`, of the shape `(m, c)`, each query searches only the points in its own row.
    -1 is none, and a repeat counts once.

    `device` is where to search. The default is `CLKNN_DEVICE`, or else the card that holds the
    tensors, or else `auto`.
    """
    search = with_queries(of_points(points, metric, device, offsets), queries, query_offsets)
    search = with_lengths(with_admission(search, box, invalid), lengths, query_lengths)
    if queries is points and offsets is None and query_offsets is None and candidates is None:
        # The rows then travel to the search only once.
        search = search.but(queries=None, include_self=True)
    search = with_limits(search, max_distance, filter, same_label, other_labels)
    return _nearest(with_candidates(search, candidates), k, pad, library_of(queries))


@plain_signatures
class Index:
    """Points that are built once and searched often, as in `clknn.Index`. `knn` has the arguments.

    The index keeps a copy of the points, so later changes to the tensor have no effect on it.
    Derivatives reach the tensor through that copy.
    """

    @torch.compiler.disable  # type: ignore[untyped-decorator, unused-ignore]
    def __init__(
        self,
        points: Array,
        *,
        metric: str = "euclidean",
        device: DeviceChoice = None,
        offsets: Values = None,
        box: Values = None,
        invalid: Literal["raise", "skip"] = "raise",
    ) -> None:
        search = with_admission(of_points(points, metric, device, offsets), box, invalid)
        if search.box is not None:
            search = search.but(box=search.box.to("cpu", copy=True))
        # On a card, the index reads this copy in place.
        search = search.but(points=search.points.clone(memory_format=torch.contiguous_format))
        self._built, self._library = Built(search), library_of(points)
        self._search = search.but(handle=self._built.handle)

    def __repr__(self) -> str:
        shape = tuple(self._search.points.shape)
        return f"<clknn.torch.Index of shape {shape}, {self._search.metric}>"

    @torch.compiler.disable  # type: ignore[untyped-decorator, unused-ignore]
    def prepare(self, queries: int, k: int) -> None:
        """Builds and compiles in advance all that searches of so many queries for `k` will use."""
        self._built.searcher.prepare(self._search, as_count(queries, "queries"), as_count(k, "k"))

    def search(
        self,
        queries: Array,
        k: int,
        *,
        query_offsets: Values = None,
        max_distance: float = math.inf,
        pad: bool = False,
        filter: Values = None,
        same_label: Labels = None,
        other_labels: Labels = None,
        candidates: Values = None,
    ) -> Neighbours:
        """Finds the `k` nearest points for each query, leaving out any beyond `max_distance`."""
        search = with_queries(self._search, queries, query_offsets)
        search = with_limits(search, max_distance, filter, same_label, other_labels)
        return _nearest(with_candidates(search, candidates), k, pad, library_of(queries))

    def graph(
        self,
        k: int,
        *,
        include_self: bool = False,
        max_distance: float = math.inf,
        pad: bool = False,
        filter: Values = None,
        same_label: Labels = None,
        other_labels: Labels = None,
    ) -> Neighbours:
        """Finds each point's `k` nearest others. It is left out by index, so it finds duplicates."""
        search = self._search.but(include_self=bool(include_self))
        search = with_limits(search, max_distance, filter, same_label, other_labels)
        return _nearest(search, k, pad, self._library)

    def radius(
        self,
        queries: Array,
        radius: float,
        *,
        query_offsets: Values = None,
        filter: Values = None,
        same_label: Labels = None,
        other_labels: Labels = None,
    ) -> Matches:
        """Finds all points at this distance or less from each query, in the metric's own unit."""
        search = with_queries(self._search, queries, query_offsets)
        search = with_limits(search, radius, filter, same_label, other_labels)
        offsets, indices, exact = within(*detached(search))
        parts = offsets, indices, with_derivatives(search, offsets, indices, exact)
        return Matches(*[in_library(library_of(queries), part) for part in parts])

    def count(
        self,
        queries: Array,
        radius: float,
        *,
        query_offsets: Values = None,
        filter: Values = None,
        same_label: Labels = None,
        other_labels: Labels = None,
    ) -> Tensor:
        """Counts the points that `radius` would find for each query, however many they are."""
        search = with_queries(self._search, queries, query_offsets)
        search = with_limits(search, radius, filter, same_label, other_labels)
        counts: Tensor = in_library(library_of(queries), summary("counts", 0, *detached(search))[0])
        return counts

    def pairs(
        self,
        radius: float,
        *,
        distances: bool = False,
        filter: Values = None,
        same_label: Labels = None,
        other_labels: Labels = None,
    ) -> Any:
        """Finds each pair of points within this distance once, as `clknn.Index.pairs` does.

        With `distances`, the result is `pairs, distances`, and the distances have derivatives.
        """
        search = with_limits(self._search, radius, filter, same_label, other_labels)
        pairs, exact = summary("measured pairs" if distances else "pairs", 0, *detached(search))
        if not distances:
            return in_library(self._library, pairs)
        measured = with_derivatives(search, None, pairs, exact)
        return in_library(self._library, pairs), in_library(self._library, measured)

    def clusters(
        self,
        radius: float,
        min_points: int = 1,
        *,
        filter: Values = None,
        same_label: Labels = None,
        other_labels: Labels = None,
    ) -> Tensor:
        """Gives each point the row of its cluster's lowest core, as `clknn.Index.clusters` does."""
        search = with_limits(self._search, radius, filter, same_label, other_labels)
        found, _ = summary("clusters", as_count(min_points, "min_points"), *detached(search))
        labels: Tensor = in_library(self._library, found)
        return labels


def _nearest(search: Search, k: int, pad: bool, library: Any) -> Neighbours:
    if pad:
        search = search.but(pads=True)
    indices, exact = find_nearest(search, as_count(k, "k"))
    distances = with_derivatives(search, None, indices, exact)
    if library is None:
        return Neighbours(indices, distances)
    return Neighbours(in_library(library, indices), in_library(library, distances))
