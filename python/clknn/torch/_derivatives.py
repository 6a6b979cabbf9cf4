"""Gives the distances of a search their derivatives.

Reverse mode saves only the inputs and the pairs' row numbers. Forward mode takes the plain formulas,
because PyTorch does not differentiate a function's own `jvp`: `jacfwd` of `jacfwd` would give zeros.
An exported or traced program holds only operators, so there an operator adds the derivatives.
"""

import contextlib
import math
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from clknn.torch._backward_on_card import gradients_on_card, has_kernel
from clknn.torch._formulas import FORMULAS
from clknn.torch._library import define, is_recording, is_transforming
from clknn.torch._pairs import gradient_in_parts, plain_distances, plain_gradient
from clknn.torch._search import Search, queries_of


def with_derivatives(
    search: Search, offsets: Tensor | None, indices: Tensor, exact: Tensor
) -> Tensor:
    """The values of `exact`, as a function of the rows. Only a radius search has `offsets`, and
    for pairs, `indices` has both rows of each.
    """
    points, queries = search.points, queries_of(search)
    # Whether an example's inputs need a gradient says nothing about a recorded program's.
    is_recorded = is_recording()
    is_eager = not (is_recorded or torch.compiler.is_compiling())
    if is_eager and not (may_be_followed(points) or may_be_followed(queries)):
        return exact
    if offsets is None and has_kernel(search) and indices.shape == exact.shape:
        with contextlib.suppress(_HasTangents):
            nearest: Tensor = _Nearest.apply(points, queries, (search, indices, exact))  # type: ignore[no-untyped-call, unused-ignore]
            return nearest
    rows = points, queries, search.query_offsets, search.box
    add = _distances if is_recorded else _with_derivatives
    distances: Tensor = add(*rows, search.metric, offsets, indices, exact)
    return distances


# The compiler's front end refuses a function with a `jvp`. Its back end traces one well.
@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator, unused-ignore]
def _with_derivatives(
    points: Tensor,
    queries: Tensor,
    query_offsets: Tensor | None,
    box: Tensor | None,
    metric: str,
    offsets: Tensor | None,
    indices: Tensor,
    exact: Tensor,
    is_plain: bool = False,
) -> Tensor:
    if metric not in FORMULAS or not (may_be_followed(points) or may_be_followed(queries)):
        return exact
    are_pairs = indices.ndim > exact.ndim
    is_match = (indices[:, 1] if are_pairs else indices) >= 0
    if metric == "haversine":
        # A pole or the date line has many coordinates, which the formulas round apart.
        is_match = is_match & (exact != 0)
    if are_pairs:
        rows = indices[:, 1], indices[:, 0]
    else:
        rows = _rows_of_pairs(points, queries, query_offsets, offsets, indices)
    pairs = points.flatten(0, -2), queries.flatten(0, -2), *rows, is_match.flatten(), box
    if not is_plain:
        with contextlib.suppress(_HasTangents):
            return _Distances.on(exact.flatten(), *pairs, metric).view_as(exact)
    plain = plain_distances(*pairs, metric).view_as(exact)
    return exact - (plain.detach() - plain).nan_to_num(0).to(exact.dtype)


def may_be_followed(tensor: Tensor) -> bool:
    if is_transforming() or (tensor.requires_grad and torch.is_grad_enabled()):
        return True
    dual = forward_ad.unpack_dual(tensor)  # type: ignore[no-untyped-call, unused-ignore]
    return dual.tangent is not None


def _rows_of_pairs(
    points: Tensor,
    queries: Tensor,
    query_offsets: Tensor | None,
    offsets: Tensor | None,
    indices: Tensor,
) -> tuple[Tensor, Tensor]:
    """The point's row and the query's row for each index, counted through all the clouds."""
    if offsets is None:
        shape = queries.shape[:-1]
        query_rows = torch.arange(math.prod(shape), device=indices.device).view(*shape, 1)
    else:
        query_rows = torch.repeat_interleave(offsets.diff(), output_size=indices.shape[0])
    point_rows = indices.clamp(min=0)
    if points.ndim == 3:
        if query_offsets is None:
            clouds = query_rows // queries.shape[-2]
        else:
            ends = query_offsets[1:].to(indices.device, torch.int64).contiguous()
            clouds = torch.searchsorted(ends, query_rows, right=True)
        point_rows = point_rows + clouds * points.shape[1]
    return point_rows.flatten(), query_rows.expand_as(indices).flatten()


def _gradient(*arguments: Any) -> Tensor:
    try:
        return _Gradient.on(*arguments)
    except _HasTangents:
        return plain_gradient(*arguments)


