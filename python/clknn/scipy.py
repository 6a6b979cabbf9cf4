"""SciPy's `KDTree`, with clknn's exact search under it.

>>> from clknn.scipy import KDTree
>>> distances, indices = KDTree([[0, 0], [3, 4]]).query([3, 4], k=3)
>>> distances.tolist(), indices.tolist()
([0.0, 5.0, inf], [1, 0, 2])
"""

import itertools
import math
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.spatial import KDTree as SciPyTree
from scipy.spatial import cKDTree

import clknn
from clknn._admission import as_box
from clknn._arrays import as_coordinates, as_radii, as_radius
from clknn._columns import Named, Names, column_names, paired
from clknn._containers import as_array
from clknn._devices import DeviceChoice
from clknn._exact import in_standard_mode
from clknn._help import plain_signatures

__all__ = ["KDTree"]

Floats = NDArray[np.float64]

METRICS = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}
SPARSE_TYPES = ("dok_matrix", "coo_matrix", "dok_array", "coo_array")
ENTRY = np.dtype([("i", np.intp), ("j", np.intp), ("v", np.float64)], align=True)
MATCHES_AT_ONCE = 1 << 22


@plain_signatures
class KDTree:
    """Stands in for `scipy.spatial.KDTree`, which describes the arguments and the results.

    The search is always exact and uses clknn's threads, so `eps`, `workers` and the options that
    shape SciPy's tree have no effect. A `p` other than 1, 2 or infinity goes to SciPy's own code,
    with a warning. The points are always copied. `device` is as for a `clknn.Index`.
    """

    # This is no subclass of SciPy's, whose compiled code would read a tree that was never built.

    _columns: Names = ()

    @in_standard_mode
    def __init__(
        self,
        data: ArrayLike,
        leafsize: int = 10,
        compact_nodes: bool = True,
        copy_data: bool = False,
        balanced_tree: bool = True,
        boxsize: ArrayLike | None = None,
        *,
        device: DeviceChoice = None,
    ) -> None:
        self.data = as_real(data, "the points").astype(np.float64, order="C")
        refuse_infinite(self.data, "the points")
        if self.data.ndim != 2:
            raise ValueError(f"the points have the shape {self.data.shape}; it must be (n, m)")
        self.n, self.m = self.data.shape
        self.leafsize = leafsize
        self._columns = column_names(data)
        if boxsize is not None and 1 in np.shape(boxsize):
            boxsize = np.squeeze(boxsize)
        box = as_box(boxsize, self.m, self._columns)
        self.boxsize = None if box is None else np.array(box)
        self._device = device
        self._indexes: dict[float, clknn.Index] = {}
        self._scipy_tree: Any = None
        # This checks the box and the device now, and not at the first search.
        self._index(2)

    @property
    def mins(self) -> Floats:
        """The least value in each column."""
        return np.asarray(self.data.min(axis=0)) if self.n else np.zeros(self.m)

    @property
    def maxes(self) -> Floats:
        """The greatest value in each column."""
        return np.asarray(self.data.max(axis=0)) if self.n else np.zeros(self.m)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_indexes": {}, "_scipy_tree": None}

    def query(
        self,
        x: ArrayLike,
        k: ArrayLike = 1,
        eps: float = 0.0,
        p: float = 2.0,
        distance_upper_bound: float = math.inf,
        workers: int = 1,
    ) -> Any:
        """Returns `distances, indices` of the `k` nearest points, or of those ranks in a list.

        Only points nearer than the bound count. A missing one has the index `n`, at infinity.
        """
        ranks = np.asarray(k)
        if ranks.dtype.kind not in "iuf" or ranks.ndim > 1 or not is_rank(ranks):
            raise ValueError(f"k must be an integer or a list of integers, from 1 up; it is {k!r}")
        index_checks = p in METRICS and self.n > 0 and self.boxsize is None
        queries, shape = self._queries(x, may_be_infinite=index_checks)
        bound = as_radius(distance_upper_bound)
        if p not in METRICS:
            given = queries.reshape(*shape, self.m)
            return self._in_scipy(p).query(given, k, 0.0, p, bound, workers)
        index, most = self._index(p), int(ranks.max())
        try:
            indices, distances = index.search(queries, most, max_distance=bound, pad=True)
        except ValueError:
            # SciPy's callers expect its words.
            refuse_infinite(queries.reshape(*shape, self.m), "the queries")
            raise
        if distances[:, -1].max(initial=-math.inf) >= bound:
            is_missing = distances >= bound
            indices[is_missing], distances[is_missing] = self.n, math.inf
        if ranks.ndim:
            columns = ranks.astype(np.intp) - 1
            indices, distances = indices[:, columns], distances[:, columns]
        if ranks.ndim or ranks > 1:
            shape = (*shape, indices.shape[1])
        if not shape:
            return distances.item(), indices.flat[0]
        return distances.reshape(shape), indices.reshape(shape)

    def query_ball_point(
        self,
        x: ArrayLike,
        r: ArrayLike,
        p: float = 2.0,
        eps: float = 0.0,
        workers: int = 1,
        return_sorted: bool | None = None,
        return_length: bool = False,
    ) -> Any:
        """Lists the points within `r` of each query, always by index, or counts them."""
        (queries, shape), radii = self._queries(x), as_radii(r)
        if p not in METRICS:
            tree, given = self._in_scipy(p), queries.reshape(*shape, self.m)
            return tree.query_ball_point(given, radii, p, 0.0, workers, True, return_length)
        radii = for_each_query(radii, shape) if radii.ndim else radii
        if return_length:
            return self._index(p).count(queries, radii).reshape(shape)[()]
        offsets, indices, _ = self._index(p).radius(queries, radii)
        lists = map(sorted, as_lists(indices, offsets))
        return np.fromiter(lists, object, len(queries)).reshape(shape)[()]

    def query_ball_tree(
        self, other: "KDTree", r: float, p: float = 2.0, eps: float = 0.0
    ) -> list[list[int]]:
        """Lists, for each point of this tree, the points of `other` within `r`."""
        entries = self._entries(other, r, p)
        entries = entries[np.lexsort((entries["j"], entries["i"]))]
        return list(as_lists(entries["j"], np.searchsorted(entries["i"], np.arange(self.n + 1))))

    def query_pairs(
        self, r: float, p: float = 2.0, eps: float = 0.0, output_type: str = "set"
    ) -> Any:
        """The pairs `(i, j)` within `r`, with `i < j`, as a `set` or an `ndarray`."""
        check_output_type(output_type, ("set", "ndarray"))
        if p not in METRICS:
            return self._in_scipy(p).query_pairs(as_radius(r), p, 0.0, output_type)
        pairs = self._index(p).pairs(r)
        return pairs if output_type == "ndarray" else set(zip(*pairs.T.tolist(), strict=True))

    def count_neighbors(
        self,
        other: "KDTree",
        r: ArrayLike,
        p: float = 2.0,
        weights: Any = None,
        cumulative: bool = True,
    ) -> Any:
        """Counts the pairs of a point of this tree and one of `other` within each radius.

        With `weights`, a pair counts as the product of its two. Without `cumulative`, the pairs
        within one radius are not counted again for the next.
        """
        queries = self._points_of(other)
        own, others = self._weights(other, weights)
        given = as_radii(r)
        if given.ndim > 1 or not (given >= 0).all():
            raise ValueError(f"r must be a number or a 1-D array of them, from 0 up; it is {r!r}")
        radii = given.ravel()
        if not cumulative and (radii[1:] < radii[:-1]).any():
            raise ValueError("r must not decrease, unless the counts are cumulative")
        if p not in METRICS:
            theirs = self._scipy_tree_of(queries)
            return self._in_scipy(p).count_neighbors(theirs, given, p, (own, others), cumulative)

        index, order = self._index(p), np.argsort(radii, kind="stable")
        if own is None and others is None:
            counts = index.pair_counts(queries, radii[order]) if radii.size else order
            shells = np.diff(counts, prepend=0)
        else:
            own = np.ones(self.n) if own is None else own
            others = np.ones(other.n) if others is None else others
            shells = weigh_shells(index, own, queries, others, radii[order])
        totals = shells.cumsum()[np.argsort(order)] if cumulative else shells
        if given.ndim:
            return totals
        return totals[0] if totals.dtype == np.float64 else int(totals[0])

    def sparse_distance_matrix(
        self, other: "KDTree", max_distance: float, p: float = 2.0, output_type: str = "dok_matrix"
    ) -> Any:
        """The distances up to `max_distance`, with a row for each point of this tree."""
        check_output_type(output_type, (*SPARSE_TYPES, "dict", "ndarray"))
        entries = self._entries(other, max_distance, p)
        if output_type == "ndarray":
            return entries
        if output_type == "dict":
            return {(i, j): distance for i, j, distance in entries.tolist()}
        rows, columns, distances = (entries[name].copy() for name in "ijv")
        coo = sparse.coo_array if output_type.endswith("array") else sparse.coo_matrix
        return coo((distances, (rows, columns)), shape=(self.n, other.n)).asformat(output_type[:3])

    def _index(self, p: float) -> clknn.Index:
        if p not in self._indexes:
            # Each p has an index, and they all read this one copy.
            self.data.flags.writeable = False
            # An index needs a point, so an empty tree has one that matches nothing.
            self._indexes[p] = clknn.Index(
                self.data if self.n else np.full((1, self.m), math.nan),
                metric=METRICS[p],
                device=self._device,
                box=self.boxsize,
                invalid="raise" if self.n else "skip",
                copy=False,
            )
        return self._indexes[p]

    def _in_scipy(self, p: float, stacklevel: int = 3) -> Any:
        if not p >= 1:
            raise ValueError(f"p is {p}; it must be from 1 to infinity")
        message = f"clknn does not search with p={p}, so SciPy's own code does"
        warnings.warn(message, stacklevel=stacklevel)
        if self._scipy_tree is None:
            self._scipy_tree = self._scipy_tree_of(self.data)
        return self._scipy_tree

    def _scipy_tree_of(self, rows: NDArray[Any]) -> Any:
        # SciPy refuses a value that equals the box's length.
        return SciPyTree(into_box(rows, self.boxsize), boxsize=self.boxsize)

    def _queries(
        self, x: ArrayLike, may_be_infinite: bool = False
    ) -> tuple[NDArray[Any], tuple[int, ...]]:
        """The queries as rows within the box, and the shape in which the caller holds them."""
        given = as_real(x, "the queries")
        if not may_be_infinite:
            refuse_infinite(given, "the queries")
        if given.shape[-1:] != (self.m,):
            raise ValueError(f"the queries have the shape {given.shape}; it must end in {self.m}")
        given = paired(given, column_names(x, given.ndim), self._columns, "the queries")
        return into_box(given.reshape(-1, self.m), self.boxsize), given.shape[:-1]

    def _points_of(self, other: "KDTree") -> NDArray[Any]:
        if not isinstance(other, KDTree | cKDTree):
            raise TypeError(f"other must be a KDTree, not {type(other).__name__}")
        if other.m != self.m:
            raise ValueError(f"this tree has {self.m} dimensions, and the other has {other.m}")
        return self._queries(Named(other.data, getattr(other, "_columns", ())))[0]

    def _entries(self, other: "KDTree", radius: float, p: float) -> NDArray[np.void]:
        """The other tree's points are the queries, because this tree's box decides the distance."""
        queries, radius = self._points_of(other), as_radius(radius)
        if p not in METRICS:
            tree, theirs = self._in_scipy(p, stacklevel=4), self._scipy_tree_of(queries)
            return np.asarray(tree.sparse_distance_matrix(theirs, radius, p, "ndarray"))
        offsets, indices, distances = self._index(p).radius(queries, radius)
        entries = np.empty(len(indices), ENTRY)
        entries["i"], entries["v"] = indices, distances
        entries["j"] = np.arange(other.n).repeat(np.diff(offsets))
        return entries

    def _weights(self, other: "KDTree", weights: Any) -> tuple[Floats | None, Floats | None]:
        if not isinstance(weights, tuple):
            if weights is not None and other is not self:
                raise ValueError("two different trees need a tuple of weights, one array for each")
            weights = weights, weights
        own, others = weights
        return as_weights(own, self.n), as_weights(others, other.n)


