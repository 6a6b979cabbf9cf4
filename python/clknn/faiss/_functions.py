"""The calls that need no index."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import clknn
from clknn import _native
from clknn._devices import DeviceChoice
from clknn._help import plain_signatures
from clknn.faiss._indexes import Found, flat_of, no_rows
from clknn.faiss._kinds import BINARY, METRIC_L2, Kind, kind_for
from clknn.faiss._tensors import handed_over

__all__ = [
    "knn",
    "knn_hamming",
    "normalize_L2",
    "omp_get_max_threads",
    "omp_set_num_threads",
    "swig_ptr",
    "vector_to_array",
]


@plain_signatures
def knn(
    xq: ArrayLike,
    xb: ArrayLike,
    k: int,
    metric: int = METRIC_L2,
    metric_arg: float = 0.0,
    *,
    device: DeviceChoice = None,
) -> Found:
    """Returns `distances, ids` of the `k` best rows of `xb` for each row of `xq`.

    None of the metrics has a `metric_arg`.
    """
    return search_once(kind_for(metric), xq, xb, k, device)


@plain_signatures
def knn_hamming(
    xq: ArrayLike, xb: ArrayLike, k: int, variant: str = "hc", *, device: DeviceChoice = None
) -> Found:
    """The same for bits that are packed in uint8. `variant` has no effect."""
    return search_once(BINARY, xq, xb, k, device)


def search_once(
    kind: Kind,
    xq: ArrayLike,
    xb: ArrayLike,
    k: int,
    device: DeviceChoice,
    D: Any = None,
    I: Any = None,
) -> Found:
    points, queries = kind.rows(xb, "the points"), kind.rows(xq, "the queries")
    shape = np.asarray(points).shape
    if len(shape) != 2:
        raise ValueError(f"the points have the shape {shape}; it must be (n, d)")
    if shape[0] == 0 or np.asarray(queries).size == 0:
        empty = no_rows(kind, shape[1] * kind.dimensions_per_column, device)
        return flat_of(empty).search(xq, k, D=D, I=I)
    found = clknn.knn(points, queries, k, metric=kind.metric, device=device, pad=True)
    distances = kind.distances(found.distances)
    return handed_over(xq, D=(distances, D), I=(found.indices, I))


def normalize_L2(x: NDArray[np.float32]) -> None:
    """Scales each row to the length 1, in place. A row of zeros stays as it is."""
    if not isinstance(x, np.ndarray) or x.dtype != np.float32:
        raise TypeError("the rows are changed in place, so they must be a NumPy array of float32")
    if x.ndim != 2:
        raise ValueError(f"the rows have the shape {x.shape}; it must be (n, d)")
    if not x.flags.writeable:
        raise ValueError("the rows are changed in place, and the array is read-only")
    rows = x if x.flags.c_contiguous and x.flags.aligned else x.copy(order="C")
    _native.scale_to_unit_length(rows)
    if rows is not x:
        x[...] = rows


def omp_set_num_threads(num_threads: int) -> None:
    """Does what `clknn.set_threads` does."""
    clknn.set_threads(num_threads)


def omp_get_max_threads() -> int:
    """How many threads a search may use on the host."""
    return _native.threads()


def swig_ptr(a: NDArray[Any]) -> NDArray[Any]:
    """The array itself, which the selectors take in place of a pointer."""
    return a


def vector_to_array(v: ArrayLike) -> NDArray[Any]:
    """A copy of a map's `id_map`."""
    return np.array(v)
