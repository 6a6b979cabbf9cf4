"""Makes an index from a description, or from another index."""

import copy
import re
from typing import Any

from clknn._devices import DeviceChoice
from clknn._help import plain_signatures
from clknn.faiss._indexes import MAPS, AnyIndex, IndexBinaryFlat, checked_index, flat_of, no_rows
from clknn.faiss._kinds import METRIC_L2, kind_for
from clknn.faiss._refused import ONLY_FLAT

__all__ = [
    "clone_binary_index",
    "clone_index",
    "downcast_IndexBinary",
    "downcast_index",
    "index_binary_factory",
    "index_factory",
]


@plain_signatures
def index_factory(
    d: int, description: str, metric: int = METRIC_L2, *, device: DeviceChoice = None
) -> Any:
    """An index that is described as `Flat`, `IDMap,Flat` or `IDMap2,Flat`."""
    return _described(flat_of(no_rows(kind_for(metric), d, device)), description, "Flat", "Index")


@plain_signatures
def index_binary_factory(d: int, description: str, *, device: DeviceChoice = None) -> Any:
    """An index that is described as `BFlat`, `IDMap,BFlat` or `IDMap2,BFlat`."""
    return _described(IndexBinaryFlat(d, device=device), description, "BFlat", "IndexBinary")


def _described(flat: AnyIndex, description: str, word: str, prefix: str) -> AnyIndex:
    if description == word:
        return flat
    if found := re.fullmatch(f"(IDMap2?),{word}|{word},(IDMap2?)", description):
        return MAPS[prefix + (found[1] or found[2])](flat)
    raise NotImplementedError(
        f"the description {description!r} is not {word}, IDMap,{word} or IDMap2,{word}; {ONLY_FLAT}"
    )


def clone_index(index: AnyIndex) -> Any:
    """A copy, which changes by itself."""
    return copy.deepcopy(checked_index(index))


def downcast_index(index: AnyIndex) -> Any:
    """The index itself, which always has its own class."""
    return checked_index(index)


clone_binary_index, downcast_IndexBinary = clone_index, downcast_index
