"""Faiss's flat indexes, with clknn's exact search under them. Faiss itself is not needed.

>>> import clknn.faiss as faiss
>>> index = faiss.IndexFlatL2(2)
>>> index.add([[0, 0], [3, 4]])
>>> distances, ids = index.search([[3, 3]], 2)
>>> distances.tolist(), ids.tolist()
([[1.0, 18.0]], [[1, 0]])
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clknn._arrays import as_coordinates, as_count, as_radius
from clknn._collection import Collection, Path
from clknn._columns import Named, column_names
from clknn._containers import as_array
from clknn._devices import DeviceChoice
from clknn._exact import in_standard_mode
from clknn._help import plain_signatures
from clknn._ids import Integers, as_int64

__all__ = [
    "METRIC_INNER_PRODUCT",
    "METRIC_L2",
    "IndexBinaryFlat",
    "IndexFlatIP",
    "IndexFlatL2",
    "IndexIDMap",
    "knn",
    "normalize_L2",
    "read_index",
    "write_index",
]

METRIC_INNER_PRODUCT = 0
METRIC_L2 = 1

# A file has no place for the class of its index, so its next id tells. A flat index's is its number
# of rows, and an `IndexIDMap`'s is above this id, and so above any number of rows.
PAST_EVERY_ROW = 2**32

Found = tuple[NDArray[Any], NDArray[np.int64]]


@dataclass(frozen=True)
class Kind:
    """How one of clknn's metrics appears in Faiss."""

    metric: str
    metric_type: int
    row_type: type[np.generic]
    dimensions_per_column: int
    distance_type: type[np.generic]
    sign: int
    farthest: float


FLOAT32_MAX = float(np.finfo(np.float32).max)
L2 = Kind("sqeuclidean", METRIC_L2, np.float32, 1, np.float32, 1, FLOAT32_MAX)
IP = Kind("dot", METRIC_INNER_PRODUCT, np.float32, 1, np.float32, -1, FLOAT32_MAX)
BINARY = Kind("hamming", METRIC_L2, np.uint8, 8, np.int32, 1, 2**31 - 1)


@plain_signatures
class _Index:
    """What all the indexes share: a `Collection`, searched by Faiss's conventions."""

    is_trained = True
    _kind: Kind
    _is_in_map = False

    def __init__(self, d: int, *, device: DeviceChoice = None) -> None:
        self.d, self._device = as_count(d, "d"), device
        if self.d % self._kind.dimensions_per_column:
            raise ValueError(f"d is {d}; a number of bits must be a multiple of 8")
        self.reset()

    @property
    def _held(self) -> Collection:
        self._refuse_in_map()
        return self._collection

    @property
    def ntotal(self) -> int:
        """The number of rows."""
        return len(self._held)

    @property
    def metric_type(self) -> int:
        """`METRIC_L2` or `METRIC_INNER_PRODUCT`."""
        return self._kind.metric_type

    def train(self, x: ArrayLike) -> None:
        """Does nothing, because a flat index needs no training."""

    def reset(self) -> None:
        """Removes all rows."""
        self._refuse_in_map()
        self._hold(self._new_collection())

    def search(self, x: ArrayLike, k: int) -> Found:
        """Returns `distances, ids` of the `k` best rows. A short row ends in the id -1."""
        ids, distances = self._held.search(self._rows(x, "the queries"), k)
        distances[ids < 0] = self._kind.farthest
        return self._converted(distances, self._kind.distance_type), ids

    @in_standard_mode
    def range_search(
        self, x: ArrayLike, thresh: float
    ) -> tuple[NDArray[np.uint64], NDArray[np.float32], NDArray[np.int64]]:
        """Returns `limits, distances, ids` of the rows that are strictly better than `thresh`.

        Those of query `i` are at `limits[i]:limits[i + 1]`, in the order of their ids.
        """
        sign = self._kind.sign
        with np.errstate(over="ignore"):
            radius = sign * float(np.float32(as_radius(thresh)))
        reach = 0.0 if sign > 0 and radius < 0 else radius
        offsets, ids, exact = self._held.radius(self._rows(x, "the queries"), reach)
        # The rounded distances decide, so that each one that is returned keeps the rule.
        distances = self._converted(exact, np.float32)
        kept = np.flatnonzero(sign * distances < radius)
        kept_in_order = kept[np.lexsort((ids[kept], np.searchsorted(offsets, kept, "right")))]
        limits = np.searchsorted(kept, offsets).astype(np.uint64)
        return limits, distances[kept_in_order], ids[kept_in_order]

    def reconstruct(self, key: int) -> NDArray[Any]:
        """A copy of the row with this id. An id that no row has is a `KeyError`."""
        return self._held.get([key]).ravel()

    def _refuse_in_map(self) -> None:
        # Faiss's map keeps its rows in the index inside it, so programs expect to find them there.
        if self._is_in_map:
            raise ValueError("this index is inside an IndexIDMap, which has the rows; use the map")

    def _new_collection(self) -> Collection:
        kind = self._kind
        columns = self.d // kind.dimensions_per_column
        return Collection(columns, dtype=kind.row_type, metric=kind.metric, device=self._device)

    def _hold(self, collection: Collection) -> None:
        self._collection = collection

    @in_standard_mode
    def _rows(self, x: ArrayLike, what: str) -> Named:
        is_binary = self._kind.row_type is np.uint8
        array = as_array(x, what) if is_binary else as_coordinates(x, what)
        if is_binary and array.dtype != np.uint8:
            raise TypeError(f"{what} have the type {array.dtype}; they must be bits in uint8")
        if array.ndim != 2 and array.size:
            columns = self._collection.dimensions
            raise ValueError(f"{what} have the shape {array.shape}; it must be (n, {columns})")
        return Named(array.astype(self._kind.row_type, copy=False), column_names(x))

    @in_standard_mode
    def _converted(self, distances: NDArray[np.float64], dtype: type[np.generic]) -> NDArray[Any]:
        # Unlike negation, subtraction makes no -0.
        with np.errstate(over="ignore"):
            return (distances if self._kind.sign > 0 else 0 - distances).astype(dtype)


