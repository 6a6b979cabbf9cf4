"""Finds the names of columns, and lines up two sets of columns by them."""

import re
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Names = tuple[str, ...]
Matrix = TypeVar("Matrix", bound=Any)

DEGREES = {"lat": "lat", "latitude": "lat"} | dict.fromkeys(
    ["lon", "lng", "long", "longitude"], "lon"
)


@dataclass(frozen=True)
class Named:
    """Rows that have been read, on their way to another entry with their names."""

    array: NDArray[Any]
    column_names: Names = ()

    def __array__(self) -> NDArray[Any]:
        return self.array


def column_names(values: Any, ndim: int = 2) -> Names:
    """The names along the last of `ndim` axes: those of a frame, a row of one, or a list of either."""
    if type(values) is np.ndarray:
        return ()
    if ndim == 1:
        keys = values.keys() if hasattr(values, "keys") else getattr(values, "_fields", ())
    elif isinstance(values, list | tuple):
        keys = column_names(values[0], ndim - 1) if values else ()
    else:
        keys = column_keys(values)
    return tuple(map(str, keys))


def column_keys(values: Any) -> Any:
    """Empty for anything but a frame. A pandas frame has an attribute for each column."""
    if hasattr(type(values), "collect_schema"):
        return values.collect_schema().names()
    # The `columns` of an Arrow table are its data.
    return getattr(
        values, "column_names" if hasattr(type(values), "column_names") else "columns", ()
    )


def paired(rows: Matrix, names: Names, wanted: Names, what: str, metric: str = "") -> Matrix:
    """Puts the columns of `rows`, which have these `names`, in the order of `wanted`."""
    # A column of lists has one name for many values.
    if not names or len(names) != rows.shape[-1]:
        return rows
    if names != wanted and len(names) == len(wanted) and (order := order_of(names, wanted, what)):
        rows, names = rows[..., order], wanted
    if metric == "haversine" and len(names) == 2:
        # Swapped degrees are often within range, so only their names can give them away.
        first, second = names
        if is_degrees(first, "lon") or is_degrees(second, "lat"):
            raise ValueError(
                f"haversine needs the latitude first, and {what} have the columns {list(names)}; "
                f"select them as {[second, first]}"
            )
    return rows


def is_degrees(name: str, which: str) -> bool:
    words = re.findall(r"[^\W\d_]+", name.lower())
    return name.lower().startswith(which) or which in map(DEGREES.get, words)


def usual_form(name: str) -> str:
    return DEGREES.get(name.lower(), name.lower())


def order_of(names: Names, wanted: Names, what: str) -> list[int] | None:
    """Where each wanted name is, or `None` if the names differ and the columns go by position.

    Letter case, or the spelling of a latitude or a longitude, counts only where it tells columns apart.
    """
    for spelling in (str, usual_form):
        ours, theirs = (
            sorted((spelling(name), at) for at, name in enumerate(each)) for each in (names, wanted)
        )
        if [name for name, _ in ours] == [name for name, _ in theirs]:
            source = {to: at for (_, at), (_, to) in zip(ours, theirs, strict=True)}
            return [source[to] for to in range(len(wanted))]
    shared = {name for name, _ in ours} & {name for name, _ in theirs}
    for at, pair in enumerate(zip(names, wanted, strict=True)):
        # Numbers and dates count columns off, as in two windows on one series, and name nothing.
        moved = [name for name in pair if usual_form(name) in shared and not name[:1].isdigit()]
        if moved and usual_form(pair[0]) != usual_form(pair[1]):
            raise ValueError(
                f"in {what}, column {at} is {pair[0]!r} where {pair[1]!r} is expected, and "
                f"{moved[0]!r} has moved; give both sides the same names, or pass an array to pair "
                "the columns by position"
            )
    return None
