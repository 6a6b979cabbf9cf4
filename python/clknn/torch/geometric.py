"""torch_cluster's searches, with its arguments, for PyTorch Geometric's layers and transforms.

Each returns edges as a `(2, edges)` tensor of rows. A `batch` gives each row's cloud, and must be
sorted. `num_workers` and `batch_size` have no effect. `device` and `box` are as in `clknn.torch`.

For a library that imports torch_cluster itself, first set
`sys.modules["torch_cluster"] = clknn.torch.geometric`.
"""

import math
from collections.abc import Callable
from typing import NoReturn

from torch import Tensor

from clknn._arrays import as_radius
from clknn._devices import DeviceChoice
from clknn._help import plain_signatures
from clknn.torch import _graphs
from clknn.torch._arguments import Values, as_integers, of_points, with_admission, with_queries
from clknn.torch._between import edges_between

__all__ = ["knn", "knn_graph", "radius", "radius_graph"]


@plain_signatures
def knn(
    x: Tensor,
    y: Tensor,
    k: int,
    batch_x: Tensor | None = None,
    batch_y: Tensor | None = None,
    cosine: bool = False,
    num_workers: int = 1,
    batch_size: int | None = None,
    *,
    device: DeviceChoice = None,
    box: Values = None,
) -> Tensor:
    """Pairs each row of `y` with its `k` nearest in `x`. The first row of the result indexes `y`."""
    limits = _graphs._positive(k, "k"), math.inf
    return _between((x, y), (batch_x, batch_y), limits, cosine, device, box)


@plain_signatures
def radius(
    x: Tensor,
    y: Tensor,
    r: float,
    batch_x: Tensor | None = None,
    batch_y: Tensor | None = None,
    max_num_neighbors: int | None = 32,
    num_workers: int = 1,
    batch_size: int | None = None,
    *,
    device: DeviceChoice = None,
    box: Values = None,
) -> Tensor:
    """Pairs each row of `y` with those of `x` that are nearer than `r`, as `knn` does.

    A row keeps its nearest `max_num_neighbors`, or all if that is `None`.
    """
    most = max_num_neighbors
    limits = None if most is None else _graphs._positive(most, "max_num_neighbors"), _below(r)
    edges = _between((x, y), (batch_x, batch_y), limits, False, device, box)
    return edges if r else edges[:, :0]


@plain_signatures
def knn_graph(
    x: Tensor,
    k: int,
    batch: Tensor | None = None,
    loop: bool = False,
    flow: str = "source_to_target",
    cosine: bool = False,
    num_workers: int = 1,
    batch_size: int | None = None,
    *,
    device: DeviceChoice = None,
    box: Values = None,
) -> Tensor:
    """The edges to each point from its `k` nearest, as in `clknn.torch.knn_graph`."""
    return _graphs.knn_graph(x, k, batch, loop, flow, cosine, device=device, box=box)


@plain_signatures
def radius_graph(
    x: Tensor,
    r: float,
    batch: Tensor | None = None,
    loop: bool = False,
    max_num_neighbors: int | None = 32,
    flow: str = "source_to_target",
    num_workers: int = 1,
    batch_size: int | None = None,
    *,
    device: DeviceChoice = None,
    box: Values = None,
) -> Tensor:
    """As `clknn.torch.radius_graph`, but it leaves out a point at exactly the distance `r`."""
    most = max_num_neighbors
    edges = _graphs.radius_graph(x, _below(r), batch, loop, most, flow, device=device, box=box)
    return edges if r else edges[:, :0]


def _below(r: float) -> float:
    """The greatest distance that is less than `r`. There is none below 0, which stays."""
    reach = as_radius(r)
    return math.nextafter(reach, 0) if 0 < reach < math.inf else reach


def _between(
    sets: tuple[Tensor, Tensor],
    batches: tuple[Tensor | None, Tensor | None],
    limits: tuple[int | None, float],
    cosine: bool,
    device: DeviceChoice,
    box: Values,
) -> Tensor:
    x, y = _graphs.as_matrix(sets[0], "x"), _graphs.as_matrix(sets[1], "y")
    search = of_points(x, "cosine" if cosine else "euclidean", device, None)
    search = with_admission(with_queries(search, y, None), box)
    batch_x = as_integers(batches[0], "batch_x", x.shape[0])
    batch_y = as_integers(batches[1], "batch_y", y.shape[0])
    return edges_between(search, batch_x, batch_y, *limits)


def _missing(name: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise NotImplementedError(f"clknn has only torch_cluster's searches, and not its {name}")

    return refuse


# PyTorch Geometric imports these beside the searches.
fps, graclus_cluster, grid_cluster, nearest, random_walk = map(
    _missing, ("fps", "graclus_cluster", "grid_cluster", "nearest", "random_walk")
)