@plain_signatures
class _Flat(_Index):
    """An index whose ids are the rows' positions."""

    def add(self, x: ArrayLike) -> None:
        """Adds `(n, d)` rows, whose ids count on from `ntotal`."""
        self._held.add(self._rows(x, "the points"))

    def remove_ids(self, x: Integers) -> int:
        """Removes rows and returns how many. The later rows move up, and so get other ids."""
        kept = self._held.ids()
        kept = kept[~np.isin(kept, as_int64(x, "the ids"))]
        if removed := self.ntotal - len(kept):
            renumbered = self._new_collection()
            renumbered.add(Named(self._held.get(kept), self._held._column_names()))
            self._hold(renumbered)
        return removed

    def reconstruct_n(self, n0: int = 0, ni: int = -1) -> NDArray[Any]:
        """A copy of `ni` rows from the id `n0` on, or by default of all that follow it."""
        return self._held.get(np.arange(n0, self.ntotal if ni == -1 else n0 + ni))


class IndexFlatL2(_Flat):
    """Rows of `d` float32 values. A distance is the square of the Euclidean one."""

    _kind = L2


class IndexFlatIP(_Flat):
    """Rows of `d` float32 values. A distance is the inner product, and the largest is best."""

    _kind = IP


class IndexBinaryFlat(_Flat):
    """Rows of `d` bits, packed in uint8. A distance is the number of bits that differ."""

    _kind = BINARY


@plain_signatures
class IndexIDMap(_Index):
    """Rows with ids of your choice. The empty `index` gives the dimensions, metric and device.

    The map keeps the rows itself, and any later use of `index` for rows is a `ValueError`.
    """

    def __init__(self, index: _Flat) -> None:
        if not isinstance(index, _Flat):
            raise TypeError(f"the index must be a flat one of clknn.faiss, not {type(index)}")
        if rows := len(index._collection):
            raise ValueError(f"the index must be empty, and it has {rows} rows")
        self._kind = index._kind
        super().__init__(index.d, device=index._device)
        index._is_in_map = True

    def add_with_ids(self, x: ArrayLike, ids: Integers) -> None:
        """Adds `(n, d)` rows. An id that is negative or in use is a `ValueError`."""
        self._held.add(self._rows(x, "the points"), as_int64(ids, "the ids"))

    def remove_ids(self, x: Integers) -> int:
        """Removes the rows with these ids, and returns how many there were."""
        return self._held.remove(x)

    def _hold(self, collection: Collection) -> None:
        if PAST_EVERY_ROW not in collection:
            row = np.zeros((1, collection.dimensions), collection.dtype)
            collection.remove(collection.add(row, [PAST_EVERY_ROW]))
        self._collection = collection


@plain_signatures
def knn(
    xq: ArrayLike, xb: ArrayLike, k: int, metric: int = METRIC_L2, *, device: DeviceChoice = None
) -> Found:
    """Returns `distances, ids` of the `k` best rows of `xb` for each row of `xq`."""
    if metric not in (METRIC_L2, METRIC_INNER_PRODUCT):
        raise ValueError(f"the metric is {metric!r}; it must be METRIC_L2 or METRIC_INNER_PRODUCT")
    points = as_coordinates(xb, "the points")
    if points.ndim != 2:
        raise ValueError(f"the points have the shape {points.shape}; it must be (n, d)")
    index = (IndexFlatL2 if metric == METRIC_L2 else IndexFlatIP)(points.shape[1], device=device)
    index.add(Named(points, column_names(xb)))
    return index.search(xq, k)


@in_standard_mode
def normalize_L2(x: NDArray[np.float32]) -> None:
    """Scales each row to the length 1, in place. A row of zeros stays as it is."""
    if not isinstance(x, np.ndarray) or x.dtype != np.float32:
        raise TypeError("the rows are changed in place, so they must be a NumPy array of float32")
    if x.ndim != 2:
        raise ValueError(f"the rows have the shape {x.shape}; it must be (n, d)")
    lengths = np.sqrt(np.einsum("ij,ij->i", x, x, dtype=np.float64))[:, None]
    np.divide(x, lengths, out=x, where=lengths > 0)


def write_index(index: _Index, path: Path) -> None:
    """Saves an index as `Collection.save` does with `overwrite=True`. Faiss cannot read the file."""
    if not isinstance(index, _Index):
        raise TypeError(f"the index must be one of clknn.faiss, not {type(index)}")
    index._held.save(path, overwrite=True)


def read_index(path: Path, *, device: DeviceChoice = None) -> Any:
    """Reads a file of `write_index`'s, or a saved `Collection` with one of its metrics."""
    collection = Collection.load(path, device=device)
    for flat in (IndexFlatL2, IndexFlatIP, IndexBinaryFlat):
        kind = flat._kind
        if (collection.metric, collection.dtype.type) == (kind.metric, kind.row_type):
            empty = flat(collection.dimensions * kind.dimensions_per_column, device=device)
            index = empty if collection._native.next_id() == len(collection) else IndexIDMap(empty)
            index._hold(collection)
            return index
    raise ValueError(
        f"{path} has {collection.dtype} rows under {collection.metric}, and clknn.faiss needs "
        "float32 under sqeuclidean or dot, or bits under hamming; use clknn.Collection.load"
    )
