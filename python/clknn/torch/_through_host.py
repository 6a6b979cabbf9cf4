"""Moves tensors to the search and its results back, by way of the host's memory.

This serves CPU tensors, and those on any GPU that the CUDA launcher does not.
"""

import functools
import warnings
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

import clknn
from clknn import _native
from clknn._devices import engine_for
from clknn._exact import in_standard_mode
from clknn.torch._card import default_selector, refuse_capture
from clknn.torch._search import Parts, Search, distance_type

# A copy to or from these is several times as fast if the host's side is pinned.
_OVER_A_BUS = ("cuda", "xpu")


class HostSearcher:
    """An index of the points of one search, which answers any search of the same points."""

    def __init__(self, search: Search, kind: type[clknn.Index] = clknn.Index) -> None:
        self._index = kind(
            to_numpy(search.points),
            metric=search.metric,
            device=_selector_for(search),
            offsets=_if_given(search.offsets),
            box=_if_given(search.box),
            invalid="skip" if search.skips_invalid else "raise",
        )

    def prepare(self, search: Search, queries: int, k: int) -> None:
        self._index.prepare(queries, k)

    def answer(self, search: Search, form: str, number: int) -> Parts:
        arrays = self._arrays(search, form, number)
        tensors: list[Any] = [None if each is None else _to_tensor(each, search) for each in arrays]
        return Parts(*tensors)

    def _arrays(self, search: Search, form: str, number: int) -> tuple[NDArray[Any] | None, ...]:
        index, radius, options = self._index, search.radius, _filters(search)
        if form == "clusters":
            return (index.clusters(radius, number, **options),)
        if form == "pairs":
            return (index.pairs(radius, **options),)
        if form == "measured pairs":
            pairs, distances = index.pairs(radius, distances=True, **options)
            return pairs, None, distances

        queries = _if_given(search.queries)
        if queries is None:
            options["include_self"] = search.include_self
        else:
            options["query_offsets"] = _if_given(search.query_offsets)
        if form == "nearest":
            options |= {"max_distance": radius, "pad": search.pads}
            if queries is None:
                nearest = index.graph(number, **options)
            else:
                nearest = index.search(
                    queries, number, candidates=_if_given(search.candidates), **options
                )
            return nearest.indices, None, nearest.distances
        if queries is None:
            found = index.radius_graph(radius, **options)
        elif form == "counts":
            return (index.count(queries, radius, **options),)
        else:
            found = index.radius(queries, radius, **options)
        if form == "matches":
            return found.indices, found.offsets, found.distances
        counts = np.diff(found.offsets)
        return (np.stack([found.indices, np.arange(len(counts)).repeat(counts)]),)


def neighbours_through_host(search: Search, cells: "_native.Cells", half: bool) -> Parts:
    positions, offsets = to_numpy(search.points), _if_given(search.offsets)
    found = clknn.neighbour_list(
        positions, search.radius, *cells, half, offsets, _selector_for(search)
    )
    pairs, shifts, distances = (_to_tensor(each, search) for each in found)
    return Parts(pairs, None, distances, shifts)


def _selector_for(search: Search) -> str | None:
    if search.selector is None and (own := default_selector(search.points.device)) is not None:
        return _if_it_opens(own)
    return search.selector


@functools.cache
def _if_it_opens(selector: str) -> str:
    """The caller did not ask for the tensors' card, so it must not fail them. `auto` never does.

    A card in exclusive-process mode refuses OpenCL's context beside CUDA's.
    """
    try:
        engine_for(selector, None)
    except (RuntimeError, MemoryError) as error:
        message = f"clknn cannot open the tensors' card, and searches on `auto`: {error}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
        return "auto"
    return selector


def to_numpy(tensor: Tensor) -> NDArray[Any]:
    refuse_capture(tensor.device)
    tensor = tensor.detach()
    if tensor.device.type in _OVER_A_BUS:
        pinned = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu", pin_memory=True)
        tensor = pinned.copy_(tensor)
    tensor = tensor.cpu()
    # NumPy lacks this type, and float32 holds each of its values.
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)


def _if_given(tensor: Tensor | None) -> NDArray[Any] | None:
    return None if tensor is None else to_numpy(tensor)


def _filters(search: Search) -> dict[str, Any]:
    options: dict[str, Any] = {"filter": _if_given(search.filter)}
    if search.point_labels is not None:
        labels = to_numpy(search.point_labels), _if_given(search.query_labels)
        options["same_label" if search.wants_same_label else "other_labels"] = labels
    return options


@in_standard_mode
def _to_tensor(array: NDArray[Any], search: Search) -> Tensor:
    tensor = torch.from_numpy(array)
    if tensor.is_floating_point():
        # Apple's GPUs have no float64, so the rounding comes before the move.
        tensor = tensor.to(distance_type(search))
    holder = search.points.device
    if holder.type in _OVER_A_BUS:
        return tensor.pin_memory().to(holder, non_blocking=True)
    return tensor.to(holder)
