"""scikit-learn's neighbours estimators and graphs, with clknn's exact search under them.

Each estimator is a subclass of the class whose name it has, with one more argument, `device`, which
`clknn.Index` describes. What clknn does not compute, such as sparse points or a callable metric,
goes to scikit-learn's own code with an `EfficiencyWarning`. Only then do `algorithm`, `leaf_size`
and `n_jobs` have an effect.
"""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import neighbors
from sklearn.utils import check_array
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from clknn._arrays import as_count
from clknn._devices import DeviceChoice
from clknn.sklearn._fitted import _Fitted  # noqa: F401 - pickles look for it here.
from clknn.sklearn._searches import NearestSearches, RadiusSearches, Votes

__all__ = [
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "LocalOutlierFactor",
    "NearestNeighbors",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
    "RadiusNeighborsTransformer",
    "kneighbors_graph",
    "radius_neighbors_graph",
]

_Metric = str | Callable[..., float]
_Weights = str | Callable[..., Any] | None


class NearestNeighbors(NearestSearches, RadiusSearches, neighbors.NearestNeighbors):  # type: ignore[misc]
    """`sklearn.neighbors.NearestNeighbors`, searching on `device`."""

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: _Metric = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        device: DeviceChoice = None,
    ) -> None:
        super().__init__(
            n_neighbors=n_neighbors,
            radius=radius,
            algorithm=algorithm,
            leaf_size=leaf_size,
            metric=metric,
            p=p,
            metric_params=metric_params,
            n_jobs=n_jobs,
        )
        self.device = device


class KNeighborsTransformer(NearestSearches, neighbors.KNeighborsTransformer):  # type: ignore[misc]
    """`sklearn.neighbors.KNeighborsTransformer`, searching on `device`."""

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: _Metric = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        device: DeviceChoice = None,
    ) -> None:
        super().__init__(
            mode=mode,
            n_neighbors=n_neighbors,
            algorithm=algorithm,
            leaf_size=leaf_size,
            metric=metric,
            p=p,
            metric_params=metric_params,
            n_jobs=n_jobs,
        )
        self.device = device

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # The first release's pickles lack this.
        if "n_samples_fit_" in state:
            self._n_features_out = self.n_samples_fit_

    def transform(self, X: ArrayLike) -> Any:
        """The graph of the neighbours of `X`, as a CSR matrix.

        In the mode `distance` a row has one more entry, since a fitted point finds itself.
        """
        # scikit-learn adds in the type of `n_neighbors`, which may not hold the sum.
        k = as_count(self.n_neighbors, "n_neighbors") + (self.mode == "distance")
        return self.kneighbors_graph(X, k, self.mode)


class RadiusNeighborsTransformer(RadiusSearches, neighbors.RadiusNeighborsTransformer):  # type: ignore[misc]
    """`sklearn.neighbors.RadiusNeighborsTransformer`, searching on `device`."""

    def __init__(
        self,
        *,
        mode: str = "distance",
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: _Metric = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        device: DeviceChoice = None,
    ) -> None:
        super().__init__(
            mode=mode,
            radius=radius,
            algorithm=algorithm,
            leaf_size=leaf_size,
            metric=metric,
            p=p,
            metric_params=metric_params,
            n_jobs=n_jobs,
        )
        self.device = device


class KNeighborsClassifier(Votes, NearestSearches, neighbors.KNeighborsClassifier):  # type: ignore[misc]
    """`sklearn.neighbors.KNeighborsClassifier`, searching on `device`."""

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: _Weights = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: _Metric = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        device: DeviceChoice = None,
    ) -> None:
        super().__init__(
            n_neighbors=n_neighbors,
            weights=weights,
            algorithm=algorithm,
            leaf_size=leaf_size,
            p=p,
            metric=metric,
            metric_params=metric_params,
            n_jobs=n_jobs,
        )
        self.device = device


