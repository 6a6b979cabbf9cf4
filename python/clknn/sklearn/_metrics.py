"""scikit-learn's metrics, each as one of clknn's on rows that are encoded for it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clknn._arrays import as_coordinates

EARTH_RADIUS = 6_371_008.8
NAMES = {
    "euclidean": "euclidean",
    "l2": "euclidean",
    "sqeuclidean": "sqeuclidean",
    "cosine": "cosine",
    "correlation": "correlation",
    "manhattan": "manhattan",
    "cityblock": "manhattan",
    "l1": "manhattan",
    "chebyshev": "chebyshev",
    "infinity": "chebyshev",
    "hamming": "hamming",
    "jaccard": "jaccard",
    "haversine": "haversine",
}
MINKOWSKI = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}


class NotComputed(Exception):
    """Names something that scikit-learn computes and clknn does not."""


def metric_name(metric: object, p: float | None, metric_params: dict[str, Any] | None) -> str:
    others = dict(metric_params or {})
    p = others.pop("p", p)
    if others:
        raise NotComputed(f"a metric with the parameters {list(others)}")
    if not isinstance(metric, str):
        raise NotComputed("a metric that is a function or an object")
    if metric == "minkowski":
        if p not in MINKOWSKI:
            raise NotComputed(f"the metric 'minkowski' with p={p}")
        return MINKOWSKI[p]
    if metric not in NAMES:
        raise NotComputed(f"the metric {metric!r}")
    return NAMES[metric]


class Encoding:
    """This one serves the metrics that mean the same in both libraries."""

    def __init__(self, name: str, points: NDArray[Any]) -> None:
        self.metric = name
        self.unit = 1.0
        """clknn's distance where scikit-learn's is 1."""

    def encode(self, rows: NDArray[Any]) -> NDArray[Any]:
        return rows


class Cosine(Encoding):
    def encode(self, rows: NDArray[Any]) -> NDArray[Any]:
        # The first column nearly always settles it.
        if not (rows[:, :1].all() or rows.any(axis=1).all()):
            raise NotComputed("the metric 'cosine' on a row of zeros")
        return rows


class Correlation(Encoding):
    """The cosine distance of rows whose own means are taken off."""

    def __init__(self, name: str, points: NDArray[Any]) -> None:
        super().__init__("cosine", points)

    def encode(self, rows: NDArray[Any]) -> NDArray[Any]:
        if (rows == rows[:, :1]).all(axis=1).any():
            raise NotComputed("the metric 'correlation' on a row whose values are all equal")
        # The order of a sum follows the layout, and equal rows must get equal means.
        centred = in_float64(rows).copy(order="C")
        centred -= centred.mean(axis=1, keepdims=True)
        return centred


class Haversine(Encoding):
    """scikit-learn takes radians, and measures on a sphere of radius 1."""

    def __init__(self, name: str, points: NDArray[Any]) -> None:
        super().__init__(name, points)
        self.unit = EARTH_RADIUS

    def encode(self, rows: NDArray[Any]) -> NDArray[Any]:
        if rows.shape[1] != 2:
            raise NotComputed(f"the metric 'haversine' on {rows.shape[1]} columns")
        degrees: NDArray[np.float64] = np.degrees(in_float64(rows))
        if (abs(degrees) > (90, 360)).any():
            raise NotComputed(
                "the metric 'haversine' past a latitude of pi/2 or a longitude of 2pi"
            )
        return degrees


class Jaccard(Encoding):
    def encode(self, rows: NDArray[Any]) -> NDArray[Any]:
        return np.packbits(rows != 0, axis=1)


class Hamming(Encoding):
    """The share of the columns that differ, whatever values they hold.

    A column has a bit for each value that the points have in it, and one for any other value. A row
    sets one of them, so two rows differ in two bits for each column in which they differ.
    """

    # The bits then take no more room than float64 does.
    MOST_BITS_FOR_A_COLUMN = 64

    def __init__(self, name: str, points: NDArray[Any]) -> None:
        super().__init__(name, points)
        self.unit = 2.0 * points.shape[1]
        self.values = [np.unique(in_float64(column)) for column in points.T]
        self.starts = np.cumsum([0, *(len(values) + 1 for values in self.values)])
        if self.starts[-1] > self.MOST_BITS_FOR_A_COLUMN * points.shape[1]:
            raise NotComputed("the metric 'hamming' on columns with so many distinct values")

    def encode(self, rows: NDArray[Any]) -> NDArray[Any]:
        packed = np.zeros((len(rows), (self.starts[-1] + 7) // 8), np.uint8)
        every_row = np.arange(len(rows))
        for start, values, column in zip(self.starts[:-1], self.values, rows.T, strict=True):
            column = in_float64(column)
            place = np.searchsorted(values, column)
            bit = start + np.where(values.take(place, mode="clip") == column, place, len(values))
            packed[every_row, bit // 8] |= (1 << bit % 8).astype(np.uint8)
        return packed


ENCODINGS: dict[str, type[Encoding]] = {
    "cosine": Cosine,
    "correlation": Correlation,
    "haversine": Haversine,
    "jaccard": Jaccard,
    "hamming": Hamming,
}


def keeps_values(name: str) -> bool:
    """Whether clknn's own checks see the rows as they were given."""
    return ENCODINGS.get(name, Cosine) is Cosine


def encoding_for(name: str, points: NDArray[Any]) -> Encoding:
    return ENCODINGS.get(name, Encoding)(name, points)


def in_float64(values: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(as_coordinates(values, "the rows"), np.float64)
