"""The indexes: a `Collection`, searched by Faiss's conventions."""

import operator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clknn import _native
from clknn._arrays import as_count, as_radius
from clknn._collection import Collection
from clknn._devices import DeviceChoice
from clknn._exact import in_standard_mode
from clknn._help import plain_signatures
from clknn._ids import Integers
from clknn.faiss._kinds import BINARY, METRIC_INNER_PRODUCT, METRIC_L2, Kind, kind_for, kind_of
from clknn.faiss._rows import IdsIn, Numbers, Rows
from clknn.faiss._selectors import IDSelector, SearchParameters, as_numbers, checked
from clknn.faiss._tensors import by_default, handed_over, like

__all__ = [
    "Index",
    "IndexBinary",
    "IndexBinaryFlat",
    "IndexBinaryIDMap",
    "IndexBinaryIDMap2",
    "IndexFlat",
    "IndexFlatIP",
    "IndexFlatL2",
    "IndexIDMap",
    "IndexIDMap2",
]

# These are arrays, or tensors once `contrib.torch_utils` is imported.
Found = tuple[Any, Any]


@plain_signatures
class AnyIndex:
    """What all the indexes share. Its ids are the rows' positions, unless a subclass has others."""

    is_trained = True
    verbose = False
    d: int
    _kind: Kind
    _rows: Rows

    @classmethod
    def _of(cls, rows: Rows) -> Self:
        index = cls.__new__(cls)
        index._hold(rows)
        return index

    def _hold(self, rows: Rows) -> None:
        self._rows, self._kind = rows, kind_of(rows.collection)
        self.d = rows.collection.dimensions * self._kind.dimensions_per_column

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kind"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # Released pickles hold a bare collection.
        if (collection := vars(self).pop("_collection", None)) is not None:
            ids_in: IdsIn = "keys" if isinstance(self, AnyMap) else None
            self._rows = Rows(collection, vars(self).pop("_device"), ids_in)
        self._hold(self._rows)

    @property
    def ntotal(self) -> int:
        """The number of rows."""
        return len(self._rows.collection)

    @property
    def metric_type(self) -> int:
        """One of the constants whose names start with `METRIC_`."""
        return self._kind.metric_type

    @property
    def code_size(self) -> int:
        """The number of bytes in a row."""
        return self._rows.collection.dimensions * self._rows.collection.dtype.itemsize

    def train(self, x: ArrayLike) -> None:
        """Does nothing, because a flat index needs no training."""

    def add(self, x: ArrayLike) -> None:
        """Adds `(n, d)` rows to a flat index. Their ids count on from `ntotal`."""
        if self._rows.ids_in:
            raise RuntimeError("the rows of an IndexIDMap need ids; use the map's add_with_ids")
        self._rows.add(self._kind.rows(x, "the points"))

    def add_with_ids(self, x: ArrayLike, ids: Integers) -> None:
        """Only an `IndexIDMap` can."""
        raise RuntimeError("a flat index numbers its rows itself; put it in an IndexIDMap")

    def merge_from(self, otherIndex: "AnyIndex", add_id: int = 0) -> None:
        """Moves all rows of another index to this one. A map adds `add_id` to their ids."""
        other = checked_index(otherIndex)
        if other._rows is self._rows:
            raise ValueError("an index cannot be merged with itself")
        if other._form() != self._form():
            raise ValueError(f"{other._form()} cannot be merged into {self._form()}")
        self._append(other, operator.index(add_id))
        other.reset()

    def remove_ids(self, x: Integers | IDSelector) -> int:
        """Removes rows and returns how many. The later rows of a flat index get lower ids."""
        if isinstance(x, IDSelector):
            keys, is_selected = self._selection(x)
            return self._rows.remove(keys[is_selected])
        return self._rows.remove(self._all_keys_with(as_numbers(x)))

    def reset(self) -> None:
        """Removes all rows."""
        self._rows.clear()

    def search(
        self,
        x: ArrayLike,
        k: int,
        *,
        params: SearchParameters | None = None,
        D: Any = None,
        I: Any = None,
    ) -> Found:
        """Returns `distances, ids` of the `k` best rows. A short row ends in the id -1.

        If `D` or `I` is given, that result is written to it.
        """
        distances, keys = self._nearest(x, k, params)
        return handed_over(x, D=(distances, D), I=(self._ids_of(keys), I))

    def assign(self, x: ArrayLike, k: int, labels: Any = None) -> Any:
        """Returns only the ids of `search`."""
        return handed_over(x, labels=(self._ids_of(self._nearest(x, k, None)[1]), labels))[0]

    def search_and_reconstruct(
        self,
        x: ArrayLike,
        k: int,
        *,
        params: SearchParameters | None = None,
        D: Any = None,
        I: Any = None,
        R: Any = None,
    ) -> tuple[Any, Any, Any]:
        """Returns the rows too. Those that are missing have every bit set, which is a NaN."""
        (distances, keys), collection = self._nearest(x, k, params), self._rows.collection
        rows = np.full((*keys.shape, self.code_size), 255, np.uint8).view(collection.dtype)
        rows[keys >= 0] = collection.get(keys[keys >= 0])
        return handed_over(x, D=(distances, D), I=(self._ids_of(keys), I), R=(rows, R))

    @in_standard_mode
    def range_search(
        self, x: ArrayLike, thresh: float, *, params: SearchParameters | None = None
    ) -> tuple[Any, Any, Any]:
        """Returns `limits, distances, ids` of the rows that are strictly better than `thresh`.

        Those of query `i` are at `limits[i]:limits[i + 1]`, in the order of their ids.
        """
        sign, queries = self._kind.sign, self._kind.rows(x, "the queries")
        with np.errstate(over="ignore"):
            radius = sign * float(np.float32(as_radius(thresh)))
        reach = 0.0 if sign > 0 and radius < 0 else radius
        offsets, keys, exact = self._rows.collection.radius(queries, reach, **self._filter(params))
        # The rounded distances decide, so that each one that is returned keeps the rule.
        distances, ids = _native.faiss_distances(exact, sign < 0), self._ids_of(keys)
        kept = np.flatnonzero(sign * distances < radius)
        limits = np.searchsorted(kept, offsets)
        kept = kept[order_within_runs(ids[kept], limits)]
        return like(x, limits.astype(np.uint64)), like(x, distances[kept]), like(x, ids[kept])

    def reconstruct(self, key: int, x: Any = None) -> Any:
        """A copy of the row with this id, or of the last such. A missing id is a `KeyError`."""
        return self._copied(self._get(as_numbers([key])).ravel(), x)

    def reconstruct_n(self, n0: int = 0, ni: int = -1, x: Any = None) -> Any:
        """A copy of `ni` rows from the id `n0` on, or by default of those below `ntotal`."""
        ids = np.arange(n0, self.ntotal if ni == -1 else n0 + ni)
        return self._copied(self._get(as_numbers(ids)), x)

    def reconstruct_batch(self, key: Integers, x: Any = None) -> Any:
        """A copy of the rows with these ids."""
        return handed_over(key, x=(self._get(as_numbers(key)), x))[0]

    def _copied(self, rows: NDArray[Any], place: Any) -> Any:
        if place is not None:
            return handed_over(place, x=(rows, place))[0]
        return rows if self._kind is BINARY else by_default(rows)

    def _get(self, ids: Numbers) -> NDArray[Any]:
        keys = self._last_keys_with(ids)
        for id in ids[keys < 0][:1]:
            raise KeyError(f"no row has the id {id}")
        return self._rows.collection.get(keys)

    def _nearest(
        self, x: ArrayLike, k: int, params: SearchParameters | None
    ) -> tuple[NDArray[Any], Numbers]:
        queries = self._kind.rows(x, "the queries")
        found = self._rows.collection.search(queries, k, **self._filter(params))
        return self._kind.distances(found.distances), found.indices

    def _filter(self, params: SearchParameters | None) -> dict[str, Any]:
        if params is None:
            return {}
        if not isinstance(params, SearchParameters):
            raise TypeError(f"params must be clknn.faiss's SearchParameters, not {type(params)}")
        if params.sel is None:
            return {}
        keys, is_selected = self._selection(checked(params.sel))
        # The collection looks up each key, so it gets the shorter list.
        if 2 * np.count_nonzero(is_selected) <= len(keys):
            return {"only": keys[is_selected]}
        return {"exclude": keys[~is_selected]}

    def _selection(self, selector: IDSelector) -> tuple[Numbers, NDArray[np.bool_]]:
        keys, ids = self._listing()
        return keys, selector._mask(ids)

    def _form(self) -> str:
        name = "a map" if isinstance(self, AnyMap) else "a flat index"
        return f"{name} of {self.d} dimensions under {self._kind.metric}"

    def _append(self, other: "AnyIndex", add_id: int) -> None:
        if add_id:
            raise ValueError(f"add_id is {add_id}, and a flat index numbers its rows itself")
        self.add(other._rows.named(other._rows.keys()))

    def _ids_of(self, keys: Numbers) -> Numbers:
        return self._rows.positions_of(keys)

    def _listing(self) -> tuple[Numbers, Numbers]:
        keys = self._rows.keys()
        return keys, np.arange(len(keys))

    def _last_keys_with(self, ids: Numbers) -> Numbers:
        return self._rows.keys_at(ids)

    _all_keys_with = _last_keys_with


