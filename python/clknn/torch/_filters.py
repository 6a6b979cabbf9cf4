"""Brings masks, labels and candidates into the forms that a search on a CUDA card reads, with no wait."""

import torch
from torch import Tensor

from clknn._ids import as_int64
from clknn._labels import as_labels
from clknn.torch._card import refuse_capture
from clknn.torch._search import Search, queries_of
from clknn.torch._through_host import to_numpy

Entries = tuple[Tensor, int]

_NARROW = frozenset((torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32))


def is_whole_on_card(values: Tensor) -> bool:
    """Whether a mask or labels reach a search with no help from the host."""
    return values.is_cuda and (values.dtype in _NARROW or values.dtype == torch.int64)


def mask_on_card(mask: Tensor, points: Tensor) -> Entries:
    mask = _flat(mask, points, "the filter")
    if mask.dtype != torch.bool:
        raise TypeError(f"the filter has the type {mask.dtype}; it must have a bool for each point")
    return _entries(mask, points)


def labels_on_card(search: Search) -> tuple[Entries, Entries, bool, bool]:
    assert search.point_labels is not None and search.query_labels is not None
    points, queries = search.points, queries_of(search)
    sides = [
        _flat(search.point_labels, points, "the points' labels"),
        _flat(search.query_labels, queries, "the queries' labels"),
    ]
    are_alike = search.point_labels is search.query_labels
    types = {side.dtype for side in sides}
    if not types <= _NARROW | {torch.int64}:
        # NaNs, and integers beside floats, are equal by rules that only the host has.
        arrays = as_labels((to_numpy(sides[0]), to_numpy(sides[1])), (points.shape, queries.shape))
        sides = [torch.from_numpy(side.view("i4")) for side in arrays]
    are_wide = any(side.dtype == torch.int64 for side in sides)
    whole = torch.int64 if are_wide else torch.int32
    of_points, of_queries = (_entries(side.to(whole), points) for side in sides)
    # One address tells the search that the labels allow a pair either way round.
    return (
        of_points,
        of_points if are_alike and queries is points else of_queries,
        search.wants_same_label,
        are_wide,
    )


def candidates_on_card(candidates: Tensor, points: Tensor) -> tuple[Tensor, tuple[int, int]]:
    if candidates.dtype == torch.uint64:
        # int64 would turn the largest into -1, which is none.
        candidates = torch.from_numpy(as_int64(to_numpy(candidates), "the candidates"))
    table, count = _entries(candidates.flatten(0, -2).to(torch.int64), points)
    return table, (count, table.shape[1])


def _flat(values: Tensor, rows: Tensor, what: str) -> Tensor:
    if values.ndim != 1 and values.shape != rows.shape[:-1]:
        shape, expected = tuple(values.shape), tuple(rows.shape[:-1])
        raise ValueError(f"the shape of {what} is {shape}; it must be {expected}")
    return values.flatten()


def _entries(values: Tensor, points: Tensor) -> Entries:
    if values.device != points.device:
        refuse_capture(points.device)
    return values.to(points.device).contiguous(), len(values)
