"""Exact nearest neighbours of PyTorch tensors, with gradients through the distances.

OpenCL cannot read CUDA's memory. So tensors on a GPU are copied to the host and from there to the
card again, and the results come back the same way.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

import clknn
from clknn._devices import DeviceChoice

__all__ = ["Neighbours", "knn"]

_EARTH_RADIUS = 6_371_008.8


class Neighbours(NamedTuple):
    """A row for each query, best first. A short row ends in -1, at an infinite distance."""

    indices: Tensor
    distances: Tensor


def knn(
    points: Tensor,
    queries: Tensor,
    k: int,
    *,
    metric: str = "euclidean",
    device: DeviceChoice = None,
    offsets: Tensor | ArrayLike | None = None,
    query_offsets: Tensor | ArrayLike | None = None,
    max_distance: float = math.inf,
    filter: Tensor | ArrayLike | None = None,
    same_label: tuple[Tensor, Tensor] | None = None,
    other_labels: tuple[Tensor, Tensor] | None = None,
) -> Neighbours:
    """Finds the `k` nearest points for each query, as `clknn.knn` does.

    The inputs are `(n, d)` and `(m, d)`, or `(batch, n, d)` and `(batch, m, d)`. The results are on
    their device. The distances are the float64 ones, rounded to the inputs' dtype, or for integer
    inputs to the default one. Gradients reach both inputs, and are 0 at a distance of 0.

    `device` is the OpenCL device. For CUDA tensors the default is the card that holds them.
    """
    for name, tensor in (("points", points), ("queries", queries)):
        if not isinstance(tensor, Tensor):
            raise TypeError(f"the {name} must be a tensor, not {type(tensor).__name__}")
    if points.device != queries.device:
        raise ValueError(f"the points are on {points.device} and the queries on {queries.device}")

    host_points = _on_host(points)
    index = clknn.Index(
        host_points,
        metric=metric,
        device=_selector_for(points.device) if device is None else device,
        offsets=_on_host(offsets),
    )
    found = index.search(
        host_points if queries is points else _on_host(queries),
        k,
        query_offsets=_on_host(query_offsets),
        max_distance=max_distance,
        filter=_on_host(filter),
        same_label=_on_host(same_label),
        other_labels=_on_host(other_labels),
    )
    dtype = torch.promote_types(points.dtype, queries.dtype)
    if not dtype.is_floating_point:
        dtype = torch.get_default_dtype()
    indices = torch.from_numpy(found.indices).to(points.device)
    distances = torch.from_numpy(found.distances).to(dtype).to(points.device)
    if torch.is_grad_enabled() and (points.requires_grad or queries.requires_grad):
        recomputed = _recompute(points, queries, indices, index.metric)
        distances = _GradientOf.apply(recomputed.to(dtype), distances)  # type: ignore[no-untyped-call, unused-ignore]
    return Neighbours(indices, distances)


def _on_host(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_on_host(each) for each in value]
    return _to_numpy(value) if isinstance(value, Tensor) else value


def _to_numpy(tensor: Tensor) -> NDArray[Any]:
    tensor = tensor.detach().cpu()
    # NumPy lacks this type, and float32 holds each of its values.
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)


def _selector_for(device: torch.device) -> str | None:
    """CUDA and OpenCL number the cards in different orders, but agree on their UUIDs."""
    if device.type != "cuda":
        return None
    return f"uuid:{torch.cuda.get_device_properties(device).uuid}"


class _GradientOf(torch.autograd.Function):
    """Has the value of `exact` and the gradient of `recomputed`."""

    @staticmethod
    def forward(context: Any, recomputed: Tensor, exact: Tensor) -> Tensor:
        return exact.clone()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient, None


def _recompute(points: Tensor, queries: Tensor, indices: Tensor, metric: str) -> Tensor:
    """The distances of the pairs that were found, in operations that autograd can follow."""
    rows = indices.clamp(min=0)
    if points.ndim == 3:
        starts = torch.arange(len(points), device=rows.device) * points.shape[1]
        rows = rows + starts.reshape(-1, *[1] * (rows.ndim - 1))
    dtype = torch.promote_types(_working_type(points), _working_type(queries))
    neighbours = points.flatten(end_dim=-2)[rows].to(dtype)
    distances = _FORMULAS[metric](neighbours, queries.unsqueeze(-2).to(dtype))
    return distances.where(indices >= 0, 0.0)


def _working_type(tensor: Tensor) -> torch.dtype:
    """Squares overflow too soon in 16 bits, and float32 rounds integers of more than 16."""
    is_wide_integer = not tensor.is_floating_point() and tensor.element_size() > 2
    # Apple's GPUs have no float64.
    is_wide = tensor.dtype == torch.float64 or (is_wide_integer and not tensor.is_mps)
    return torch.float64 if is_wide else torch.float32


def _length(vectors: Tensor) -> Tensor:
    """Unlike the root of a sum, this has a finite gradient at zero."""
    length: Tensor = torch.linalg.vector_norm(vectors, dim=-1)
    return length


def _on_sphere(degrees: Tensor) -> Tensor:
    latitude, longitude = degrees.deg2rad().unbind(-1)
    across = latitude.cos()
    return torch.stack([across * longitude.cos(), across * longitude.sin(), latitude.sin()], -1)


def _haversine(points: Tensor, queries: Tensor) -> Tensor:
    points, queries = _on_sphere(points), _on_sphere(queries)
    return 2 * _EARTH_RADIUS * torch.atan2(_length(points - queries), _length(points + queries))


# The metrics on bits take integers, which have no gradients.
_FORMULAS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "euclidean": lambda p, q: _length(p - q),
    "sqeuclidean": lambda p, q: (p - q).square().sum(-1),
    "cosine": lambda p, q: 1 - (p * q).sum(-1) / (_length(p) * _length(q)),
    "dot": lambda p, q: -(p * q).sum(-1),
    "manhattan": lambda p, q: (p - q).abs().sum(-1),
    "chebyshev": lambda p, q: (p - q).abs().amax(-1),
    "haversine": _haversine,
}