def as_real(values: ArrayLike, what: str) -> NDArray[Any]:
    array = as_array(values, what)
    if np.iscomplexobj(array):
        raise TypeError(f"{what} are complex data; they must be real")
    return as_coordinates(array, what)


def refuse_infinite(array: NDArray[Any], what: str) -> None:
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0].tolist()
        raise ValueError(
            f"{what} must be finite, and have {array[tuple(place)]} at {place}"
        ) from None


def as_weights(weights: ArrayLike | None, points: int) -> Floats | None:
    if weights is None:
        return None
    array = as_array(weights, "the weights").astype(np.float64)
    if array.shape != (points,):
        raise ValueError(f"the weights have the shape {array.shape}, and there are {points} points")
    return array


def for_each_query(r: ArrayLike, shape: tuple[int, ...]) -> NDArray[Any]:
    try:
        return np.broadcast_to(r, shape).ravel()
    except ValueError:
        raise ValueError(f"r has the shape {np.shape(r)}; it must broadcast to {shape}") from None


def is_rank(values: NDArray[Any]) -> bool:
    return values.size > 0 and all(each >= 1 and each % 1 == 0 for each in values.ravel().tolist())


def check_output_type(name: str, choices: tuple[str, ...]) -> None:
    if name not in choices:
        raise ValueError(f"output_type is {name!r}; it must be one of {', '.join(choices)}")


