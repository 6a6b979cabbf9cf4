"""The edges between two sets of clouds, as an operator."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from clknn.torch._batch import runs_of
from clknn.torch._card import refuse_capture
from clknn.torch._graphs import edges_of
from clknn.torch._library import define, is_unobserved
from clknn.torch._search import SCHEMA, Search, detached, queries_of


def edges_between(
    search: Search, batch_x: Tensor | None, batch_y: Tensor | None, most: int | None, radius: float
) -> Tensor:
    """The first row has the queries, and the second their points."""
    arguments = batch_x, batch_y, most, *detached(search).but(radius=radius)
    # Dispatching the operator takes a good part of a small search's time on a card.
    is_direct = search.points.is_cuda and is_unobserved(arguments)
    edges: Tensor = (_untraced if is_direct else _operator)(*arguments)
    return edges


def _offsets(batch_x: Tensor | None, batch_y: Tensor | None, search: Search) -> list[NDArray[Any]]:
    """Of the clouds that either side has. Without a `batch`, all rows are in cloud 0."""
    sides = [
        (np.array([0, len(rows)]), np.zeros(1, np.int64)) if batch is None else runs_of(batch)
        for batch, rows in ((batch_x, search.points), (batch_y, queries_of(search)))
    ]
    clouds = np.union1d(sides[0][1], sides[1][1])
    if len(clouds) > 1 and (batch_x is None or batch_y is None):
        raise ValueError("there are several clouds, so give both batch_x and batch_y")
    return [np.append(starts[own.searchsorted(clouds)], starts[-1]) for starts, own in sides]


def _kernel(
    batch_x: Tensor | None, batch_y: Tensor | None, most: int | None, *fields: Any
) -> Tensor:
    search = Search(*fields)
    points, queries = search.points, queries_of(search)
    refuse_capture(points.device)
    if len(points) == 0 or len(queries) == 0:
        return points.new_empty((2, 0), dtype=torch.int64)
    offsets, query_offsets = _offsets(batch_x, batch_y, search)
    if len(offsets) > 2:
        search = search.but(
            offsets=torch.from_numpy(offsets), query_offsets=torch.from_numpy(query_offsets)
        )
    return edges_of(search, most, np.diff(offsets), flips=True)


_untraced = torch.compiler.disable(_kernel)  # type: ignore[no-untyped-call, unused-ignore]


def _fake(_x: object, _y: object, _most: object, points: Tensor, *_: object) -> Tensor:
    return points.new_empty((2, torch.library.get_ctx().new_dynamic_size()), dtype=torch.int64)


_operator = define(
    f"edges_between(Tensor? batch_x, Tensor? batch_y, SymInt? most, {SCHEMA}) -> Tensor",
    kernel=_kernel,
    fake=_fake,
)