def checked_index(index: object) -> AnyIndex:
    if not isinstance(index, AnyIndex):
        raise TypeError(f"the index must be one of clknn.faiss, not {type(index)}")
    return index


def order_within_runs(ids: Numbers, limits: Numbers) -> Numbers:
    """Sorts each run of ids between two limits."""
    runs = np.arange(len(limits) - 1).repeat(np.diff(limits))
    least = int(ids.min(initial=0))
    span = int(ids.max(initial=0)) - least + 1
    # One sort of numbers is several times as fast as a sort by two.
    if span * len(limits) < 2**63:
        return (runs * span + (ids - least)).argsort()
    return np.lexsort((ids, runs))


def no_rows(kind: Kind, d: int, device: DeviceChoice) -> Rows:
    columns, rest = divmod(as_count(d, "d"), kind.dimensions_per_column)
    if rest:
        raise ValueError(f"d is {d}; a number of bits must be a multiple of 8")
    return Rows(Collection(columns, dtype=kind.row_type, metric=kind.metric, device=device), device)


class Index(AnyIndex):
    """The base of the indexes of float32 rows."""


class IndexBinary(AnyIndex):
    """The base of the indexes of bits."""


@plain_signatures
class IndexFlat(Index):
    """Rows of `d` float32 values, whose ids are their positions."""

    def __init__(self, d: int, metric: int = METRIC_L2, *, device: DeviceChoice = None) -> None:
        self._hold(no_rows(kind_for(metric), d, device))


