"""Faiss's metrics, each with the types and the sign that it gives to rows and distances."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clknn._arrays import as_coordinates
from clknn._collection import Collection
from clknn._columns import Named, column_names
from clknn._containers import as_array
from clknn._exact import in_standard_mode
from clknn.faiss._tensors import on_host

__all__ = ["METRIC_INNER_PRODUCT", "METRIC_L1", "METRIC_L2", "METRIC_Linf"]

METRIC_INNER_PRODUCT = 0
METRIC_L2 = 1
METRIC_L1 = 2
METRIC_Linf = 3


@dataclass(frozen=True)
class Kind:
    """How one of clknn's metrics appears in Faiss."""

    metric: str
    metric_type: int
    row_type: type[np.generic] = np.float32
    dimensions_per_column: int = 1
    distance_type: type[np.generic] = np.float32
    sign: int = 1
    farthest: float = float(np.finfo(np.float32).max)

    def rows(self, x: ArrayLike, what: str) -> NDArray[Any] | Named:
        """The caller's rows in this kind's type, with any names of their columns."""
        # The checks below take a good part of a small search's time.
        if type(x) is np.ndarray and x.dtype == self.row_type and x.ndim == 2:
            return x
        return self._converted(on_host(x), what)

    @in_standard_mode
    def _converted(self, x: ArrayLike, what: str) -> Named:
        array = as_array(x, what) if self is BINARY else as_coordinates(x, what)
        if self is BINARY and array.dtype != np.uint8:
            raise TypeError(f"{what} have the type {array.dtype}; they must be bits in uint8")
        if array.ndim != 2 and array.shape != (0,):
            raise ValueError(f"{what} have the shape {array.shape}; it must be (n, d)")
        return Named(array.astype(self.row_type, copy=False), column_names(x))

    def nearest(self, exact: NDArray[np.float64], ids: NDArray[np.int64]) -> NDArray[Any]:
        """The distances of a search for the k nearest, whose short rows end in the id -1."""
        if ids[:, -1].min(initial=0) < 0:
            exact[ids < 0] = self.farthest
        return self.distances(exact, self.distance_type)

    @in_standard_mode
    @np.errstate(over="ignore")
    def distances(self, exact: NDArray[np.float64], dtype: type[np.generic]) -> NDArray[Any]:
        rounded: NDArray[Any] = exact.astype(dtype)
        if self.sign < 0:
            # Unlike negation, subtraction makes no -0.
            np.subtract(0, rounded, out=rounded)
        return rounded


BINARY = Kind("hamming", METRIC_L2, np.uint8, 8, np.int32, farthest=2**31 - 1)
OF_FLOATS = (
    Kind("sqeuclidean", METRIC_L2),
    Kind("dot", METRIC_INNER_PRODUCT, sign=-1),
    Kind("manhattan", METRIC_L1),
    Kind("chebyshev", METRIC_Linf),
)


def kind_for(metric_type: int) -> Kind:
    for kind in OF_FLOATS:
        if kind.metric_type == metric_type:
            return kind
    raise ValueError(f"the metric is {metric_type!r}; it must be one of {', '.join(__all__)}")


def kind_of(collection: Collection) -> Kind:
    for kind in (*OF_FLOATS, BINARY):
        if (collection.metric, collection.dtype.type) == (kind.metric, kind.row_type):
            return kind
    raise ValueError(
        f"it has {collection.dtype} rows under {collection.metric}, and clknn.faiss needs float32 "
        f"under one of {', '.join(kind.metric for kind in OF_FLOATS)}, or bits under hamming; "
        "use clknn.Collection.load"
    )
