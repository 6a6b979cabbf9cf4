"""Drop-ins for scikit-learn's `NearestNeighbors` and `KNeighborsTransformer`, on dense arrays."""

import functools
import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

import clknn
from clknn._arrays import as_count
from clknn._columns import Names, column_names, in_order_of
from clknn._devices import DeviceChoice
from clknn._exact import refuse_rounding

__all__ = ["KNeighborsTransformer", "NearestNeighbors"]

# scikit-learn's hamming and haversine are in other units than clknn's, so they are left out.
_METRICS = {
    "euclidean": "euclidean",
    "l2": "euclidean",
    "sqeuclidean": "sqeuclidean",
    "cosine": "cosine",
    "manhattan": "manhattan",
    "cityblock": "manhattan",
    "l1": "manhattan",
    "chebyshev": "chebyshev",
    "infinity": "chebyshev",
    "jaccard": "jaccard",
}
_MINKOWSKI = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}


class _Fitted:
    """The points and their index. A pickle holds the points, and the index is built again.

    Saved pickles call this class by its name and with its first three arguments, so those stay.
    """

    def __init__(
        self, points: NDArray[Any], metric: str, device: DeviceChoice, columns: Names = ()
    ) -> None:
        self.points, self.metric, self.device, self.columns = points, metric, device, columns

    def __reduce__(self) -> tuple[Any, ...]:
        return _Fitted, (self.points, self.metric, self.device, self.columns)

    @functools.cached_property
    def index(self) -> clknn.Index:
        return clknn.Index(self.encode(self.points), metric=self.metric, device=self.device)

    def encode(self, rows: NDArray[Any]) -> NDArray[Any]:
        return np.packbits(rows != 0, axis=1) if self.metric == "jaccard" else rows