@plain_signatures
class IndexFlatL2(IndexFlat):
    """Rows of `d` float32 values. A distance is the square of the Euclidean one."""

    def __init__(self, d: int, *, device: DeviceChoice = None) -> None:
        super().__init__(d, METRIC_L2, device=device)


@plain_signatures
class IndexFlatIP(IndexFlat):
    """Rows of `d` float32 values. A distance is the inner product, and the largest is best."""

    def __init__(self, d: int, *, device: DeviceChoice = None) -> None:
        super().__init__(d, METRIC_INNER_PRODUCT, device=device)


@plain_signatures
class IndexBinaryFlat(IndexBinary):
    """Rows of `d` bits, packed in uint8. A distance is the number of bits that differ."""

    def __init__(self, d: int, *, device: DeviceChoice = None) -> None:
        self._hold(no_rows(BINARY, d, device))


def flat_of(rows: Rows) -> AnyIndex:
    classes: dict[str, type[AnyIndex]]
    classes = {"sqeuclidean": IndexFlatL2, "dot": IndexFlatIP, "hamming": IndexBinaryFlat}
    return classes.get(rows.collection.metric, IndexFlat)._of(rows)


class Int64Vector:
    """A map's ids, with the methods that programs call on Faiss's vector of them."""

    def __init__(self, ids: Numbers) -> None:
        self._ids = ids

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._ids, dtype)

    def at(self, position: int) -> int:
        return int(self._ids[position])

    def size(self) -> int:
        return len(self._ids)


