"""Graphs in the form of PyTorch Geometric: a sorted `batch` vector in, an `edge_index` out."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from clknn._arrays import as_count, as_radius
from clknn._devices import DeviceChoice
from clknn._help import plain_signatures
from clknn.torch._arguments import Values, as_integers, of_points, with_admission
from clknn.torch._batch import runs_of
from clknn.torch._card import refuse_capture
from clknn.torch._dlpack import Array, as_tensor, in_library, library_of
from clknn.torch._library import define, is_unobserved
from clknn.torch._search import Search
from clknn.torch._searchers import answer_once, nearest_once


@plain_signatures
def knn_graph(
    x: Array,
    k: int,
    batch: Array | None = None,
    loop: bool = False,
    flow: str = "source_to_target",
    cosine: bool = False,
    *,
    device: DeviceChoice = None,
    box: Values = None,
) -> Tensor:
    """The edges to each point from its `k` nearest, as a `(2, edges)` tensor of rows of `x`.

    `batch` gives each point's cloud, and must be sorted. A small cloud gives fewer edges. With
    `loop`, a point may be one of its own `k`. The first row holds the neighbours, or with
    `flow="target_to_source"` the second does. `box` is as in `clknn.Index`.
    """
    metric = "cosine" if cosine else "euclidean"
    return _edge_index(x, batch, _positive(k, "k"), math.inf, loop, flow, metric, device, box)


@plain_signatures
def radius_graph(
    x: Array,
    r: float,
    batch: Array | None = None,
    loop: bool = False,
    max_num_neighbors: int | None = 32,
    flow: str = "source_to_target",
    *,
    device: DeviceChoice = None,
    box: Values = None,
) -> Tensor:
    """The edges to each point from those at the distance `r` or less, as in `knn_graph`.

    A point keeps its nearest `max_num_neighbors`, or all if that is `None`. PyTorch Geometric's
    function leaves out a point at exactly `r`, and keeps the first that it meets.
    """
    most = None if max_num_neighbors is None else _positive(max_num_neighbors, "max_num_neighbors")
    return _edge_index(x, batch, most, as_radius(r), loop, flow, "euclidean", device, box)


def _positive(value: int, name: str) -> int:
    count = as_count(value, name)
    if count == 0:
        raise ValueError(f"{name} is 0; it must be 1 or more")
    return count


def as_matrix(rows: object, name: str) -> Tensor:
    if not isinstance(rows, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(rows).__name__}")
    if rows.ndim not in (1, 2):
        raise ValueError(f"{name} has the shape {tuple(rows.shape)}; it must be (n, d) or (n,)")
    return rows.unsqueeze(1) if rows.ndim == 1 else rows


def _edge_index(
    x: Array,
    batch: Array | None,
    most: int | None,
    radius: float,
    loop: bool,
    flow: str,
    metric: str,
    device: DeviceChoice,
    box: Values,
) -> Tensor:
    if flow not in ("source_to_target", "target_to_source"):
        raise ValueError(f"flow is {flow!r}; it must be 'source_to_target' or 'target_to_source'")
    library, x = library_of(x), as_matrix(as_tensor(x), "x")
    search = of_points(x, metric, device, None)
    points, clouds = search.points.detach(), as_integers(batch, "batch", x.shape[0])
    lengths = with_admission(search, box).box
    arguments = points, clouds, most, radius, bool(loop), metric, search.selector, lengths
    # Dispatching the operator takes a good part of a small search's time on a card.
    edges = (_untraced if points.is_cuda and is_unobserved(arguments) else _edges)(*arguments)
    oriented: Tensor = in_library(library, edges if flow == "source_to_target" else edges.flip(0))
    return oriented


def _edges_kernel(
    points: Tensor,
    batch: Tensor | None,
    most: int | None,
    radius: float,
    loop: bool,
    metric: str,
    selector: str | None,
    box: Tensor | None = None,
) -> Tensor:
    refuse_capture(points.device)
    if len(points) == 0:
        return points.new_empty((2, 0), dtype=torch.int64)
    ends = np.array([0, len(points)]) if batch is None else runs_of(batch)[0]
    offsets = None if batch is None else torch.from_numpy(ends)
    search = Search(
        points, None, metric, selector, offsets=offsets, include_self=loop, radius=radius, box=box
    )
    return edges_of(search, most, ends[1:] - ends[:-1])


def edges_of(search: Search, most: int | None, sizes: NDArray[Any], flips: bool = False) -> Tensor:
    """The points and then their queries, or flipped the reverse. The clouds have these `sizes`."""
    if most is None or most >= sizes.max():
        # Such a limit leaves nothing out, and rows of that many might not fit in memory.
        edges = answer_once(search, "edges", 0).indices
        return edges.flip(0) if flips else edges
    indices, _ = nearest_once(search, most)
    # A point that is its own query may leave itself out.
    if search.radius == math.inf and most + (search.queries is None) <= sizes.min():
        # Every row is full, so the card need not be asked how many edges there are.
        centres = torch.arange(len(indices), device=indices.device).unsqueeze(1).expand_as(indices)
    else:
        centres, ranks = (indices >= 0).nonzero(as_tuple=True)
        indices = indices[centres, ranks]
    return torch.stack([centres, indices] if flips else [indices, centres]).flatten(1)


_untraced = torch.compiler.disable(_edges_kernel)  # type: ignore[no-untyped-call, unused-ignore]


def _edges_fake(points: Tensor, *_: object) -> Tensor:
    return points.new_empty((2, torch.library.get_ctx().new_dynamic_size()), dtype=torch.int64)


_edges = define(
    "edges(Tensor points, Tensor? batch, SymInt? most, float radius, bool loop, str metric, "
    "str? selector, Tensor? box=None) -> Tensor",
    kernel=_edges_kernel,
    fake=_edges_fake,
)