def _both_gradients(
    are_wanted: tuple[bool, ...], weights: Tensor, *pairs: Any
) -> list[Tensor | None]:
    """By the points and by the queries. It takes the arguments of `plain_distances`."""
    points, queries, point_rows, query_rows, *rest = pairs
    sides = (points, queries, point_rows, query_rows), (queries, points, query_rows, point_rows)
    return [
        _gradient(weights, *side, *rest) if is_wanted else None
        for side, is_wanted in zip(sides, are_wanted, strict=True)
    ]


class _HasTangents(Exception):
    """Only a call of `jvp` shows a tangent that lies under other transforms."""


class _OnPairs(torch.autograd.Function):
    """Takes a value for each pair, and then the arguments of `plain_distances`."""

    generate_vmap_rule = True

    @classmethod
    def on(cls, *arguments: Any) -> Tensor:
        result: Tensor = cls.apply(*arguments)  # type: ignore[no-untyped-call, unused-ignore]
        return result

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        *tensors, context.metric = inputs
        context.save_for_backward(*tensors)
        context.save_for_forward(*tensors)

    @staticmethod
    def jvp(context: Any, *tangents: Any) -> Tensor:
        raise _HasTangents


class _Distances(_OnPairs):
    @staticmethod
    def forward(*arguments: Any) -> Tensor:
        exact: Tensor = arguments[0]
        return exact.clone()

    @staticmethod
    def backward(context: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
        pairs = *context.saved_tensors[1:], context.metric
        return None, *_both_gradients(context.needs_input_grad[1:3], weights, *pairs), *[None] * 5


class _Nearest(torch.autograd.Function):
    """Puts off all work on the pairs until the backward pass, which a card may do in one kernel."""

    @staticmethod
    def forward(
        context: Any, points: Tensor, queries: Tensor, found: tuple[Search, Tensor, Tensor]
    ) -> Tensor:
        search, indices, exact = found
        context.options = search.metric, search.selector
        # The caller may change the indices in place.
        context.save_for_backward(points, queries, indices.clone())
        return exact.detach()

    @staticmethod
    def jvp(context: Any, *tangents: Any) -> Tensor:
        raise _HasTangents

    @staticmethod
    def backward(context: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
        (points, queries, indices), are_wanted = context.saved_tensors, context.needs_input_grad[:2]
        search = Search(points, queries, *context.options)
        if (on_card := gradients_on_card(search, indices, weights, are_wanted)) is not None:
            return *on_card, None
        rows, is_match = (
            _rows_of_pairs(points, queries, None, None, indices),
            indices.flatten() >= 0,
        )
        pairs = points.flatten(0, -2), queries.flatten(0, -2), *rows, is_match, None, search.metric
        flat = _both_gradients(are_wanted, weights.reshape(-1), *pairs)
        shaped = [
            None if each is None else each.view_as(own)
            for each, own in zip(flat, (points, queries), strict=True)
        ]
        return *shaped, None


class _Gradient(_OnPairs):
    """A function of its own, since `torch.func.grad` would otherwise record every part."""

    @staticmethod
    def forward(*arguments: Any) -> Tensor:
        gradient: Tensor = gradient_in_parts(*arguments)
        return gradient

    @staticmethod
    def backward(context: Any, outer: Tensor) -> tuple[Tensor | None, ...]:
        saved = dict(enumerate(context.saved_tensors))
        wanted = {at: tensor for at, tensor in saved.items() if context.needs_input_grad[at]}

        def gradient(varied: dict[int, Tensor]) -> Tensor:
            arguments: list[Any] = [*(saved | varied).values(), context.metric]
            return plain_gradient(*arguments)

        (found,) = torch.func.vjp(gradient, wanted)[1](outer)
        return tuple(found.get(at) for at in range(len(saved) + 1))


def _distances_autograd(*arguments: Any) -> Tensor:
    # `torch.func` cannot follow a function of ours from within an operator.
    distances: Tensor = _with_derivatives(*arguments, is_transforming())
    if distances is arguments[-1]:
        # A later pass over the program, such as its decomposition, must still meet the operator.
        with torch._C._AutoDispatchBelowAutograd():
            distances = _distances(*arguments)
    return distances


def _distances_vmap(
    info: Any, dimensions: tuple[int | None, ...], *arguments: Any
) -> tuple[Tensor, int]:
    def of_call(at: int) -> list[Any]:
        given = zip(arguments, dimensions, strict=True)
        return [each if axis is None else each.select(axis, at) for each, axis in given]

    return torch.stack([_distances(*of_call(at)) for at in range(info.batch_size)]), 0


_distances = define(
    "distances(Tensor points, Tensor queries, Tensor? query_offsets, Tensor? box, str metric, "
    "Tensor? offsets, Tensor indices, Tensor exact) -> Tensor",
    kernel=lambda *arguments: arguments[-1].clone(),
    fake=lambda *arguments: torch.empty_like(arguments[-1]),
    vmap=_distances_vmap,
    autograd=_distances_autograd,
)
