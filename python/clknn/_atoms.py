"""Neighbour lists of atoms."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clknn import _native
from clknn._arrays import as_coordinates, as_radius, as_readable, as_rows
from clknn._devices import DeviceChoice, engine_for
from clknn._exact import in_standard_mode
from clknn._help import plain_signatures
from clknn._results import NeighbourList, report_from

_NO_CELL = np.zeros((1, 3, 3))
_NO_AXES, _ALL_AXES = np.zeros((1, 3), bool), np.ones((1, 3), bool)


@plain_signatures
def neighbour_list(
    positions: ArrayLike,
    r: float,
    cell: ArrayLike | None = None,
    periodic: ArrayLike | None = None,
    half: bool = False,
    offsets: ArrayLike | None = None,
    device: DeviceChoice = None,
) -> NeighbourList:
    """Finds every pair of an atom and an image of one at the distance `r` or less.

    The result unpacks as `pairs, shifts, distances`. The vector of the pair `i, j` is
    `positions[j] - positions[i] + shift @ cell`.

    Args:
        positions: `(n, 3)`. They need not lie in the cell.
        cell: Its three vectors as the rows of a `(3, 3)` array, or one such array for each structure.
        periodic: A bool, one for each vector of the cell, or three for each structure. By default it
            says whether there is a cell.
        half: Lists each pair once: with `i < j`, or with `i = j` and a shift whose first number that
            is not 0 is positive.
        offsets: Divides the atoms into structures: structure `s` is the rows `offsets[s]:offsets[s + 1]`.
        device: As in `Index`.
    """
    rows = as_rows(positions, offsets, "the positions")
    check_positions(rows.shape)
    request = as_cells(cell, periodic), as_radius(r), bool(half)
    pairs, shifts, distances, report = _native.neighbour_list(
        engine_for(device, None), rows, request
    )
    return NeighbourList(
        pairs.reshape(-1, 2), shifts.reshape(-1, 3), distances, report_from(report)
    )


def check_positions(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[1] != 3:
        raise ValueError(f"the positions have the shape {shape}; it must be (n, 3)")


def check_cell(shape: tuple[int, ...]) -> None:
    if len(shape) > 3 or shape[-2:] != (3, 3):
        raise ValueError(f"the cell has the shape {shape}; it must be (3, 3) or (structures, 3, 3)")


def as_cells(cell: ArrayLike | None, periodic: ArrayLike | None) -> "_native.Cells":
    axes = as_axes(cell is not None if periodic is None else periodic)
    if cell is None:
        if axes.any():
            raise ValueError("some axis is periodic, but there is no cell")
        return _NO_CELL, axes
    vectors = as_coordinates(cell, "the cell's vectors")
    check_cell(vectors.shape)
    vectors = (vectors if vectors.dtype == np.float64 else _widened(vectors)).reshape(-1, 3, 3)
    if len(vectors) != len(axes) and 1 not in (len(vectors), len(axes)):
        raise ValueError(f"there are {len(vectors)} cells, and periodic has {len(axes)} rows")
    return np.ascontiguousarray(vectors), axes


@in_standard_mode
def _widened(values: NDArray[Any]) -> NDArray[np.float64]:
    return values.astype(np.float64)


def as_axes(periodic: ArrayLike) -> NDArray[np.bool_]:
    if type(periodic) is bool:
        return _ALL_AXES if periodic else _NO_AXES
    axes = as_readable(periodic, "periodic")
    if axes.dtype.kind not in "biu" or not ((axes == 0) | (axes == 1)).all():
        raise TypeError(f"periodic must hold bools, and is {periodic!r}")
    if axes.ndim > 2 or axes.shape[-1:] not in ((), (3,)):
        raise ValueError(
            f"periodic has the shape {axes.shape}; it must be (), (3,) or (structures, 3)"
        )
    return np.ascontiguousarray(axes.astype(bool) & _ALL_AXES)
