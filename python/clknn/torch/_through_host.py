"""Moves tensors to the search and its results back, by way of the host's memory.

OpenCL cannot read the memory of PyTorch's GPUs. This is the only module that hands points to the
library, so another way to reach the card has only `Searcher` to replace.
"""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

import clknn
from clknn.torch._card import default_selector
from clknn.torch._search import Search, distance_type


class Searcher:
    """An index of the points of one search, which answers any search of the same points."""

    def __init__(self, search: Search) -> None:
        holder = search.points.device
        self._index = clknn.Index(
            to_numpy(search.points),
            metric=search.metric,
            device=default_selector(holder) if search.selector is None else search.selector,
            offsets=_if_given(search.offsets),
        )

    def nearest(self, search: Search, k: int) -> tuple[Tensor, Tensor]:
        options = _options(search)
        options["max_distance"] = search.radius
        if search.queries is None:
            found = self._index.graph(k, **options)
        else:
            found = self._index.search(to_numpy(search.queries), k, **options)
        return _to_tensor(found.indices, search), _to_tensor(found.distances, search)

    def within(self, search: Search) -> tuple[Tensor, Tensor, Tensor]:
        if search.queries is None:
            found = self._index.radius_graph(search.radius, **_options(search))
        else:
            found = self._index.radius(to_numpy(search.queries), search.radius, **_options(search))
        offsets, indices, distances = (_to_tensor(part, search) for part in found)
        return offsets, indices, distances


def refuse_capture(holder: torch.device) -> None:
    """To be called before anything waits for the card, since a wait would spoil the capture."""
    if holder.type == "cuda" and torch.cuda.is_current_stream_capturing():
        raise RuntimeError(
            "clknn cannot search while a CUDA graph is being captured, because the tensors pass "
            "through the host; search outside the captured region"
        )


def to_numpy(tensor: Tensor) -> NDArray[Any]:
    refuse_capture(tensor.device)
    tensor = tensor.detach().cpu()
    # NumPy lacks this type, and float32 holds each of its values.
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)


def _if_given(tensor: Tensor | None) -> NDArray[Any] | None:
    return None if tensor is None else to_numpy(tensor)


def _options(search: Search) -> dict[str, Any]:
    options: dict[str, Any] = {"filter": _if_given(search.filter)}
    if search.queries is None:
        options["include_self"] = search.include_self
    else:
        options["query_offsets"] = _if_given(search.query_offsets)
    if search.point_labels is not None:
        labels = to_numpy(search.point_labels), _if_given(search.query_labels)
        options["same_label" if search.wants_same_label else "other_labels"] = labels
    return options


def _to_tensor(array: NDArray[Any], search: Search) -> Tensor:
    tensor = torch.from_numpy(array)
    if tensor.is_floating_point():
        # Apple's GPUs have no float64, so the rounding comes before the move.
        tensor = tensor.to(distance_type(search))
    return tensor.to(search.points.device)
