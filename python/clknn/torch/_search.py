"""A search in the form that an operator takes: tensors, numbers and text."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor


class Search(NamedTuple):
    """All of a search but its k. An operator takes these fields as its arguments, in this order."""

    points: Tensor
    queries: Tensor | None
    """`None` for the points themselves."""
    metric: str
    selector: str | None
    handle: Tensor | None = None
    """Names an index that was already built from the points."""
    offsets: Tensor | None = None
    query_offsets: Tensor | None = None
    lengths: Tensor | None = None
    query_lengths: Tensor | None = None
    filter: Tensor | None = None
    point_labels: Tensor | None = None
    query_labels: Tensor | None = None
    wants_same_label: bool = True
    include_self: bool = False
    radius: float = math.inf
    box: Tensor | None = None
    pads: bool = False
    skips_invalid: bool = False
    candidates: Tensor | None = None
    """They have the shape of the queries, but for the last dimension."""

    def but(self, **changes: Any) -> "Search":
        """Does what `_replace` does, which PyTorch 2.5 cannot compile."""
        fields: list[Any] = list(self)
        for name, value in changes.items():
            fields[_POSITIONS[name]] = value
        return Search(*fields)


FIELDS = Search._fields
_POSITIONS = {name: position for position, name in enumerate(FIELDS)}
SCHEMA = (
    "Tensor points, Tensor? queries, str metric, str? selector, Tensor? handle, Tensor? offsets, "
    "Tensor? query_offsets, Tensor? lengths, Tensor? query_lengths, Tensor? filter, "
    "Tensor? point_labels, Tensor? query_labels, bool wants_same_label, bool include_self, "
    "float radius, Tensor? box=None, bool pads=False, bool skips_invalid=False, "
    "Tensor? candidates=None"
)


class Parts(NamedTuple):
    """The tensors of a result. Its form says which it has, and what the first holds."""

    indices: Tensor
    offsets: Tensor | None = None
    distances: Tensor | None = None
    shifts: Tensor | None = None


def empty_parts(search: Search, form: str, length: Any) -> Parts:
    """Room for a result whose lists have so many entries, or for the nearest, whose rows do."""
    empty, shape = search.points.new_empty, queries_of(search).shape[:-1]
    whole, real = torch.int64, distance_type(search)
    if form == "nearest":
        return Parts(
            empty((*shape, length), dtype=whole), None, empty((*shape, length), dtype=real)
        )
    if form == "matches":
        offsets = empty(math.prod(shape) + 1, dtype=whole)
        return Parts(empty(length, dtype=whole), offsets, empty(length, dtype=real))
    if form == "neighbour list":
        shifts = empty((length, 3), dtype=torch.int32)
        return Parts(empty((length, 2), dtype=whole), None, empty(length, dtype=real), shifts)
    if form == "measured pairs":
        return Parts(empty((length, 2), dtype=whole), None, empty(length, dtype=real))
    return Parts(empty({"edges": (2, length), "pairs": (length, 2)}.get(form, shape), dtype=whole))


def queries_of(search: Search) -> Tensor:
    return search.points if search.queries is None else search.queries


def detached(search: Search) -> Search:
    queries = None if search.queries is None else search.queries.detach()
    return search.but(points=search.points.detach(), queries=queries)


def distance_type(search: Search) -> torch.dtype:
    dtype, other = search.points.dtype, queries_of(search).dtype
    if other != dtype:
        dtype = torch.promote_types(dtype, other)
    return dtype if dtype.is_floating_point else torch.get_default_dtype()
