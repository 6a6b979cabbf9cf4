"""Faiss's metrics, each with the types and the sign that it gives to rows and distances."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clknn import _native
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
    sign: int = 1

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

    def distances(self, exact: NDArray[np.float64]) -> NDArray[Any]:
        """Those of a search for the k nearest. A missing match gets the worst that the type holds."""
        if self is BINARY:
            return np.minimum(exact, 2**31 - 1, out=exact).astype(np.int32)
        return _native.faiss_distances(exact, self.sign < 0)


BINARY = Kind("hamming", METRIC_L2, np.uint8, 8)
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
