"""Checks the caller's arguments, and brings them into the types that an operator takes.

No tensor's values are read here, so that a compiler can trace it. The operators check those.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from clknn._admission import skips_invalid
from clknn._arrays import as_coordinates, as_mask, as_radius, as_readable
from clknn._devices import Device, DeviceChoice
from clknn._labels import as_labels
from clknn._metrics import metric_named
from clknn.torch._dlpack import Array, as_tensor
from clknn.torch._search import Search, queries_of
from clknn.torch._through_host import to_numpy

Values = Array | ArrayLike | None
Labels = tuple[Array | ArrayLike, Array | ArrayLike] | None


def of_points(points: Array, metric: str, device: DeviceChoice, offsets: Values) -> Search:
    points, metric = _as_rows(points, "the points"), metric_named(metric)
    if isinstance(device, Device):
        device = device.selector
    selector = None if device is None else str(device)
    return Search(points, None, metric, selector, offsets=as_integers(offsets, "offsets"))


def with_admission(search: Search, box: Values, invalid: str = "raise") -> Search:
    if box is None and invalid == "raise":
        return search
    return search.but(box=_as_box(box), skips_invalid=skips_invalid(invalid))


def _as_box(box: Values) -> Tensor | None:
    box = as_tensor(box)
    if isinstance(box, Tensor):
        if box.requires_grad:
            raise ValueError("the distances have no derivative by the box; give box.detach()")
        return box
    if all(type(each) is float for each in (box if isinstance(box, list | tuple) else [box])):
        return torch.tensor(box, dtype=torch.float64, device="cpu")
    return None if box is None else floats_from_host(box, "the box's lengths")


def with_queries(search: Search, queries: Array, query_offsets: Values) -> Search:
    queries = _as_rows(queries, "the queries")
    if search.points.device != queries.device:
        raise ValueError(
            f"the points are on {search.points.device} and the queries on {queries.device}"
        )
    offsets = as_integers(query_offsets, "query_offsets")
    return search.but(queries=queries, query_offsets=offsets)


def with_lengths(search: Search, lengths: Values, query_lengths: Values) -> Search:
    if lengths is None and query_lengths is None:
        return search
    points, queries = search.points, queries_of(search)
    if points.ndim != 3 or queries.ndim != 3 or points.shape[0] != queries.shape[0]:
        raise ValueError(
            f"with lengths, the points and the queries must be (batch, n, d) and (batch, m, d), "
            f"not {tuple(points.shape)} and {tuple(queries.shape)}"
        )
    if search.offsets is not None or search.query_offsets is not None:
        raise ValueError("give lengths or offsets, not both")
    return search.but(
        lengths=as_integers(lengths, "lengths", points.shape[0]),
        query_lengths=as_integers(query_lengths, "query_lengths", points.shape[0]),
    )


def with_limits(
    search: Search, radius: float, filter: Values, same_label: Labels, other_labels: Labels
) -> Search:
    if filter is None and same_label is None and other_labels is None:
        radius = as_radius(radius)
        return search if radius == search.radius else search.but(radius=radius)
    if filter is not None and not isinstance(filter := as_tensor(filter), Tensor):
        filter = _mask_from_host(filter, tuple(search.points.shape))
    search = search.but(radius=as_radius(radius), filter=filter)
    if same_label is not None and other_labels is not None:
        raise ValueError("give same_label or other_labels, not both")
    pair: Any = other_labels if same_label is None else same_label
    if pair is None:
        return search
    is_pair = isinstance(pair, (tuple, list)) and len(pair) == 2
    if is_pair:
        pair = as_tensor(pair[0]), as_tensor(pair[1])
    if not (is_pair and isinstance(pair[0], Tensor) and isinstance(pair[1], Tensor)):
        pair = _labels_from_host(pair, tuple(search.points.shape), tuple(queries_of(search).shape))
    of_points = pair[0].detach()
    return search.but(
        point_labels=of_points,
        query_labels=of_points if pair[1] is pair[0] else pair[1].detach(),
        wants_same_label=same_label is not None,
    )


def with_candidates(search: Search, candidates: Values) -> Search:
    if candidates is None:
        return search
    table, shape = as_integers(candidates, "candidates"), queries_of(search).shape
    assert table is not None
    if table.shape[:-1] != shape[:-1]:
        raise ValueError(
            f"the candidates have the shape {tuple(table.shape)}; they need a row for each of the "
            f"queries, whose shape is {tuple(shape)}"
        )
    return search.but(candidates=table)


def as_integers(values: Values, name: str, count: int | None = None) -> Tensor | None:
    if values is None:
        return None
    values = as_tensor(values)
    if isinstance(values, Tensor):
        tensor = values
    elif isinstance(values, (list, tuple)) and all(type(each) is int for each in values):
        tensor = torch.tensor(values, dtype=torch.int64, device="cpu")
    else:
        tensor = _integers_from_host(values, name)
    if tensor.is_floating_point() or tensor.is_complex() or tensor.dtype == torch.bool:
        raise ValueError(f"{name} has the type {tensor.dtype}; it must hold integers")
    if count is not None and tensor.shape != (count,):
        raise ValueError(f"the shape of {name} is {tuple(tensor.shape)}; it must be ({count},)")
    return tensor


def _as_rows(rows: Array, what: str) -> Tensor:
    rows = as_tensor(rows)
    if not isinstance(rows, Tensor):
        raise TypeError(f"{what} must be a tensor, not {type(rows).__name__}")
    if rows.ndim not in (2, 3):
        raise ValueError(
            f"{what} have the shape {tuple(rows.shape)}; it must be (n, d) or (batch, n, d)"
        )
    return rows


# A compiler would replace the NumPy in the next four by its own, which has no text or objects.
@torch.compiler.disable  # type: ignore[untyped-decorator, unused-ignore]
def _integers_from_host(values: ArrayLike, name: str) -> Tensor:
    array = as_readable(_on_host(values), name)
    if array.dtype.kind not in "iu":
        raise ValueError(f"{name} has the type {array.dtype}; it must hold integers")
    return torch.from_numpy(array.astype(np.int64))


@torch.compiler.disable  # type: ignore[untyped-decorator, unused-ignore]
def floats_from_host(values: ArrayLike, what: str) -> Tensor:
    return torch.from_numpy(as_coordinates(_on_host(values), what).astype(np.float64))


@torch.compiler.disable  # type: ignore[untyped-decorator, unused-ignore]
def _mask_from_host(values: ArrayLike, shape: tuple[int, ...]) -> Tensor:
    return torch.from_numpy(as_mask(_on_host(values), shape).copy())


@torch.compiler.disable  # type: ignore[untyped-decorator, unused-ignore]
def _labels_from_host(pair: Any, *shapes: tuple[int, ...]) -> list[Tensor]:
    numbers = as_labels(_on_host(pair), (shapes[0], shapes[1]))
    return [torch.from_numpy(side.astype(np.int64)) for side in numbers]


def _on_host(value: Any) -> Any:
    if isinstance(value, tuple | list):
        parts = [_on_host(each) for each in value]
        return parts if isinstance(value, list) else tuple(parts)
    return to_numpy(value) if isinstance(value, Tensor) else value
