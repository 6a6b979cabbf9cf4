"""The searches as PyTorch operators. They have no derivatives; `_derivatives` adds those."""

from typing import Any

import torch
from torch import Tensor

from clknn.torch._card import refuse_capture
from clknn.torch._filters import is_whole_on_card
from clknn.torch._handles import searcher_of
from clknn.torch._library import define, is_recording, is_unobserved
from clknn.torch._padding import nearest_in_padded
from clknn.torch._search import FIELDS, SCHEMA, Parts, Search, detached, empty_parts, queries_of
from clknn.torch._searchers import answer_once, nearest_once

_MOST_K_IN_GRAPH, _MOST_PAIRS_IN_GRAPH = 32, 2**28


def find_nearest(search: Search, k: int) -> tuple[Tensor, Tensor]:
    """The operator `nearest`. Dispatching it takes a good part of a small search's time on a card,
    so its kernel is called directly where nothing could tell."""
    found: tuple[Tensor, Tensor]
    if search.points.is_cuda and is_unobserved(search):
        found = _untraced(search, k)
    else:
        operator = _nearest_in_graph if _gains_from_graph(search, k) else nearest
        found = operator(k, *detached(search))
    return found


def _gains_from_graph(search: Search, k: int) -> bool:
    """Whether a compiler should put the search in its CUDA graphs. There it meets every pair and
    raises nothing, so this is kept to searches that are plain and small."""
    if not (search.points.is_cuda and torch.compiler.is_compiling()) or is_recording():
        return False
    others = search.handle, search.offsets, search.query_offsets, search.selector, search.candidates
    if _is_steered(search) or any(each is not None for each in others):
        return False
    filters = search.filter, search.point_labels, search.query_labels
    if any(each is not None and not is_whole_on_card(each) for each in filters):
        return False
    points, queries = search.points, queries_of(search)
    pairs = points.shape[-2] * queries.numel() // queries.shape[-1]
    are_floats = points.is_floating_point() and queries.is_floating_point()
    return are_floats and k <= _MOST_K_IN_GRAPH and pairs <= _MOST_PAIRS_IN_GRAPH


def _is_steered(search: Search) -> bool:
    """Whether the host has a hand in it, whatever its size. Reading a tensor says so by itself."""
    has_lengths = search.lengths is not None or search.query_lengths is not None
    return has_lengths or search.box is not None or search.skips_invalid


def _answer(search: Search, k: int) -> tuple[Tensor, Tensor]:
    if _is_steered(search):
        refuse_capture(search.points.device)
    if search.handle is not None:
        return _without_offsets(searcher_of(search.handle).answer(search, "nearest", k))
    if search.lengths is None and search.query_lengths is None:
        return nearest_once(search, k)
    return nearest_in_padded(search, k)


_untraced = torch.compiler.disable(_answer)  # type: ignore[no-untyped-call, unused-ignore]


def _nearest_kernel(k: int, *fields: Any) -> tuple[Tensor, Tensor]:
    return _answer(Search(*fields), k)


def _nearest_fake(k: int, *fields: Any) -> tuple[Tensor, Tensor]:
    return _without_offsets(empty_parts(Search(*fields), "nearest", k))


def _nearest_vmap(
    info: Any, dimensions: tuple[int | None, ...], k: int, *fields: Any
) -> tuple[tuple[Tensor, Tensor], tuple[int, int]]:
    # The last fields are left out where they have their defaults.
    mapped = {
        name: field.movedim(dimension, 0)
        for name, field, dimension in zip(FIELDS, fields, dimensions[1:], strict=False)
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
    per_row = search.offsets, search.query_offsets, search.point_labels, search.candidates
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


def _within(search: Search, form: str, min_points: int = 0) -> Parts:
    refuse_capture(search.points.device)
    if search.handle is None:
        return answer_once(search, form, min_points)
    return searcher_of(search.handle).answer(search, form, min_points)


def _unknown(search: Search, form: str) -> Parts:
    has_lists = form not in ("counts", "clusters")
    return empty_parts(search, form, torch.library.get_ctx().new_dynamic_size() if has_lists else 0)


def _offsets_first(parts: Parts) -> tuple[Tensor | None, ...]:
    return parts.offsets, parts.indices, parts.distances


def _without_offsets(parts: Parts) -> tuple[Tensor, Tensor]:
    indices, _, distances, _ = parts
    return indices, indices.new_empty(0) if distances is None else distances


nearest = define(
    f"nearest(SymInt k, {SCHEMA}) -> (Tensor, Tensor)",
    kernel=_nearest_kernel,
    fake=_nearest_fake,
    vmap=_nearest_vmap,
)
_nearest_in_graph = define(
    f"nearest_in_graph(SymInt k, {SCHEMA}) -> (Tensor, Tensor)",
    kernel=_nearest_kernel,
    fake=_nearest_fake,
    vmap=_nearest_vmap,
    can_be_captured=True,
)
within = define(
    f"within({SCHEMA}) -> (Tensor, Tensor, Tensor)",
    kernel=lambda *fields: _offsets_first(_within(Search(*fields), "matches")),
    fake=lambda *fields: _offsets_first(_unknown(Search(*fields), "matches")),
)
# Counts, pairs or clusters, and any distances.
summary = define(
    f"summary(str form, SymInt min_points, {SCHEMA}) -> (Tensor, Tensor)",
    kernel=lambda form, least, *fields: _without_offsets(_within(Search(*fields), form, least)),
    fake=lambda form, _, *fields: _without_offsets(_unknown(Search(*fields), form)),
)
