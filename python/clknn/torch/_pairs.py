"""Arithmetic on the pairs that a search found: their distances, and the gradient of those.

A pair is a row of `own` and a row of `other`. Either may be the points, and then the other is the
queries. `is_match` is false for a pair that only fills a short row. `box` has the lengths of a
periodic box.
"""

from typing import Any

import torch
from torch import Tensor

from clknn.torch._formulas import FORMULAS
from clknn.torch._library import define

# The most coordinates that the backward pass gathers at once. A processor wants them in its cache,
# and a GPU wants few launches.
_GATHERED_ON_CPU, _GATHERED_ON_GPU = 2**17, 2**23

# Apple's GPUs and many of Intel's have no float64, so their slopes are taken on the host.
MAY_LACK_FLOAT64 = ("mps", "xpu")


def plain_distances(
    own: Tensor,
    other: Tensor,
    own_rows: Tensor,
    other_rows: Tensor,
    is_match: Tensor,
    box: Tensor | None,
    metric: str,
) -> Tensor:
    """Every kind of derivative can follow this, but it gathers the rows of all pairs at once."""
    gathered = _gather(own, other, own_rows, other_rows, is_match, box)
    return _beside(FORMULAS[metric].distance(*gathered), own, other).where(is_match, 0)


def plain_gradient(
    weights: Tensor,
    own: Tensor,
    other: Tensor,
    own_rows: Tensor,
    other_rows: Tensor,
    is_match: Tensor,
    box: Tensor | None,
    metric: str,
) -> Tensor:
    """The gradient by `own` of the weighted sum of `plain_distances`, and as costly in memory."""
    terms = _terms(weights, own, other, own_rows, other_rows, is_match, box, metric)
    return terms.new_zeros(own.shape).index_add(0, own_rows, terms).to(own.dtype)


def _gradient_kernel(
    weights: Tensor,
    own: Tensor,
    other: Tensor,
    own_rows: Tensor,
    other_rows: Tensor,
    is_match: Tensor,
    box: Tensor | None,
    metric: str,
) -> Tensor:
    total = own.new_zeros(own.shape, dtype=summing_type(own, other))
    step = max(1, (_GATHERED_ON_CPU if own.is_cpu else _GATHERED_ON_GPU) // own.shape[1])
    for start in range(0, len(weights), step):
        part = slice(start, start + step)
        pairs = own_rows[part], other_rows[part], is_match[part], box
        total.index_add_(0, own_rows[part], _terms(weights[part], own, other, *pairs, metric))
    return total.to(own.dtype)


def _gradient_vmap(
    info: Any, dimensions: tuple[int | None, ...], *arguments: Any
) -> tuple[Tensor, int]:
    """Joins the mapped calls into one, whose rows are theirs one after another."""
    *tensors, box, metric = arguments
    if dimensions[-2] is not None:
        raise RuntimeError("vmap cannot map a gradient over the box")
    count = info.batch_size
    weights, own, other, own_rows, other_rows, is_match = (
        tensor.expand(count, *tensor.shape) if dimension is None else tensor.movedim(dimension, 0)
        for tensor, dimension in zip(tensors, dimensions[:-2], strict=True)
    )
    calls = torch.arange(count, device=own.device).unsqueeze(1)
    own_rows = own_rows + calls * own.shape[1]
    if dimensions[2] is None:
        other = other[:1]
    else:
        other_rows = other_rows + calls * other.shape[1]
    joined = (each.flatten(0, 1) for each in (weights, own, other, own_rows, other_rows, is_match))
    return gradient_in_parts(*joined, box, metric).view(own.shape), 0


def _terms(
    weights: Tensor,
    own: Tensor,
    other: Tensor,
    own_rows: Tensor,
    other_rows: Tensor,
    is_match: Tensor,
    box: Tensor | None,
    metric: str,
) -> Tensor:
    slopes = FORMULAS[metric].slope(*_gather(own, other, own_rows, other_rows, is_match, box))
    slopes = _beside(slopes, own, other)
    return slopes * weights.where(is_match, 0).to(slopes.dtype).unsqueeze(1)


def _gather(
    own: Tensor,
    other: Tensor,
    own_rows: Tensor,
    other_rows: Tensor,
    is_match: Tensor,
    box: Tensor | None,
) -> tuple[Tensor, Tensor]:
    """The rows in float64, since squares leave float32's range long before a distance does.

    A pair that is no match may name padding, whose NaNs a weight of 0 would not remove.
    """
    place = "cpu" if own.device.type in MAY_LACK_FLOAT64 else own.device
    is_match = is_match.unsqueeze(1).to(place)
    own = own.index_select(0, own_rows).to(place).double().where(is_match, 1)
    other = other.index_select(0, other_rows).to(place).double().where(is_match, 1)
    if box is None:
        return own, other
    # The other row's nearest image moves as that row does.
    lengths = box.to(place).double()
    turns = ((own - other).detach() / lengths.where(lengths > 0, torch.inf)).round()
    return own, other + turns * lengths


def _beside(values: Tensor, own: Tensor, other: Tensor) -> Tensor:
    """Brings what was computed from the gathered rows back to their device."""
    return values.to(summing_type(own, other)).to(own.device)


def summing_type(own: Tensor, other: Tensor) -> torch.dtype:
    return torch.float64 if torch.float64 in (own.dtype, other.dtype) else torch.float32


# As an operator, it stays a loop over parts when it is compiled.
gradient_in_parts = define(
    "gradient_in_parts(Tensor weights, Tensor own, Tensor other, Tensor own_rows, "
    "Tensor other_rows, Tensor is_match, Tensor? box, str metric) -> Tensor",
    kernel=_gradient_kernel,
    fake=lambda weights, own, *_: own.new_empty(own.shape),
    vmap=_gradient_vmap,
    can_be_captured=True,
)
