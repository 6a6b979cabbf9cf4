"""The searches as PyTorch operators. They have no derivatives; `_derivatives` adds those."""

import math
from typing import Any

import torch
from torch import Tensor

from clknn.torch._card import refuse_capture
from clknn.torch._handles import searcher_of
from clknn.torch._library import define, is_unobserved
from clknn.torch._padding import nearest_in_padded
from clknn.torch._search import FIELDS, SCHEMA, Search, detached, distance_type, queries_of
from clknn.torch._searchers import nearest_once, new_searcher


def find_nearest(search: Search, k: int) -> tuple[Tensor, Tensor]:
    """The operator `nearest`. Dispatching it takes a good part of a small search's time on a card,
    so its kernel is called directly where nothing could tell."""
    is_direct = search.points.is_cuda and is_unobserved(search)
    found: tuple[Tensor, Tensor] = (
        _untraced(search, k) if is_direct else nearest(k, *detached(search))
    )
    return found


def _answer(search: Search, k: int) -> tuple[Tensor, Tensor]:
    refuse_capture(search.points.device)
    if search.handle is not None:
        return searcher_of(search.handle).nearest(search, k)
    if search.lengths is None and search.query_lengths is None:
        return nearest_once(search, k)
    return nearest_in_padded(search, k)


_untraced = torch.compiler.disable(_answer)  # type: ignore[no-untyped-call, unused-ignore]


def _nearest_kernel(k: int, *fields: Any) -> tuple[Tensor, Tensor]:
    return _answer(Search(*fields), k)


def _nearest_fake(k: int, *fields: Any) -> tuple[Tensor, Tensor]:
    search = Search(*fields)
    return _empty_results(search, (*queries_of(search).shape[:-1], k))


def _nearest_vmap(
    info: Any, dimensions: tuple[int | None, ...], k: int, *fields: Any
) -> tuple[tuple[Tensor, Tensor], tuple[int, int]]:
    mapped = {
        name: field.movedim(dimension, 0)
        for name, field, dimension in zip(FIELDS, fields, dimensions[1:], strict=True)
        if dimension is not None
    }
    search = Search(*fields).but(**mapped)
    if (joined := _as_one_search(search, set(mapped), k)) is not None:
        shape = (*queries_of(search).shape[:-1], k)
        indices, distances = (part.view(shape) for part in nearest(k, *joined))
    else:
        each = [
            nearest(k, *search.but(**{name: field[at] for name, field in mapped.items()}))
            for at in range(info.batch_size)
        ]
        indices, distances = (torch.stack(parts) for parts in zip(*each, strict=True))
    return (indices, distances), (0, 0)


def _as_one_search(search: Search, mapped: set[str], k: int) -> Search | None:
    """One search that does the work of all, where there is one. Mapped dimensions come first."""
    points, queries = search.points, queries_of(search)
    per_row = search.offsets, search.query_offsets, search.point_labels
    if any(field is not None for field in per_row):
        return None
    if mapped == {"queries"} and points.ndim == 2:
        return search.but(queries=queries.flatten(0, -2))
    maps_all_rows = mapped == ({"points"} if search.queries is None else {"points", "queries"})
    is_plain = search.filter is None and search.handle is None
    # A batch would give short rows for a k that one cloud refuses.
    if maps_all_rows and is_plain and points.ndim == queries.ndim == 3 and k < points.shape[1]:
        return search
    return None


def _within_kernel(*fields: Any) -> tuple[Tensor, Tensor, Tensor]:
    search = Search(*fields)
    refuse_capture(search.points.device)
    searcher = new_searcher(search) if search.handle is None else searcher_of(search.handle)
    return searcher.within(search)


def _within_fake(*fields: Any) -> tuple[Tensor, Tensor, Tensor]:
    search = Search(*fields)
    queries = queries_of(search)
    offsets = queries.new_empty(math.prod(queries.shape[:-1]) + 1, dtype=torch.int64)
    return offsets, *_empty_results(search, (torch.library.get_ctx().new_dynamic_size(),))


def _empty_results(search: Search, shape: tuple[Any, ...]) -> tuple[Tensor, Tensor]:
    indices = search.points.new_empty(shape, dtype=torch.int64)
    return indices, search.points.new_empty(shape, dtype=distance_type(search))


nearest = define(
    f"nearest(SymInt k, {SCHEMA}) -> (Tensor, Tensor)",
    kernel=_nearest_kernel,
    fake=_nearest_fake,
    vmap=_nearest_vmap,
)
within = define(
    f"within({SCHEMA}) -> (Tensor, Tensor, Tensor)", kernel=_within_kernel, fake=_within_fake
)
