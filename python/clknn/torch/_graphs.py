"""Graphs in the form of PyTorch Geometric: a sorted `batch` vector in, an `edge_index` out."""

import math

import torch
from torch import Tensor

from clknn._arrays import as_count
from clknn._devices import DeviceChoice
from clknn.torch._arguments import as_float, as_integers, of_points
from clknn.torch._library import define
from clknn.torch._search import Search
from clknn.torch._through_host import Searcher, refuse_capture


def knn_graph(
    x: Tensor,
    k: int,
    batch: Tensor | None = None,
    loop: bool = False,
    flow: str = "source_to_target",
    cosine: bool = False,
    *,
    device: DeviceChoice = None,
) -> Tensor:
    """The edges to each point from its `k` nearest, as a `(2, edges)` tensor of rows of `x`.

    `batch` gives each point's cloud, and must be sorted. A small cloud gives fewer edges. With
    `loop`, a point may be one of its own `k`. The first row holds the neighbours, or with
    `flow="target_to_source"` the second does.
    """
    metric = "cosine" if cosine else "euclidean"
    return _edge_index(x, batch, _positive(k, "k"), math.inf, loop, flow, metric, device)


def radius_graph(
    x: Tensor,
    r: float,
    batch: Tensor | None = None,
    loop: bool = False,
    max_num_neighbors: int | None = 32,
    flow: str = "source_to_target",
    *,
    device: DeviceChoice = None,
) -> Tensor:
    """The edges to each point from those at the distance `r` or less, as in `knn_graph`.

    A point keeps its nearest `max_num_neighbors`, or all if that is `None`.
    """
    most = None if max_num_neighbors is None else _positive(max_num_neighbors, "max_num_neighbors")
    return _edge_index(x, batch, most, as_float(r), loop, flow, "euclidean", device)


def _positive(value: int, name: str) -> int:
    count = as_count(value, name)
    if count == 0:
        raise ValueError(f"{name} is 0; it must be 1 or more")
    return count


def _edge_index(
    x: Tensor,
    batch: Tensor | None,
    most: int | None,
    radius: float,
    loop: bool,
    flow: str,
    metric: str,
    device: DeviceChoice,
) -> Tensor:
    if flow not in ("source_to_target", "target_to_source"):
        raise ValueError(f"flow is {flow!r}; it must be 'source_to_target' or 'target_to_source'")
    if not isinstance(x, Tensor):
        raise TypeError(f"x must be a tensor, not {type(x).__name__}")
    if x.ndim not in (1, 2):
        raise ValueError(f"x has the shape {tuple(x.shape)}; it must be (n, d) or (n,)")
    search = of_points(x.unsqueeze(1) if x.ndim == 1 else x, metric, device, None)
    batch = as_integers(batch, "batch", x.shape[0])
    points = search.points.detach()
    edges: Tensor = _edges(points, batch, most, radius, bool(loop), metric, search.selector)
    return edges if flow == "source_to_target" else edges.flip(0)


def _edges_kernel(
    points: Tensor,
    batch: Tensor | None,
    most: int | None,
    radius: float,
    loop: bool,
    metric: str,
    selector: str | None,
) -> Tensor:
    refuse_capture(points.device)
    if len(points) == 0:
        return points.new_empty((2, 0), dtype=torch.int64)
    offsets = None if batch is None else _offsets_of(batch)
    search = Search(
        points, None, metric, selector, offsets=offsets, include_self=loop, radius=radius
    )
    largest = len(points) if offsets is None else int(offsets.diff().max())
    if most is None or most >= largest:
        # Such a limit leaves nothing out, and rows of that many might not fit in memory.
        starts, neighbours, _ = Searcher(search).within(search)
        return torch.stack([neighbours, torch.repeat_interleave(starts.diff())])
    indices, _ = Searcher(search).nearest(search, most)
    centres, ranks = (indices >= 0).nonzero(as_tuple=True)
    return torch.stack([indices[centres, ranks], centres])


def _offsets_of(batch: Tensor) -> Tensor:
    for row in (batch[1:] < batch[:-1]).nonzero()[:1].flatten().tolist():
        before, after = batch[row : row + 2].tolist()
        raise ValueError(
            f"batch must be sorted, but falls from {before} to {after} at row {row + 1}"
        )
    _, sizes = torch.unique_consecutive(batch, return_counts=True)
    return torch.nn.functional.pad(sizes.cumsum(0), (1, 0))


def _edges_fake(points: Tensor, *_: object) -> Tensor:
    return points.new_empty((2, torch.library.get_ctx().new_dynamic_size()), dtype=torch.int64)


_edges = define(
    "edges(Tensor points, Tensor? batch, SymInt? most, float radius, bool loop, str metric, "
    "str? selector) -> Tensor",
    kernel=_edges_kernel,
    fake=_edges_fake,
)
