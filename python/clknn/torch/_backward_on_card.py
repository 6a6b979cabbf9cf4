"""The usual backward pass on a CUDA card, in one kernel where the plain formulas take dozens."""

import torch
from torch import Tensor

from clknn.torch._card import card_for
from clknn.torch._library import is_unobserved
from clknn.torch._on_card import add_slopes
from clknn.torch._pairs import summing_type
from clknn.torch._search import Search, queries_of

_METRICS = frozenset(("euclidean", "sqeuclidean", "cosine", "dot"))

# Weights that an older `vmap` has batched have none.
_has_storage = getattr(torch._C, "_has_storage", lambda _: False)


def has_kernel(search: Search) -> bool:
    """Whether the kernel knows the nearest of such a search."""
    points, queries = search.points, queries_of(search)
    if not (points.is_cuda and is_unobserved((points, queries))) or search.metric not in _METRICS:
        return False
    return search.box is None and (points.ndim == 2 or queries.ndim == 3)


def gradients_on_card(
    search: Search, indices: Tensor, weights: Tensor, are_wanted: tuple[bool, ...]
) -> list[Tensor | None] | None:
    """By the points and by the queries, or `None` where more than their values is asked for."""
    rows = search.points, queries_of(search)
    is_plain = not torch.is_grad_enabled() and is_unobserved((weights,)) and _has_storage(weights)
    if not is_plain or torch.are_deterministic_algorithms_enabled():
        return None
    if (card := card_for(search.points, search.selector)) is None:
        return None
    real = summing_type(*rows)
    sums = [
        own.new_zeros(own.shape, dtype=real) if is_wanted else None
        for own, is_wanted in zip(rows, are_wanted, strict=True)
    ]
    add_slopes(card, search, indices, weights.to(real).resolve_neg().contiguous(), sums)
    return [
        None if total is None else total.to(own.dtype)
        for own, total in zip(rows, sums, strict=True)
    ]