class RadiusNeighborsClassifier(Votes, RadiusSearches, neighbors.RadiusNeighborsClassifier):  # type: ignore[misc]
    """`sklearn.neighbors.RadiusNeighborsClassifier`, searching on `device`."""

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: _Weights = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: _Metric = "minkowski",
        outlier_label: Any = None,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        device: DeviceChoice = None,
    ) -> None:
        super().__init__(
            radius=radius,
            weights=weights,
            algorithm=algorithm,
            leaf_size=leaf_size,
            p=p,
            metric=metric,
            outlier_label=outlier_label,
            metric_params=metric_params,
            n_jobs=n_jobs,
        )
        self.device = device


class KNeighborsRegressor(NearestSearches, neighbors.KNeighborsRegressor):  # type: ignore[misc]
    """`sklearn.neighbors.KNeighborsRegressor`, searching on `device`."""

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: _Weights = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: _Metric = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        device: DeviceChoice = None,
    ) -> None:
        super().__init__(
            n_neighbors=n_neighbors,
            weights=weights,
            algorithm=algorithm,
            leaf_size=leaf_size,
            p=p,
            metric=metric,
            metric_params=metric_params,
            n_jobs=n_jobs,
        )
        self.device = device


class RadiusNeighborsRegressor(RadiusSearches, neighbors.RadiusNeighborsRegressor):  # type: ignore[misc]
    """`sklearn.neighbors.RadiusNeighborsRegressor`, searching on `device`."""

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: _Weights = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: _Metric = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        device: DeviceChoice = None,
    ) -> None:
        super().__init__(
            radius=radius,
            weights=weights,
            algorithm=algorithm,
            leaf_size=leaf_size,
            p=p,
            metric=metric,
            metric_params=metric_params,
            n_jobs=n_jobs,
        )
        self.device = device


class LocalOutlierFactor(NearestSearches, neighbors.LocalOutlierFactor):  # type: ignore[misc]
    """`sklearn.neighbors.LocalOutlierFactor`, searching on `device`."""

    def __init__(
        self,
        n_neighbors: int = 20,
        *,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: _Metric = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        contamination: float | str = "auto",
        novelty: bool = False,
        n_jobs: int | None = None,
        device: DeviceChoice = None,
    ) -> None:
        super().__init__(
            n_neighbors=n_neighbors,
            algorithm=algorithm,
            leaf_size=leaf_size,
            metric=metric,
            p=p,
            metric_params=metric_params,
            contamination=contamination,
            novelty=novelty,
            n_jobs=n_jobs,
        )
        self.device = device

    @available_if(lambda self: self._check_novelty_score_samples())  # type: ignore[untyped-decorator]
    def score_samples(self, X: ArrayLike) -> Any:
        """Minus the local outlier factor of each query. It needs `novelty=True`."""
        check_is_fitted(self)
        # scikit-learn makes an array of `X` before `kneighbors` can look at it.
        is_ours = self._fitted and not sparse.issparse(X)
        return super().score_samples(self._as_given(X, lambda: check_array(X)) if is_ours else X)


def kneighbors_graph(
    X: Any,
    n_neighbors: int,
    *,
    mode: str = "connectivity",
    metric: _Metric = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
    device: DeviceChoice = None,
) -> Any:
    """`sklearn.neighbors.kneighbors_graph`, searching on `device` unless `X` is an estimator."""
    options: dict[str, Any] = {"metric": metric, "p": p, "metric_params": metric_params}
    if not hasattr(type(X), "kneighbors_graph"):
        X = NearestNeighbors(n_jobs=n_jobs, device=device, **options).fit(X)
    return neighbors.kneighbors_graph(
        X, n_neighbors, mode=mode, include_self=include_self, **options
    )


def radius_neighbors_graph(
    X: Any,
    radius: float,
    *,
    mode: str = "connectivity",
    metric: _Metric = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
    device: DeviceChoice = None,
) -> Any:
    """`sklearn.neighbors.radius_neighbors_graph`, with `device` as in `kneighbors_graph`."""
    options: dict[str, Any] = {"metric": metric, "p": p, "metric_params": metric_params}
    if not hasattr(type(X), "radius_neighbors_graph"):
        X = NearestNeighbors(n_jobs=n_jobs, device=device, **options).fit(X)
    return neighbors.radius_neighbors_graph(
        X, radius, mode=mode, include_self=include_self, **options
    )
