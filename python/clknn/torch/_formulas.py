"""Each metric's distance between two rows and its slope, in operations that autograd can follow.

They give only derivatives. The values of the distances are always those of the search.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

_EARTH_RADIUS = 6_371_008.8


class Formulas(NamedTuple):
    distance: Callable[[Tensor, Tensor], Tensor]
    slope: Callable[[Tensor, Tensor], Tensor]
    """The gradient by the first row. Every metric is symmetric, so it serves for both rows."""


def _length(vectors: Tensor) -> Tensor:
    """Unlike the root of a sum, this has a finite gradient at zero."""
    length: Tensor = torch.linalg.vector_norm(vectors, dim=-1)
    return length


def _direction(vectors: Tensor) -> Tensor:
    """A vector of no length has the direction 0."""
    length = _length(vectors).unsqueeze(-1)
    return vectors / length.where(length > 0, torch.inf)


def _cosine_slope(own: Tensor, other: Tensor) -> Tensor:
    length = _length(own).unsqueeze(-1)
    own, other = own / length, _direction(other)
    return (own * (own * other).sum(-1, keepdim=True) - other) / length


def _chebyshev_slope(own: Tensor, other: Tensor) -> Tensor:
    """Columns that tie share the slope, as they do in `amax`."""
    difference = own - other
    sizes = difference.abs()
    is_largest = sizes == sizes.amax(-1, keepdim=True)
    return difference.sign() * is_largest / is_largest.sum(-1, keepdim=True)


def _on_sphere(degrees: Tensor) -> Tensor:
    latitude, longitude = degrees.deg2rad().unbind(-1)
    across = latitude.cos()
    return torch.stack([across * longitude.cos(), across * longitude.sin(), latitude.sin()], -1)


def _haversine(own: Tensor, other: Tensor) -> Tensor:
    own, other = _on_sphere(own), _on_sphere(other)
    return 2 * _EARTH_RADIUS * torch.atan2(_length(own - other), _length(own + other))


def _haversine_slope(own: Tensor, other: Tensor) -> Tensor:
    """A step along the bearing to the other place shortens the arc by its own length."""
    # Across the date line, the difference would lose the digits of places that are close.
    turns = ((other - own).detach() / 360).round()
    rise, turn = (other - 360 * turns - own).deg2rad().unbind(-1)
    latitude, other_across = own[..., 0].deg2rad(), other[..., 0].deg2rad().cos()
    # This form keeps its digits for places that are close.
    north = rise.sin() + 2 * latitude.sin() * other_across * (turn / 2).sin().square()
    north, east = _direction(torch.stack([north, other_across * turn.sin()], -1)).unbind(-1)
    return -_EARTH_RADIUS * torch.stack([north, east * latitude.cos()], -1).deg2rad()


# The metrics on bits take integers, which have no derivatives.
FORMULAS = {
    "euclidean": Formulas(lambda a, b: _length(a - b), lambda a, b: _direction(a - b)),
    "sqeuclidean": Formulas(lambda a, b: (a - b).square().sum(-1), lambda a, b: 2 * (a - b)),
    "cosine": Formulas(lambda a, b: 1 - (_direction(a) * _direction(b)).sum(-1), _cosine_slope),
    "dot": Formulas(lambda a, b: -(a * b).sum(-1), lambda a, b: -b),
    "manhattan": Formulas(lambda a, b: (a - b).abs().sum(-1), lambda a, b: (a - b).sign()),
    "chebyshev": Formulas(lambda a, b: (a - b).abs().amax(-1), _chebyshev_slope),
    "haversine": Formulas(_haversine, _haversine_slope),
}
