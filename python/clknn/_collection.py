"""Points that change, known by id."""

import math
import operator
import os
from collections.abc import Iterator
from typing import Any, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from clknn import _native
from clknn._arrays import as_coordinates, as_count, as_radius
from clknn._closable import Closable
from clknn._columns import Names, column_names, paired
from clknn._devices import DeviceChoice, engine_for
from clknn._elements import DTYPES, element_of
from clknn._help import plain_signatures
from clknn._ids import (
    INT64,
    Integers,
    as_candidates,
    as_ids,
    as_label,
    as_new_ids,
    in_type,
    labels_for,
    query_labels,
)
from clknn._metrics import metric_named
from clknn._progress import Progress, as_progress
from clknn._results import Matches, Neighbours, report_from

Path = str | os.PathLike[str]


@plain_signatures
class Collection(Closable[_native.Collection]):
    """Points that change, each with an id and a label. Any number of threads may use it at once.

    A search gives the answer of float64 brute force over the rows of one moment. Its `indices` are
    ids, and of two rows that tie, the lower id comes first. A call that raises changes nothing.
    One from `Collection.open` has each change on the disk when its call returns. Any other lives in
    memory, until `save` writes it. The first frame that is added gives the columns their names, and
    later frames are paired with those.

    Args:
        dimensions: The number of coordinates in each row.
        dtype: float32, float64, float16, uint8 or int8. Rows of another type are converted, if
            that changes none of their values or the call has `round=True`.
        metric, device, memory_limit: As for an `Index`.

    >>> collection = Collection(2)
    >>> collection.add([[0, 0], [3, 4]], ids=[7, 8]).tolist()
    [7, 8]
    >>> collection.search([[3, 3]], 3).indices.tolist()
    [[8, 7, -1]]
    """

    def __init__(
        self,
        dimensions: int,
        *,
        dtype: DTypeLike = np.float32,
        metric: str = "euclidean",
        device: DeviceChoice = None,
        memory_limit: int | None = None,
    ) -> None:
        columns, element = as_count(dimensions, "the number of dimensions"), element_of(dtype)
        engine, metric = engine_for(device, memory_limit), metric_named(metric)
        self._hold(_native.Collection(engine, columns, element, metric), device, memory_limit)

    @classmethod
    def open(
        cls,
        path: Path,
        dimensions: int | None = None,
        *,
        dtype: DTypeLike | None = None,
        metric: str | None = None,
        device: DeviceChoice = None,
        memory_limit: int | None = None,
        read_only: bool = False,
    ) -> Self:
        """Opens a collection that lives in a file, whose name should end in `.clknn`.

        Each change is on the disk when its call returns, and is there after a kill or a power cut.
        Until it is closed, a second writer gets a `BlockingIOError`.

        Args:
            dimensions: With these, a file that is missing is made.
            dtype, metric: A new file's defaults are float32 and "euclidean". An old file must match
                those that you give, and the dimensions.
            read_only: Maps the file, so that processes share its pages, and refuses changes. The
                collection has the changes that were made before this call, and no later ones.
        """
        columns = None if dimensions is None else as_count(dimensions, "the number of dimensions")
        element = None if dtype is None else element_of(dtype)
        named = None if metric is None else metric_named(metric)
        engine, opened = engine_for(device, memory_limit), cls.__new__(cls)
        native = _native.Collection.open(
            engine, os.fspath(path), columns, element, named, bool(read_only)
        )
        opened._hold(native, device, memory_limit)
        return opened

    def close(self) -> None:
        """Frees its memory, as soon as the calls under way have ended. Later calls are errors.

        If it is open for writing, this folds its log into its file, and lets another writer have
        that. After an `OSError` it is closed all the same, and its changes stay in the log.
        """
        try:
            if (held := self._held) is not None:
                held.close()
        finally:
            super().close()

    def _hold(self, native: _native.Collection, device: DeviceChoice, limit: int | None) -> None:
        self._choose(device, limit)
        self._held, self._metric = native, native.metric()
        self._dimensions, self._dtype = native.columns(), DTYPES[native.element()]

    @property
    def dimensions(self) -> int:
        """The number of coordinates in each row."""
        return self._dimensions

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the coordinates."""
        return self._dtype

    @property
    def metric(self) -> str:
        """How distance is defined."""
        return self._metric

    def __repr__(self) -> str:
        held = self._held
        size = ", closed" if held is None else f" of {held.rows()} rows"
        return f"<clknn.Collection{size}, {self.dimensions} x {self.dtype}, {self.metric}>"

    def __len__(self) -> int:
        return self._native.rows()

    def __contains__(self, id: SupportsIndex) -> bool:
        native, number = self._native, operator.index(id)
        return 0 <= number <= INT64.max and native.contains(number)

    def __iter__(self) -> Iterator[int]:
        return map(int, self.ids())

    def ids(self, *, label: int | None = None) -> NDArray[np.int64]:
        """The ids of all rows, or of those with this label, from the lowest."""
        return self._native.ids() if label is None else self._native.ids_with_label(as_label(label))

    def get(self, ids: Integers) -> NDArray[Any]:
        """A copy of the rows with these ids. An id that no row has is a `KeyError`."""
        wanted = as_ids(ids)
        return self._native.get(wanted.ravel()).reshape(*wanted.shape, self._dimensions)

    def labels(self, ids: Integers) -> NDArray[np.int64]:
        """The labels of the rows with these ids. An id that no row has is a `KeyError`."""
        wanted = as_ids(ids)
        return self._native.labels(wanted.ravel()).reshape(wanted.shape)

    def add(
        self,
        points: ArrayLike,
        ids: Integers | None = None,
        labels: Integers | None = None,
        *,
        round: bool = False,
    ) -> NDArray[np.int64]:
        """Adds `(n, d)` points, and returns their ids. An id that exists is a `ValueError`.

        Without `ids`, they are counted out from above every id that was ever used. `labels` has an
        integer for each row, or one for them all, and the default is 0. With `round`, points
        of another type become the nearest values of the collection's.
        """
        return self._native.add(*self._new_rows(points, ids, labels, round), bool(round))

    def upsert(
        self,
        points: ArrayLike,
        ids: Integers,
        labels: Integers | None = None,
        *,
        round: bool = False,
    ) -> None:
        """Replaces the rows whose ids exist and adds the others, in one change.

        Without `labels`, a row that is replaced keeps its label. `round` is as for `add`.
        """
        self._native.upsert(*self._new_rows(points, ids, labels, round), bool(round))

    def remove(self, ids: Integers) -> int:
        """Removes the rows with these ids, and returns how many there were."""
        return self._native.remove(as_ids(ids).ravel())

    def prepare(self, queries: int, k: int) -> None:
        """As `Index.prepare`. It holds until the next change."""
        self._native.prepare(as_count(queries, "queries"), as_count(k, "k"))

    def search(
        self,
        queries: ArrayLike,
        k: int,
        *,
        only: Integers | None = None,
        exclude: Integers | None = None,
        same_label: Integers | None = None,
        candidates: Integers | None = None,
        max_distance: float = math.inf,
        progress: Progress | None = None,
    ) -> Neighbours:
        """Finds the `k` nearest rows for each query. A row with fewer matches ends in the id -1.

        The results have the shape of the queries, with `k` in place of `d`.

        Args:
            only: The ids that may be found. They need not exist.
            exclude: The ids that may not.
            same_label: A label for each query, or one for them all. Only rows with it are searched.
                For several labels, give each query a list of them, or give one set for all.
            candidates: `(m, c)` ids, such as the hits of an approximate index. Each query searches
                only its own row of them. An id may come twice, and need not exist, as -1 does not.
            max_distance: Leaves out rows that are farther.
            progress: As for a search of an `Index`.
        """
        request, shape = self._request(queries, (only, exclude), same_label, candidates, progress)
        k = as_count(k, "k")
        ids, distances, report = self._native.nearest(request, k, as_radius(max_distance))
        shape = (*shape[:-1], k)
        return Neighbours(ids.reshape(shape), distances.reshape(shape), report_from(report))

    def radius(
        self,
        queries: ArrayLike,
        radius: float,
        *,
        only: Integers | None = None,
        exclude: Integers | None = None,
        same_label: Integers | None = None,
        progress: Progress | None = None,
    ) -> Matches:
        """Finds all rows at this distance or less from each query. The options are `search`'s."""
        request, _ = self._request(queries, (only, exclude), same_label, None, progress)
        offsets, ids, distances, report = self._native.within(request, as_radius(radius))
        return Matches(offsets, ids, distances, report_from(report))

    def save(
        self, path: Path, *, overwrite: bool = False, progress: Progress | None = None
    ) -> None:
        """Writes the rows of this moment to one file, whose name should end in `.clknn`.

        The file is on the disk when this returns. Whatever happens before then, the path has either
        the whole old file or the whole new one. A failure is an `OSError`.

        A path that is open for writing is a `BlockingIOError`. A file that has changed since this
        collection loaded or saved it is a `FileExistsError`, unless you give `overwrite=True`.
        """
        self._native.save(os.fspath(path), bool(overwrite), as_progress(progress))

    @classmethod
    def load(
        cls,
        path: Path,
        *,
        device: DeviceChoice = None,
        memory_limit: int | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Reads a collection's file and its log into memory, on any machine and any device.

        A file that is cut short, damaged or of a newer format is a `ValueError` that says which.
        """
        engine, loaded = engine_for(device, memory_limit), cls.__new__(cls)
        native = _native.Collection.load(engine, os.fspath(path), as_progress(progress))
        loaded._hold(native, device, memory_limit)
        return loaded

    def __getstate__(self) -> dict[str, Any]:
        return {
            "file": self._native.to_bytes(),
            "device": self._given_device,
            "memory_limit": self._memory_limit,
            "attributes": self._attributes(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state["attributes"])
        place = state["device"], state["memory_limit"]
        self._hold(_native.Collection.from_bytes(engine_for(*place), state["file"]), *place)

    def _column_names(self) -> Names:
        return tuple(self._native.column_names() or ())

    def _rows(self, values: ArrayLike, what: str) -> tuple[NDArray[Any], list[str] | None]:
        """The rows with their columns in the collection's order, and the names that are new to it."""
        rows = as_coordinates(values, what)
        if rows.shape == (0,):
            return rows.reshape(0, self._dimensions), None
        if rows.ndim == 0:
            raise ValueError(f"{what} are one number; they must be (n, {self._dimensions})")
        if len(names := column_names(values, rows.ndim)) != self._dimensions:
            return rows, None
        known = self._column_names()
        return paired(rows, names, known, what, self._metric), None if known else list(names)

    def _new_rows(
        self, points: ArrayLike, ids: Integers | None, labels: Integers | None, may_round: bool
    ) -> tuple[NDArray[Any], NDArray[np.uintp] | None, NDArray[np.int64] | None, list[str] | None]:
        rows, names = self._rows(points, "the points")
        if rows.ndim != 2:
            raise ValueError(
                f"the points have the shape {rows.shape}; it must be (n, {self._dimensions})"
            )
        new_ids = None if ids is None else as_new_ids(ids)
        rows = rows if may_round else in_type(rows, self._dtype)
        return rows, new_ids, labels_for(rows.shape, labels), names

    def _request(
        self,
        queries: ArrayLike,
        only_and_excluded: tuple[Integers | None, Integers | None],
        labels: Integers | None,
        candidates: Integers | None,
        progress: Progress | None,
    ) -> tuple["_native.CollectionRequest", tuple[int, ...]]:
        """The request, and the shape in which the caller holds the queries."""
        rows, _ = self._rows(queries, "the queries")
        shape, (only, excluded) = rows.shape, only_and_excluded
        ids = (
            None if only is None else as_ids(only).ravel(),
            None if excluded is None else as_ids(excluded).ravel(),
        )
        matrix = rows if rows.ndim == 2 else rows.reshape(math.prod(shape[:-1]), shape[-1])
        own = query_labels(shape, labels), as_candidates(candidates, shape)
        return (matrix, ids, *own, as_progress(progress)), shape
