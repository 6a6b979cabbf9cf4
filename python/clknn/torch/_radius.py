"""A radius search whose results stay on the tensors' device.

It is made of searches for the k nearest within the radius. A query whose row comes back full is
asked again, with a larger k.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from clknn.torch._search import Search, queries_of

Nearest = Callable[[Search, int], tuple[Tensor, Tensor]]

# The first is the largest k that the fastest paths serve.
_FIRST_K, _GROWTH, _ENTRIES_PER_SEARCH = 32, 8, 2**24


def within_by_growing_k(nearest: Nearest, search: Search) -> tuple[Tensor, Tensor, Tensor]:
    points, count = search.points, math.prod(queries_of(search).shape[:-1])
    most_k, skips_self = points.shape[-2], search.queries is None and not search.include_self
    # A part of the points is not the points themselves, so each is left out of its own row here.
    search = search.but(include_self=True)
    k, parts = min(_FIRST_K, most_k), []
    asked = [(torch.arange(count, device=points.device), search)]
    while asked:
        full_rows = []
        for rows, part in asked:
            indices, distances = (each.view(len(rows), k) for each in nearest(part, k))
            is_full = (indices[:, -1] >= 0) & (k < most_k)
            is_kept = (indices >= 0) & ~is_full.unsqueeze(1)
            if skips_self:
                is_kept &= indices != rows.unsqueeze(1) % most_k
            kept = is_kept.nonzero(as_tuple=True)
            parts.append((rows[kept[0]], indices[kept], distances[kept]))
            full_rows.append(rows[is_full])
        k = min(k * _GROWTH, most_k)
        pieces = torch.split(torch.cat(full_rows), max(1, _ENTRIES_PER_SEARCH // k))
        asked = [(rows, _for_rows(search, rows)) for rows in pieces if len(rows)]

    owners, indices, distances = (torch.cat(each) for each in zip(*parts, strict=True))
    if len(parts) > 1:
        owners, order = owners.sort(stable=True)
        indices, distances = indices[order], distances[order]
    offsets = torch.searchsorted(owners, torch.arange(count + 1, device=points.device))
    return offsets, indices, distances


def _for_rows(search: Search, rows: Tensor) -> Search:
    """The same search for these queries alone. The rows ascend."""
    queries, labels = queries_of(search), search.query_labels
    starts = search.offsets if search.queries is None else search.query_offsets
    if queries.ndim == 3:
        starts = torch.arange(len(queries) + 1) * queries.shape[1]
    if starts is not None:
        starts = torch.searchsorted(rows, starts.to(rows.device, torch.int64).contiguous())
    return search.but(
        queries=_picked(queries.flatten(0, -2), rows),
        query_offsets=starts,
        query_labels=None if labels is None else _picked(labels.flatten(), rows),
    )


def _picked(values: Tensor, rows: Tensor) -> Tensor:
    return values.to(rows.device).index_select(0, rows)