@in_standard_mode
def into_box(rows: NDArray[Any], lengths: Floats | None) -> NDArray[Any]:
    if lengths is None:
        return rows
    inside = rows.astype(np.float64)
    np.mod(inside, lengths, out=inside, where=lengths > 0)
    # The remainder of a tiny negative value rounds to the length itself.
    inside[inside == lengths] = 0
    return inside


def as_lists(values: NDArray[Any], offsets: NDArray[Any]) -> Iterable[list[int]]:
    flat = values.tolist()
    return (flat[start:end] for start, end in itertools.pairwise(offsets.tolist()))


def weigh_shells(
    index: clknn.Index, weights: Floats, queries: NDArray[Any], query_weights: Floats, radii: Floats
) -> Floats:
    """The weight of the pairs between each radius and the one before, a few queries at a time."""
    shells = np.zeros(len(radii))
    if not len(radii):
        return shells
    chunk_of_query = index.count(queries, radii[-1]).cumsum() // MATCHES_AT_ONCE
    for chunk in np.split(np.arange(len(queries)), np.flatnonzero(np.diff(chunk_of_query)) + 1):
        offsets, indices, distances = index.radius(queries[chunk], radii[-1])
        products = weights[indices] * query_weights[chunk].repeat(np.diff(offsets))
        shells += np.bincount(np.searchsorted(radii, distances), products, len(radii))
    return shells
