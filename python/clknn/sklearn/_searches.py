"""Puts clknn's searches under scikit-learn's estimators, which keep the rest of their own code.

A fitted estimator is also a whole one of scikit-learn's with `algorithm="brute"`. So its own
methods can take over any call, and any of its helpers can read the estimator.
"""

import contextlib
import itertools
import warnings
from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import EfficiencyWarning
from sklearn.neighbors import BallTree, KDTree
from sklearn.utils.validation import check_is_fitted, validate_data

from clknn._columns import Names, column_names, paired
from clknn._containers import as_array
from clknn._devices import DeviceChoice
from clknn._exact import LARGEST_EXACT_INTEGER, in_float64, in_standard_mode
from clknn.sklearn._fitted import Matches, _Fitted
from clknn.sklearn._metrics import NotComputed, keeps_values, metric_name

MODES = ("connectivity", "distance")
Found = TypeVar("Found")


@contextlib.contextmanager
def or_else_scikit_learn() -> Iterator[None]:
    """Leaves the block with a warning where clknn cannot go on. What follows it takes over."""
    try:
        yield
    except NotComputed as reason:
        message = f"clknn does not search with {reason}, so scikit-learn's own code does"
        warnings.warn(message, EfficiencyWarning, stacklevel=4)


class Searches(BaseEstimator):  # type: ignore[misc]
    """Each estimator of scikit-learn's fits its points in `_fit`."""

    algorithm: str
    metric: Any
    device: DeviceChoice
    _fit_X: Any
    _fitted: _Fitted | None
    """None if scikit-learn does the searching."""

    def _fit(self, X: Any, y: object = None) -> Self:
        # If this fails, the estimator must not answer from a mix of the old points and the new.
        self.__dict__.pop("_fitted", None)
        with or_else_scikit_learn():
            self._fitted = self._fit_index(X, y)
            return self
        super()._fit(X, y)
        self._fitted = None
        return self

    @in_standard_mode
    def _fit_index(self, X: Any, y: object) -> _Fitted:
        metric = metric_name(self.metric, self.p, self.metric_params)
        # A tree brings a metric of its own. An estimator without one brings only its points.
        if isinstance(X, BaseEstimator) and getattr(X, "_fit_method", None) == "brute":
            X = X._fit_X
        if sparse.issparse(X):
            raise NotComputed("sparse points")
        if isinstance(X, BaseEstimator | BallTree | KDTree):
            raise NotComputed(f"a {type(X).__name__} in place of the points")

        rows = as_array(X, "the points")
        # With these, scikit-learn checks the points and the targets, and builds no tree.
        given, self.algorithm, self.metric = (self.algorithm, self.metric), "brute", metric
        try:
            super()._fit(X, y)
        finally:
            self.algorithm, self.metric = given
        self.effective_metric_params_: dict[str, Any] = {}

        # A pickle made later must hold what the index holds, whatever has become of `X`.
        self._fit_X = np.array(settled(X, rows, self._fit_X, "the points", metric, ()))
        fitted = _Fitted(self._fit_X, metric, self.device, column_names(X))
        self.n_samples_fit_ = fitted.index.shape[0]
        return fitted

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if state.get("_fitted"):
            # joblib would write the points twice.
            del state["_fit_X"]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The first release's pickles lack what scikit-learn's classes keep beside the points."""
        super().__setstate__({"n_neighbors": None, "radius": None} | state)
        if fitted := state.get("_fitted"):
            self._fit_X, self._fit_method, self._tree = fitted.points, "brute", None

    def _check_is_fitted(self) -> None:
        # scikit-learn's check takes longer than a small search does.
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)

    def _search(self, search: Callable[..., Found], X: ArrayLike | None, limit: object) -> Found:
        if X is None:
            return search(None, limit)
        if self._is_plain(X):
            # clknn checks these itself. Only if it refuses them is scikit-learn asked, for its words.
            with contextlib.suppress(ValueError):
                return search(X, limit)
        if sparse.issparse(X):
            raise NotComputed("sparse queries")
        return search(self._as_given(X, lambda: validate_data(self, X, reset=False)), limit)

    def _is_plain(self, X: object) -> bool:
        assert self._fitted
        if type(X) is not np.ndarray or X.dtype not in (np.float32, np.float64):
            return False
        has_shape = X.shape[1:] == (self.n_features_in_,) and len(X) > 0
        has_names = bool(self._fitted.columns) or hasattr(self, "feature_names_in_")
        return has_shape and keeps_values(self._fitted.metric) and not has_names

    @in_standard_mode
    def _as_given(self, X: ArrayLike, check: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        assert self._fitted
        what, fitted = "the queries", self._fitted
        return settled(X, as_array(X, what), check(), what, fitted.metric, fitted.columns)

    def _graph(self, matches: Matches, mode: str) -> Any:
        offsets, indices, distances = matches
        values = distances if mode == "distance" else np.ones(len(indices))
        shape = (len(offsets) - 1, self.n_samples_fit_)
        # Unlike csr_array, this narrows the indices to the 32 bits that some estimators need.
        graph = sparse.csr_matrix((values, indices, offsets), shape=shape)
        wants_array = get_config().get("sparse_interface") == "sparray"
        return sparse.csr_array(graph) if wants_array else graph


class NearestSearches(Searches):
    """A bad k or mode goes on to scikit-learn, so that the error has its words."""

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """Returns `distances, indices`, or only the indices.

        Without `X`, each fitted point is a query, and leaves itself out.
        """
        self._check_is_fitted()
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        if self._fitted and isinstance(k, Integral) and 0 < int(k) <= self._most_neighbours(X):
            with or_else_scikit_learn():
                indices, distances = self._search(self._fitted.nearest, X, int(k))
                return (distances, indices) if return_distance else indices
        return super().kneighbors(X, n_neighbors, return_distance)

    def kneighbors_graph(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """The neighbours as a CSR matrix of ones, or of distances if `mode` is `distance`."""
        self._check_is_fitted()
        if not self._fitted or mode not in MODES:
            return super().kneighbors_graph(X, n_neighbors, mode)
        distances, indices = self.kneighbors(X, n_neighbors)
        offsets = np.arange(0, indices.size + 1, indices.shape[1])
        return self._graph((offsets, indices.ravel(), distances.ravel()), mode)

    def _most_neighbours(self, X: object) -> int:
        return self.n_samples_fit_ - (X is None)


class RadiusSearches(Searches):
    """Each query's matches come nearest first, whatever `sort_results` says."""

    def radius_neighbors(
        self,
        X: ArrayLike | None = None,
        radius: ArrayLike | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Returns `distances, indices`, or only the indices: an array for each query."""
        if (matches := self._within(X, radius)) is None:
            return super().radius_neighbors(X, radius, return_distance, sort_results)
        offsets, indices, distances = matches
        rows = split(indices, offsets)
        return (split(distances, offsets), rows) if return_distance else rows

    def radius_neighbors_graph(
        self,
        X: ArrayLike | None = None,
        radius: ArrayLike | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """The matches as a CSR matrix of ones, or of distances if `mode` is `distance`."""
        if mode not in MODES or (matches := self._within(X, radius)) is None:
            return super().radius_neighbors_graph(X, radius, mode, sort_results)
        return self._graph(matches, mode)

    def _within(self, X: ArrayLike | None, radius: ArrayLike | None) -> Matches | None:
        self._check_is_fitted()
        if self._fitted:
            with or_else_scikit_learn():
                radius = self.radius if radius is None else radius
                return self._search(self._fitted.within, X, radius)
        return None


class Votes(Searches):
    """A classifier's compiled shortcut would search by itself, so it is turned off."""

    def predict(self, X: ArrayLike | None) -> Any:
        """The class of each query. If `X` is None, each fitted point leaves itself out."""
        with self._without_shortcut():
            return super().predict(X)

    def predict_proba(self, X: ArrayLike | None) -> Any:
        """The probability of each class, for each query."""
        with self._without_shortcut():
            return super().predict_proba(X)

    def _without_shortcut(self) -> Any:
        self._check_is_fitted()
        return config_context(enable_cython_pairwise_dist=False if self._fitted else None)


def settled(
    X: Any, rows: NDArray[Any], checked: NDArray[Any], what: str, metric: str, columns: Names
) -> NDArray[Any]:
    """`rows` are the values in `X`, and `checked` is what scikit-learn made of them."""
    if rows.dtype == object:
        # scikit-learn also takes objects such as decimals, and rounds them.
        in_float64(rows[abs(checked) >= LARGEST_EXACT_INTEGER], what)
        rows = checked
    # scikit-learn has refused another order of names that are strings, but not of others.
    return paired(rows, column_names(X), columns, what, metric)


def split(values: NDArray[Any], offsets: NDArray[Any]) -> NDArray[np.object_]:
    # `np.split` takes several times as long for each row.
    rows = (values[start:end] for start, end in itertools.pairwise(offsets.tolist()))
    return np.fromiter(rows, dtype=object, count=len(offsets) - 1)