@plain_signatures
class AnyMap(AnyIndex):
    """An index whose ids are the caller's. The flat `index` within it has the same rows."""

    index: AnyIndex

    def __init__(self, index: AnyIndex) -> None:
        if isinstance(checked_index(index), AnyMap):
            raise TypeError("the index must be a flat one of clknn.faiss, not a map")
        if index.ntotal:
            raise ValueError(f"the index must be empty, and it has {index.ntotal} rows")
        if index._rows.ids_in:
            # It belongs to another map, which must not get this one's rows.
            index = flat_of(no_rows(index._kind, index.d, index._rows.device))
        self.index, index._rows.ids_in = index, "keys"
        self._hold(index._rows)

    def _hold(self, rows: Rows) -> None:
        super()._hold(rows)
        if "index" not in vars(self):
            self.index = flat_of(rows)

    @property
    def id_map(self) -> Int64Vector:
        """The id of each row of `index`, at this moment."""
        return Int64Vector(self._listing()[1])

    def add_with_ids(self, x: ArrayLike, ids: Integers) -> None:
        """Adds `(n, d)` rows, each with any int64 as its id. Several rows may have the same."""
        points, numbers = self._kind.rows(x, "the points"), as_numbers(ids)
        if len(numbers) != (count := len(np.asarray(points))):
            raise ValueError(f"there are {len(numbers)} ids for {count} points")
        self._rows.add(points, numbers)

    def _append(self, other: AnyIndex, add_id: int) -> None:
        keys, ids = other._listing()
        # Python's integers do not wrap around, so an id that grows too large is an error.
        self.add_with_ids(other._rows.named(keys), ids.astype(object) + add_id if add_id else ids)

    def _ids_of(self, keys: Numbers) -> Numbers:
        return self._rows.ids_of(keys)

    def _listing(self) -> tuple[Numbers, Numbers]:
        return self._rows.listing()

    def _last_keys_with(self, ids: Numbers) -> Numbers:
        return self._rows.last_keys_with(ids)

    def _all_keys_with(self, ids: Numbers) -> Numbers:
        return self._rows.all_keys_with(ids)


class IndexIDMap(AnyMap, Index):
    """Rows with ids of your choice. The empty `index` gives the dimensions, metric and device."""


class IndexIDMap2(IndexIDMap):
    """The same as an `IndexIDMap`. In Faiss, only this one has `reconstruct`."""


class IndexBinaryIDMap(AnyMap, IndexBinary):
    """An `IndexIDMap` for an `IndexBinaryFlat`."""


class IndexBinaryIDMap2(IndexBinaryIDMap):
    """An `IndexIDMap2` for an `IndexBinaryFlat`."""


MAPS: dict[str, type[AnyMap]] = {
    each.__name__: each for each in (IndexIDMap, IndexIDMap2, IndexBinaryIDMap, IndexBinaryIDMap2)
}


def public_class(index: AnyIndex) -> type[AnyIndex]:
    """The class that it has once it has been written and read."""
    if not isinstance(index, AnyMap):
        return type(flat_of(index._rows))
    return next(each for each in type(index).__mro__ if each in MAPS.values())
