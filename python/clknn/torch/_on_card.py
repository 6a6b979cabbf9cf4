"""Searches tensors where they lie on a CUDA card, on PyTorch's stream and in its memory."""

import math

import torch
from torch import Tensor

from clknn import _native
from clknn._admission import as_box
from clknn._arrays import as_bits, as_coordinates, as_offsets
from clknn._metrics import ON_BITS
from clknn.torch._card import current_stream, refuse_capture
from clknn.torch._filters import candidates_on_card, labels_on_card, mask_on_card
from clknn.torch._search import Parts, Search, distance_type, empty_parts, queries_of
from clknn.torch._through_host import to_numpy

# The size of OpenCL C's widest type, to which kernels may take rows to be aligned.
_ALIGNMENT = 128

_NAMES = {
    torch.float64: "f64",
    torch.float32: "f32",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.uint8: "u8",
    torch.int8: "i8",
}

# Each holds every value of the type that it stands in for, but for the largest 64-bit integers.
_STAND_INS = {
    torch.bool: torch.uint8,
    **dict.fromkeys((torch.int16, torch.uint16), torch.float32),
    **dict.fromkeys((torch.int32, torch.uint32, torch.int64, torch.uint64), torch.float64),
}


class CardSearcher:
    """An index that reads the points in place, so they must not change while it lives."""

    latest_route: str | None = None

    def __init__(self, card: _native.Card, search: Search) -> None:
        self._card = card
        self._index = card.index(current_stream(search.points), _points(search))

    def prepare(self, search: Search, queries: int, k: int) -> None:
        self._card.prepare(current_stream(search.points), self._index, queries, k)

    def answer(self, search: Search, form: str, number: int) -> Parts:
        request, results = _request(search, form, number)
        self.latest_route = self._card.search(current_stream(search.points), self._index, request)
        return results.parts()


def answer_on_card(card: _native.Card, search: Search, form: str, number: int) -> Parts:
    """Builds an index and searches it once, with no wait between."""
    points = _points(search)
    request, results = _request(search, form, number)
    card.search_once(current_stream(search.points), points, request)
    return results.parts()


def neighbours_on_card(
    card: _native.Card, search: Search, cells: "_native.Cells", half: bool
) -> Parts:
    rows = _rows(search.points, search.offsets, "the positions", search.metric)
    results, request = _Results(search, "neighbour list", 0), (cells, search.radius, half, None)
    destination = results.allocate, _NAMES[distance_type(search)]
    card.neighbour_list(current_stream(search.points), rows, request, destination)
    return results.parts()


def neighbours_for_replays(
    card: _native.Card,
    search: Search,
    cells: "_native.Cells",
    half: bool,
    replayed: "_native.Replayed",
) -> Parts:
    """The offsets hold the number of pairs."""
    rows = _rows(search.points, search.offsets, "the positions", search.metric)
    parts = empty_parts(search, "neighbour list", replayed[2])
    parts = parts._replace(offsets=parts.indices.new_empty(()))
    destination = lambda _: parts, _NAMES[distance_type(search)]
    request = cells, search.radius, half, replayed
    card.neighbour_list(current_stream(search.points), rows, request, destination)
    return parts


def add_slopes(
    card: _native.Card,
    search: Search,
    indices: Tensor,
    weights: Tensor,
    gradients: list[Tensor | None],
) -> None:
    """The weights and the gradients are contiguous, and are float64 if any rows are, or else float32."""
    points, queries = (
        _rows(own, None, "the rows", search.metric) for own in (search.points, queries_of(search))
    )
    found = indices, indices.shape[-1], weights
    card.add_slopes(
        current_stream(indices), (points, queries, search.metric), found, list(gradients)
    )


class _Results:
    """They are allocated when the search asks for them, since the card is then busy."""

    def __init__(self, search: Search, form: str, number: int) -> None:
        self._search, self._form, self._k = search, form, number if form == "nearest" else 0
        self._parts: Parts | None = None

    def allocate(self, entries: int) -> Parts:
        if self._parts is None:
            self._parts = empty_parts(self._search, self._form, self._k or entries)
        return self._parts

    def parts(self) -> Parts:
        # With no queries, the search has written nothing.
        if self._parts is None and (offsets := self.allocate(0).offsets) is not None:
            offsets.zero_()
        return self.allocate(0)


def _points(search: Search) -> "_native.CardPoints":
    rows = _rows(search.points, search.offsets, "the points", search.metric)
    box = None if search.box is None else as_box(to_numpy(search.box), rows[2][1], ())
    return rows, search.metric, box, search.skips_invalid


def _request(search: Search, form: str, number: int) -> tuple["_native.CardRequest", _Results]:
    points, queries, rows = search.points, search.queries, None
    if queries is not None:
        rows = _rows(queries, search.query_offsets, "the queries", search.metric)
    mask = None if search.filter is None else mask_on_card(search.filter, points)
    labels = None if search.point_labels is None else labels_on_card(search)
    results, wanted = _Results(search, form, number), (form, number, search.pads)
    destination = results.allocate, _NAMES[distance_type(search)]
    listed = None if search.candidates is None else candidates_on_card(search.candidates, points)
    filters = mask, labels, listed
    return (rows, search.include_self, wanted, search.radius, *filters, destination), results


def _rows(rows: Tensor, offsets: Tensor | None, what: str, metric: str) -> "_native.CardRows":
    if metric in ON_BITS:
        rows = _as_bits(rows, what)
    elif rows.dtype not in _NAMES:
        rows = _as_coordinates(rows, what)
    if not rows.is_contiguous() or rows.data_ptr() % _ALIGNMENT or rows.is_neg():
        rows = rows.clone(memory_format=torch.contiguous_format)
    *counts, columns = rows.shape
    batch = counts[0] if len(counts) == 2 else None
    if batch is not None and offsets is not None:
        raise ValueError(f"{what} are a 3-D batch, which takes no offsets")
    # The host plans the launches by the clouds' sizes, so it has to read these.
    starts = None if offsets is None else as_offsets(to_numpy(offsets), what)
    return rows, _NAMES[rows.dtype], (math.prod(counts), columns), batch, starts


def _as_coordinates(rows: Tensor, what: str) -> Tensor:
    """What may be refused goes to the checks of NumPy's arrays, so that the errors are the same."""
    if rows.dtype not in _STAND_INS:
        raise TypeError(f"{what} have the type {rows.dtype}; they must hold integers or floats")
    converted = rows.to(_STAND_INS[rows.dtype], memory_format=torch.contiguous_format)
    if rows.element_size() == 8:
        refuse_capture(rows.device)
    if rows.element_size() == 8 and (converted.abs() >= 2.0**53).any():
        as_coordinates(to_numpy(rows), what)
    return converted


def _as_bits(rows: Tensor, what: str) -> Tensor:
    if rows.dtype not in (torch.uint8, torch.uint64, torch.bool):
        as_bits(to_numpy(rows[:0]), what)
    return rows.contiguous().view(torch.uint8)
