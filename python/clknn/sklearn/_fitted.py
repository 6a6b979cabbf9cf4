"""An estimator's points and their index, searched in scikit-learn's units."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import clknn
from clknn._arrays import as_radii
from clknn._columns import Names
from clknn._devices import DeviceChoice
from clknn._exact import in_standard_mode
from clknn.sklearn._metrics import Encoding, encoding_for

Matches = tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]


class _Fitted:
    """A pickle holds the points, and the index is built again. With no queries, the points are.

    Saved pickles call this `clknn.sklearn._Fitted`, with its first three arguments, so those stay.
    """

    __module__ = "clknn.sklearn"

    def __init__(
        self, points: NDArray[Any], metric: str, device: DeviceChoice, columns: Names = ()
    ) -> None:
        self.points, self.metric, self.device, self.columns = points, metric, device, columns

    def __reduce__(self) -> tuple[Any, ...]:
        return _Fitted, (self.points, self.metric, self.device, self.columns)

    @functools.cached_property
    @in_standard_mode
    def encoding(self) -> Encoding:
        return encoding_for(self.metric, self.points)

    @functools.cached_property
    @in_standard_mode
    def index(self) -> clknn.Index:
        rows = self.encoding.encode(self.points)
        return clknn.Index(rows, metric=self.encoding.metric, device=self.device)

    @in_standard_mode
    def nearest(
        self, queries: NDArray[Any] | None, k: int
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        if queries is None:
            indices, distances = self.index.graph(k)
        else:
            indices, distances = self.index.search(self.encoding.encode(queries), k)
        if self.encoding.unit != 1:
            distances /= self.encoding.unit
        return indices, distances

    @in_standard_mode
    def within(self, queries: NDArray[Any] | None, radius: ArrayLike) -> Matches:
        """`radius` is one number, or one for each query."""
        radii = checked_radii(radius, len(self.points if queries is None else queries))
        unit = self.encoding.unit
        # Changing the unit rounds twice. So search a little farther, and let the distances that are
        # returned decide.
        reach = radii * (1.0 if unit == 1 else unit * (1 + 2.0**-50))
        if queries is None:
            offsets, indices, distances = self.index.radius_graph(reach)
        else:
            offsets, indices, distances = self.index.radius(self.encoding.encode(queries), reach)
        if unit == 1:
            return offsets, indices, distances
        distances /= unit
        limits = radii if radii.ndim == 0 else np.repeat(radii, np.diff(offsets))
        kept = np.flatnonzero(distances <= limits)
        return np.searchsorted(kept, offsets), indices[kept], distances[kept]


def checked_radii(radius: ArrayLike, queries: int) -> NDArray[np.float64]:
    radii = as_radii(radius)
    if radii.shape not in ((), (queries,)):
        raise ValueError(f"the radius has the shape {radii.shape}, and there are {queries} queries")
    if not (radii >= 0).all():
        raise ValueError(f"the radius is {radii.min()}; it must be 0 or more")
    return radii
