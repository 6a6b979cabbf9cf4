"""Gives a collection's rows the positions and the ids that they have in Faiss.

A *key* is a row's id in the collection, and never changes. Its *position* counts the rows that were
added before it and are still there. So a removal renumbers the later rows, and moves none.
"""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clknn._collection import Collection
from clknn._columns import Named
from clknn._devices import DeviceChoice

Numbers = NDArray[np.int64]
IdsIn = Literal["keys", "labels"] | None


class Rows:
    """What a flat index shares with the map around it. Below, -1 stands for no row.

    A map's ids are the keys while they can be, so that ties go by id, and the labels then give the
    order. Once an id is negative or repeated, the two swap their jobs.
    """

    def __init__(self, collection: Collection, device: DeviceChoice, ids_in: IdsIn = None) -> None:
        self.collection, self.device, self.ids_in = collection, device, ids_in
        self._listing: tuple[Numbers, Numbers] | None = None
        self._has_gaps = collection._native.next_id() != len(collection)
        labels = collection.labels(collection.ids()) if ids_in == "keys" else ()
        self._next_label = int(np.max(labels, initial=-1)) + 1

    def __reduce__(self) -> tuple[Any, ...]:
        return Rows, (self.collection, self.device, self.ids_in)

    def listing(self) -> tuple[Numbers, Numbers]:
        """The keys by position, and the ids that a map gives them. It is kept until rows are added."""
        listing = self._listing
        if listing is None or len(listing[0]) != len(self.collection):
            keys = self.collection.ids()
            if self.ids_in == "keys":
                keys = keys[self.collection.labels(keys).argsort(kind="stable")]
            listing = self._listing = keys, self.ids_of(keys)
        return listing

    def keys(self) -> Numbers:
        return self.listing()[0]

    def positions_of(self, keys: Numbers) -> Numbers:
        if self._are_keys_positions():
            return keys
        every = self.keys()
        order = every.argsort() if self.ids_in == "keys" else None
        positions, is_row = keys.copy(), keys >= 0
        ranks = every.searchsorted(keys[is_row], sorter=order)
        positions[is_row] = ranks if order is None else order[ranks]
        return positions

    def keys_at(self, positions: Numbers) -> Numbers:
        is_row = (positions >= 0) & (positions < len(self.collection))
        keys = np.where(is_row, positions, -1)
        if not self._are_keys_positions():
            keys[is_row] = self.keys()[positions[is_row]]
        return keys

    def ids_of(self, keys: Numbers) -> Numbers:
        if self.ids_in != "labels":
            return keys
        ids, is_row = keys.copy(), keys >= 0
        ids[is_row] = self.collection.labels(keys[is_row])
        return ids

    def last_keys_with(self, ids: Numbers) -> Numbers:
        """Where the ids are keys, those of no row stay as they are."""
        if self.ids_in == "keys":
            return ids
        keys, own = self.listing()
        is_wanted = np.isin(own, ids)
        last = dict(zip(own[is_wanted].tolist(), keys[is_wanted].tolist(), strict=True))
        return np.array([last.get(id, -1) for id in ids.tolist()], np.int64)

    def all_keys_with(self, ids: Numbers) -> Numbers:
        if self.ids_in == "keys":
            return ids
        keys, own = self.listing()
        return keys[np.isin(own, ids)]

    def add(self, points: ArrayLike, ids: Numbers | None = None) -> None:
        self._listing = None
        if ids is None or self.ids_in == "labels":
            self.collection.add(points, labels=ids)
            return
        first, self._next_label = self._next_label, self._next_label + len(ids)
        try:
            self.collection.add(points, ids, np.arange(first, first + len(ids)))
        except ValueError:
            if self._could_be_keys(ids):
                raise
            keys, renumbered = self.keys(), self._new_collection()
            renumbered.add(self.named(keys), labels=keys)
            renumbered.add(points, labels=ids)
            self._start_again(renumbered, "labels")

    def remove(self, keys: Numbers) -> int:
        listing, self._listing, self._has_gaps = self._listing, None, True
        removed = self.collection.remove(keys)
        if listing is not None:
            # This is many times as fast as listing the collection again.
            stays = np.isin(listing[0], keys, invert=True)
            self._listing = listing[0][stays], listing[1][stays]
        return removed

    def clear(self) -> None:
        self._start_again(self._new_collection(), self.ids_in and "keys")

    def named(self, keys: Numbers) -> ArrayLike:
        """A copy of some rows, for another collection."""
        return Named(self.collection.get(keys), self.collection._column_names())

    def _are_keys_positions(self) -> bool:
        return not self._has_gaps and self.ids_in != "keys"

    def _could_be_keys(self, ids: Numbers) -> bool:
        is_new = (ids >= 0) & ~np.isin(ids, self.collection.ids())
        return len(np.unique(ids[is_new])) == len(ids)

    def _new_collection(self) -> Collection:
        old = self.collection
        return Collection(old.dimensions, dtype=old.dtype, metric=old.metric, device=self.device)

    def _start_again(self, collection: Collection, ids_in: IdsIn) -> None:
        vars(self).update(vars(Rows(collection, self.device, ids_in)))