class _Neighbors(BaseEstimator):  # type: ignore[misc]
    n_neighbors: int
    metric: str
    p: float
    metric_params: dict[str, Any] | None
    device: DeviceChoice

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Builds the index of `X`. `y` is ignored."""
        metric = self._choose_metric()
        # A pickle made later must hold what the index holds, whatever has become of `X`.
        points = validate_data(self, X, copy=True)
        refuse_rounding(X, points, "the points")
        fitted = _Fitted(points, metric, self.device, column_names(X))
        self.n_samples_fit_ = fitted.index.shape[0]
        self.effective_metric_ = metric
        self.effective_metric_params_: dict[str, Any] = {}
        self._fitted = fitted
        return self

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """Returns `distances, indices`, or only the indices.

        Without `X`, each fitted point is a query, and leaves itself out.
        """
        check_is_fitted(self)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        check_scalar(k, "n_neighbors", (int, np.integer), min_val=1)
        if k > self.n_samples_fit_ - (X is None):
            raise ValueError(
                f"n_neighbors = {k} is more than the {self.n_samples_fit_ - (X is None)} "
                f"candidates among the fitted points (n_samples = {self.n_samples_fit_})"
            )
        index = self._fitted.index
        indices, distances = index.graph(k) if X is None else index.search(self._queries(X), k)
        return (distances, indices) if return_distance else indices

    def kneighbors_graph(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """The neighbours as a CSR matrix of ones, or of distances if `mode` is `distance`."""
        _check_mode(mode)
        distances, indices = self.kneighbors(X, n_neighbors)
        offsets = np.arange(0, indices.size + 1, indices.shape[1])
        return self._to_csr(offsets, indices.ravel(), distances.ravel(), mode)

    def _choose_metric(self) -> str:
        parameters = dict(self.metric_params or {})
        p = parameters.pop("p", self.p)
        if parameters:
            raise ValueError(f"clknn takes no metric_params but p, and got {list(parameters)}")
        metric = _MINKOWSKI.get(p) if self.metric == "minkowski" else _METRICS.get(self.metric)
        if metric is None:
            raise ValueError(
                f"metric={self.metric!r} with p={p} is not supported; choose from "
                f"{', '.join(_METRICS)}, or minkowski with a p of 1, 2 or inf"
            )
        return metric

    def _queries(self, X: ArrayLike) -> NDArray[Any]:
        queries = validate_data(self, X, reset=False)
        refuse_rounding(X, queries, "the queries")
        # scikit-learn has refused another order of names that are strings, but not of others.
        return self._fitted.encode(in_order_of(self._fitted.columns, queries, column_names(X)))

    def _to_csr(
        self, offsets: NDArray[Any], indices: NDArray[Any], distances: NDArray[Any], mode: str
    ) -> Any:
        values = distances if mode == "distance" else np.ones(len(indices))
        shape = (len(offsets) - 1, self.n_samples_fit_)
        # Unlike csr_array, this narrows the indices to the 32 bits that some estimators need.
        graph = sparse.csr_matrix((values, indices, offsets), shape=shape)
        wants_array = get_config().get("sparse_interface") == "sparray"
        return sparse.csr_array(graph) if wants_array else graph


class NearestNeighbors(_Neighbors):
    """`sklearn.neighbors.NearestNeighbors` on an OpenCL device, which `device` selects.

    `algorithm`, `leaf_size` and `n_jobs` are accepted and have no effect.
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        device: DeviceChoice = None,
    ) -> None:
        self.n_neighbors, self.radius, self.device = n_neighbors, radius, device
        self.metric, self.p, self.metric_params = metric, p, metric_params
        self.algorithm, self.leaf_size, self.n_jobs = algorithm, leaf_size, n_jobs

    def radius_neighbors(
        self,
        X: ArrayLike | None = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Returns `distances, indices`, or only the indices: an array for each query.

        They are sorted, whatever `sort_results` says.
        """
        offsets, indices, distances = self._within(X, radius)
        rows = _split(indices, offsets)
        return (_split(distances, offsets), rows) if return_distance else rows

    def radius_neighbors_graph(
        self,
        X: ArrayLike | None = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """The points within the radius as a CSR matrix, each row sorted by distance."""
        _check_mode(mode)
        offsets, indices, distances = self._within(X, radius)
        return self._to_csr(offsets, indices, distances, mode)

    def _within(self, X: ArrayLike | None, radius: float | None) -> clknn.Matches:
        check_is_fitted(self)
        radius = self.radius if radius is None else radius
        index = self._fitted.index
        return index.radius_graph(radius) if X is None else index.radius(self._queries(X), radius)


class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Neighbors):  # type: ignore[misc]
    """`sklearn.neighbors.KNeighborsTransformer` on an OpenCL device, which `device` selects.

    Put it before an estimator that has `metric="precomputed"`. `algorithm`, `leaf_size` and
    `n_jobs` are accepted and have no effect.
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        device: DeviceChoice = None,
    ) -> None:
        self.mode, self.n_neighbors, self.device = mode, n_neighbors, device
        self.metric, self.p, self.metric_params = metric, p, metric_params
        self.algorithm, self.leaf_size, self.n_jobs = algorithm, leaf_size, n_jobs

    def transform(self, X: ArrayLike) -> Any:
        """The graph of the neighbours of `X`, as a CSR matrix.

        In the mode `distance` a row has one more entry, since a fitted point finds itself.
        """
        k = as_count(self.n_neighbors, "n_neighbors") + (self.mode == "distance")
        return self.kneighbors_graph(X, k, self.mode)

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_


def _check_mode(mode: str) -> None:
    if mode not in ("connectivity", "distance"):
        raise ValueError(f"mode is {mode!r}; it must be 'connectivity' or 'distance'")


def _split(values: NDArray[Any], offsets: NDArray[Any]) -> NDArray[np.object_]:
    return np.fromiter(np.split(values, offsets[1:-1]), dtype=object, count=len(offsets) - 1)
