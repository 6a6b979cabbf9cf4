"""Neighbour lists of atoms, whose distances have derivatives by the positions and by the cell."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from clknn import _native
from clknn._arrays import as_count, as_radius
from clknn._atoms import as_axes, as_cells, check_cell, check_positions
from clknn._devices import DeviceChoice
from clknn._help import plain_signatures
from clknn.torch._arguments import Values, as_integers, floats_from_host, of_points
from clknn.torch._batch import runs_of
from clknn.torch._card import card_for, is_capturing, refuse_capture
from clknn.torch._derivatives import may_be_followed
from clknn.torch._dlpack import Array, as_tensor, in_library, library_of
from clknn.torch._library import define, is_recording, is_unobserved
from clknn.torch._on_card import neighbours_for_replays
from clknn.torch._pairs import MAY_LACK_FLOAT64
from clknn.torch._search import Search, empty_parts
from clknn.torch._searchers import neighbours_once
from clknn.torch._through_host import to_numpy

_MOST_IN_GRAPH = 2**13


@plain_signatures
def neighbour_list(
    positions: Array,
    r: float,
    cell: Values = None,
    periodic: Values = None,
    half: bool = False,
    offsets: Values = None,
    device: DeviceChoice = None,
    *,
    batch: Array | None = None,
    capacity: int | None = None,
) -> tuple[Tensor, ...]:
    """Returns `pairs, shifts, distances`, as `clknn.neighbour_list` does.

    `batch` gives each atom's structure in the place of `offsets`, and must be sorted. With a
    `capacity`, the three have that many rows, and the true number of pairs comes fourth. The rows
    past it have the pair -1, -1 and an infinite distance. If it is above the capacity, every
    distance is NaN.
    """
    library, search = library_of(positions), of_points(positions, "euclidean", device, offsets)
    points, cell = search.points, as_tensor(cell)
    check_positions(tuple(points.shape))
    if cell is not None:
        cell = cell if isinstance(cell, Tensor) else floats_from_host(cell, "the cell's vectors")
        check_cell(tuple(cell.shape))
    if batch is not None and offsets is not None:
        raise ValueError("give batch or offsets, not both")
    clouds = search.offsets, as_integers(batch, "batch", points.shape[0])
    room = None if capacity is None else as_count(capacity, "capacity")
    lattice = None if cell is None else cell.detach(), _as_axes(periodic, cell is not None)
    arguments = points.detach(), as_radius(r), *lattice, bool(half), *clouds, room, search.selector
    # Dispatching the operator takes a good part of a small search's time on a card.
    is_direct = points.is_cuda and is_unobserved(arguments)
    operator = _listed_in_graph if _gains_from_graph(*arguments) else _listed
    pairs, shifts, exact, *count = (_untraced if is_direct else operator)(*arguments)
    distances = _with_derivatives(points, cell, *clouds, pairs, shifts, exact, is_recording())
    parts = pairs, shifts, distances, *count
    return tuple([in_library(library, part) for part in parts[: 3 if room is None else 4]])


def _gains_from_graph(positions: Tensor, *arguments: Any) -> bool:
    """Whether a compiler should put the list in its CUDA graphs, where it meets every pair."""
    if not (positions.is_cuda and torch.compiler.is_compiling()) or is_recording():
        return False
    _, cell, periodic, _, offsets, batch, capacity, selector = arguments
    if capacity is None or any(each is not None for each in (periodic, offsets, selector)):
        return False
    are_on_card = all(each is None or each.is_cuda for each in (cell, batch))
    return are_on_card and positions.is_floating_point() and 0 < len(positions) <= _MOST_IN_GRAPH


def _as_axes(periodic: Any, has_cell: bool) -> Tensor | None:
    periodic = as_tensor(periodic)
    if periodic is None or isinstance(periodic, Tensor):
        return periodic
    if type(periodic) is bool:
        return None if periodic == has_cell else torch.tensor(periodic, device="cpu")
    if isinstance(periodic, list | tuple) and all(type(each) is bool for each in periodic):
        return torch.tensor(periodic, device="cpu")
    axes: Tensor = _axes_from_host(periodic)
    return axes


@torch.compiler.disable  # type: ignore[untyped-decorator, unused-ignore]
def _axes_from_host(periodic: Any) -> Tensor:
    return torch.from_numpy(as_axes(periodic).copy())


def _kernel(
    positions: Tensor,
    radius: float,
    cell: Tensor | None,
    periodic: Tensor | None,
    half: bool,
    offsets: Tensor | None,
    batch: Tensor | None,
    capacity: int | None,
    selector: str | None,
) -> list[Tensor]:
    search = Search(positions, None, "euclidean", selector, offsets=offsets, radius=radius)
    can_be_replayed = capacity is not None and len(positions) > 0 and is_capturing(positions.device)
    if can_be_replayed and (card := card_for(positions, selector)) is not None:
        assert capacity is not None
        return _for_replays(card, search, (cell, periodic, batch), half, capacity)
    refuse_capture(positions.device)
    cells = as_cells(_read(cell), _read(periodic))
    if batch is not None:
        search = search.but(offsets=_offsets_of(batch, max(map(len, cells))))
    pairs, _, distances, shifts = neighbours_once(search, cells, half)
    assert distances is not None and shifts is not None
    if capacity is None:
        return [pairs, shifts, distances]

    # A negative width cuts a list short.
    count, pad = len(pairs), torch.nn.functional.pad
    distances = pad(distances, (0, capacity - count), value=torch.inf)
    return [
        pad(pairs, (0, 0, 0, capacity - count), value=-1),
        pad(shifts, (0, 0, 0, capacity - count)),
        distances if count <= capacity else distances.fill_(torch.nan),
        pairs.new_full((), count),
    ]


_untraced = torch.compiler.disable(_kernel)  # type: ignore[no-untyped-call, unused-ignore]


def _for_replays(
    card: _native.Card,
    search: Search,
    structures: tuple[Tensor | None, ...],
    half: bool,
    capacity: int,
) -> list[Tensor]:
    """A cell and a batch that are on the card are read by each replay, and the others now."""
    cell, periodic, batch = structures
    vectors = cell if cell is not None and cell.device == search.points.device else None
    cells = as_cells(_read(cell) if vectors is None else np.zeros(vectors.shape), _read(periodic))
    count = max(map(len, cells))
    if vectors is not None:
        vectors = vectors.double().expand(count, 3, 3).contiguous()
    if batch is not None and batch.device != search.points.device:
        search, batch = search.but(offsets=_offsets_of(batch, count)), None
    replayed = vectors, None if batch is None else batch.long().contiguous(), capacity
    pairs, total, distances, shifts = neighbours_for_replays(card, search, cells, half, replayed)
    assert total is not None and distances is not None and shifts is not None
    return [pairs, shifts, distances, total]


def _read(few: Tensor | None) -> Any:
    """So few values are not worth pinning memory for."""
    if few is None:
        return None
    refuse_capture(few.device)
    return to_numpy(few.cpu())


def _offsets_of(batch: Tensor, cells: int) -> Tensor:
    """With several cells, a number names one of them, and a structure may have no atoms."""
    offsets, numbers = runs_of(batch)
    if cells == 1:
        return torch.from_numpy(offsets)
    if len(numbers) and not 0 <= numbers[0] <= numbers[-1] < cells:
        raise ValueError(
            f"batch runs from {numbers[0]} to {numbers[-1]}, and there are {cells} cells"
        )
    return torch.from_numpy(offsets[numbers.searchsorted(np.arange(cells + 1))])


def _fake(positions: Tensor, *arguments: Any) -> list[Tensor | None]:
    capacity, search = arguments[-2], Search(positions, None, "euclidean", None)
    length = torch.library.get_ctx().new_dynamic_size() if capacity is None else capacity
    pairs, _, distances, shifts = empty_parts(search, "neighbour list", length)
    return [pairs, shifts, distances] + ([] if capacity is None else [pairs.new_empty(())])


_SCHEMA = (
    "(Tensor positions, float radius, Tensor? cell, Tensor? periodic, bool half, "
    "Tensor? offsets, Tensor? batch, SymInt? capacity, str? selector) -> Tensor[]"
)
_listed = define(f"neighbour_list{_SCHEMA}", kernel=_kernel, fake=_fake)
_listed_in_graph = define(
    f"neighbour_list_in_graph{_SCHEMA}", kernel=_kernel, fake=_fake, can_be_captured=True
)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator, unused-ignore]
def _with_derivatives(
    positions: Tensor,
    cell: Tensor | None,
    offsets: Tensor | None,
    batch: Tensor | None,
    pairs: Tensor,
    shifts: Tensor,
    exact: Tensor,
    is_recorded: bool,
) -> Tensor:
    """The values of `exact`, with the derivatives of the same distances in plain operations."""
    is_followed = may_be_followed(positions) or (cell is not None and may_be_followed(cell))
    if not (is_recorded or is_followed) or positions.shape[0] == 0:
        return exact
    place = "cpu" if positions.device.type in MAY_LACK_FLOAT64 else positions.device
    first, second = pairs.to(place).clamp(min=0).unbind(1)
    points = positions.to(place).double()
    vectors = points.index_select(0, second) - points.index_select(0, first)
    if cell is not None:
        cells, steps = cell.to(place).double().reshape(-1, 3, 3), shifts.to(place).double()
        if cells.shape[0] == 1:
            vectors = vectors + steps @ cells[0]
        else:
            if batch is None:
                assert offsets is not None
                structures = torch.searchsorted(
                    offsets[1:].to(place, torch.int64), first.contiguous(), right=True
                )
            else:
                structures = batch.to(place, torch.int64).index_select(0, first)
            vectors = vectors + (steps.unsqueeze(2) * cells.index_select(0, structures)).sum(1)
    # The padding and atoms that coincide have no direction.
    squares = vectors.square().sum(1)
    plain = squares.where(squares > 0, 1).sqrt()
    change = (plain - plain.detach()).nan_to_num(0).to(exact.dtype).to(exact.device)
    # The gradient of a list that has overflowed is no more plausible than its distances.
    return exact + change * exact.where(exact.isnan(), 1)
