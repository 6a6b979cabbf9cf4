"""The estimators beside scikit-learn's. `sklearn_suite.py` runs its own tests on them."""

import inspect
import pickle
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import neighbors
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs
from sklearn.exceptions import EfficiencyWarning, NotFittedError
from sklearn.manifold import TSNE, Isomap, trustworthiness
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import clknn.sklearn
from clknn.sklearn import KNeighborsTransformer, LocalOutlierFactor, NearestNeighbors

# No test here may pass because scikit-learn did the searching, unless it expects the warning.
pytestmark = pytest.mark.filterwarnings("error:clknn does not search")

CLASSES = [name for name in clknn.sklearn.__all__ if name[0].isupper()]
SKIPPED_CHECKS = {
    # It needs SciPy's experimental support for other array libraries to be switched on.
    "check_array_api_input",
    # scikit-learn's neighbours classifiers have no decision function.
    "check_classifiers_multilabel_output_format_decision_function",
}


@pytest.fixture
def blobs():
    return make_blobs(120, n_features=12, random_state=0)[0]


@pytest.mark.parametrize("name", CLASSES)
def test_estimator_checks(name):
    with warnings.catch_warnings():
        # Some checks pass sparse rows, and some pass rows that scikit-learn itself warns of.
        for expected in ("clknn does not search with sparse", "n_neighbors", "invalid value"):
            warnings.filterwarnings("ignore", expected)
        results = check_estimator(getattr(clknn.sklearn, name)(device="host"), on_skip=None)
    others = {each["check_name"] for each in results if each["status"] != "passed"}
    assert others <= SKIPPED_CHECKS and len(results) > 30


@pytest.mark.parametrize("estimator", [NearestNeighbors, KNeighborsTransformer])
@pytest.mark.parametrize("wrap", [np.asarray, memoryview, lambda x: pd.DataFrame(x, copy=False)])
def test_a_pickle_ignores_later_changes_to_the_array(estimator, wrap):
    points = np.array([[0.0], [10.0]])
    original = estimator(n_neighbors=1).fit(wrap(points))
    points[0] = 100
    for each in (original, pickle.loads(pickle.dumps(original))):
        assert each.kneighbors([[1]], return_distance=False).tolist() == [[0]]


def test_joblib_saves_the_points_once(random, tmp_path):
    points, file = random.random((500, 20)), tmp_path / "saved"
    original = NearestNeighbors(device="host").fit(points)
    joblib.dump(original, file)
    assert file.stat().st_size < 1.1 * points.nbytes
    assert_array_equal(joblib.load(file, mmap_mode="r").kneighbors(), original.kneighbors())


def test_a_fit_that_fails_leaves_nothing_to_search(blobs):
    estimator = NearestNeighbors(device="host").fit(blobs)
    with pytest.raises(RuntimeError, match="abacus"):
        estimator.set_params(device="name:abacus").fit(blobs + 1)
    with pytest.raises(NotFittedError):
        estimator.kneighbors(blobs)


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_is_scikit_learns_with_a_device(name):
    ours, theirs = getattr(clknn.sklearn, name), getattr(neighbors, name)
    assert issubclass(ours, theirs)
    (*same, device), expected = (
        [
            (each.name, each.kind, each.default)
            for each in inspect.signature(cls).parameters.values()
        ]
        for cls in (ours, theirs)
    )
    assert (same, device[0]) == (expected, "device")
    arguments = {name: object() for name in inspect.signature(ours).parameters}
    assert ours(**arguments).get_params() == arguments


@pytest.mark.parametrize(
    ("name", "options", "method"),
    [
        ("KNeighborsClassifier", {}, "predict"),
        ("KNeighborsClassifier", {}, "predict_proba"),
        ("KNeighborsClassifier", {"weights": "distance", "p": 1}, "predict_proba"),
        ("RadiusNeighborsClassifier", {"radius": 5}, "predict"),
        ("RadiusNeighborsClassifier", {"radius": 3, "outlier_label": 1}, "predict_proba"),
        ("KNeighborsRegressor", {"weights": "distance"}, "predict"),
        ("RadiusNeighborsRegressor", {"radius": 6}, "predict"),
        ("LocalOutlierFactor", {"novelty": True}, "decision_function"),
        ("RadiusNeighborsTransformer", {"radius": 4}, "transform"),
    ],
)
def test_our_search_gives_scikit_learns_answer(blobs, random, monkeypatch, name, options, method):
    targets, queries = random.integers(0, 3, 100).astype(float), blobs[100:]
    ours, theirs = (
        getattr(module, name)(algorithm="brute", **options).fit(blobs[:100], targets)
        for module in (clknn.sklearn, neighbors)
    )
    searched, read = [], clknn.Index._queries
    monkeypatch.setattr(clknn.Index, "_queries", lambda *call: searched.append(1) or read(*call))
    found, expected = getattr(ours, method)(queries), getattr(theirs, method)(queries)
    assert len(searched) == 1
    assert_allclose(*(x.toarray() if sparse.issparse(x) else x for x in (found, expected)))


def test_outlier_scores_round_no_integer():
    detector = LocalOutlierFactor(1, novelty=True, device="host").fit([[0, 0], [0, 1]])
    with pytest.raises(ValueError, match="float64 would round"):
        detector.predict([[2**60 + 1, 0.0]])


def test_scikit_learns_helpers_take_a_fitted_estimator(blobs):
    ours = NearestNeighbors(device="host").fit(blobs)
    assert_same_graph(*(neighbors.kneighbors_graph(x, 3, include_self=True) for x in (ours, blobs)))
    assert_allclose(neighbors.NearestNeighbors().fit(ours).kneighbors(), ours.kneighbors())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_an_estimator_without_a_tree_stands_for_its_points(blobs, metric):
    # So far from the origin, scikit-learn's own scan rounds the distances.
    points = blobs.astype(np.float64) + 1e7
    ours = NearestNeighbors(metric=metric, device="host")
    expected = ours.fit(points).kneighbors(points)
    for holder in (NearestNeighbors(device="host"), neighbors.NearestNeighbors(algorithm="brute")):
        assert_array_equal(ours.fit(holder.fit(points)).kneighbors(points), expected)


@pytest.mark.parametrize(
    ("options", "hold", "reason"),
    [
        ({}, sparse.csr_matrix, "sparse points"),
        ({}, neighbors.KDTree, "a KDTree in place of the points"),
        ({}, lambda x: neighbors.NearestNeighbors().fit(x), "a NearestNeighbors in place of"),
        ({"metric": lambda a, b: abs(a - b).max()}, np.asarray, "a function"),
        ({"metric": "canberra"}, np.asarray, "'canberra'"),
        ({"p": 3}, np.asarray, "p=3"),
        ({"metric_params": {"w": np.arange(12)}}, np.asarray, r"parameters \['w'\]"),
        ({"metric": "cosine"}, lambda x: np.vstack([x, 0 * x[0]]), "a row of zeros"),
        ({"metric": "correlation"}, lambda x: np.vstack([x, 0 * x[0] + 1]), "all equal"),
        ({"metric": "haversine"}, lambda x: x[:, :2], "past a latitude"),
        ({"metric": "hamming"}, np.asarray, "so many distinct values"),
    ],
)
def test_what_we_do_not_compute_goes_to_scikit_learn(blobs, options, hold, reason):
    with pytest.warns(EfficiencyWarning, match=reason):
        ours = NearestNeighbors(**options).fit(hold(blobs))
    theirs = neighbors.NearestNeighbors(**options).fit(hold(blobs))
    assert_array_equal(ours.kneighbors(), theirs.kneighbors())
    assert_same_graph(ours.radius_neighbors_graph(), theirs.radius_neighbors_graph())


def test_a_pickle_of_what_scikit_learn_searches(blobs):
    with pytest.warns(EfficiencyWarning):
        original = NearestNeighbors(p=3).fit(blobs)
    assert_array_equal(pickle.loads(pickle.dumps(original)).kneighbors(), original.kneighbors())


@pytest.mark.parametrize(
    ("hold", "reason"), [(sparse.csr_array, "sparse queries"), (np.zeros_like, "a row of zeros")]
)
def test_so_do_queries_that_we_do_not_compute(blobs, hold, reason):
    ours = NearestNeighbors(metric="cosine", device="host").fit(blobs)
    theirs, queries = neighbors.NearestNeighbors(metric="cosine").fit(blobs), hold(blobs[:3])
    for method in ("kneighbors_graph", "radius_neighbors_graph"):
        with pytest.warns(EfficiencyWarning, match=reason):
            assert_same_graph(getattr(ours, method)(queries), getattr(theirs, method)(queries))
    assert ours.kneighbors(blobs[:3], 1, False).tolist() == [[0], [1], [2]]


def assert_same_graph(ours, theirs):
    assert (type(ours), ours.shape) == (type(theirs), theirs.shape)
    assert_array_equal(ours.indptr, theirs.indptr)
    assert_array_equal(ours.indices, theirs.indices)
    assert_allclose(ours.data, theirs.data, atol=1e-12)


@pytest.mark.parametrize("has_queries", [True, False])
def test_every_method_agrees_with_scikit_learn(blobs, has_queries):
    queries = blobs[:10] + 0.1 if has_queries else None
    ours = NearestNeighbors(radius=4).fit(blobs)
    theirs = neighbors.NearestNeighbors(radius=4, algorithm="kd_tree").fit(blobs)
    assert_allclose(ours.kneighbors(queries), theirs.kneighbors(queries))
    assert_array_equal(ours.kneighbors(queries, 2, False), theirs.kneighbors(queries, 2, False))
    for mode in ("connectivity", "distance"):
        assert_same_graph(*(each.kneighbors_graph(queries, mode=mode) for each in (ours, theirs)))
    options = {"X": queries, "sort_results": True}
    assert_same_graph(
        *(each.radius_neighbors_graph(mode="distance", **options) for each in (ours, theirs))
    )
    found = zip(ours.radius_neighbors(**options), theirs.radius_neighbors(**options), strict=True)
    for our_rows, their_rows in found:
        for our_row, their_row in zip(our_rows, their_rows, strict=True):
            assert_allclose(our_row, their_row)


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
def test_the_transformer_agrees_with_scikit_learn(blobs, mode):
    theirs = neighbors.KNeighborsTransformer(mode=mode, algorithm="kd_tree")
    assert_same_graph(
        KNeighborsTransformer(mode=mode).fit_transform(blobs), theirs.fit_transform(blobs)
    )


def test_it_feeds_dbscan(blobs):
    pipeline = make_pipeline(KNeighborsTransformer(n_neighbors=45), DBSCAN(4, metric="precomputed"))
    labels = pipeline.fit_predict(blobs)
    assert_array_equal(labels, DBSCAN(4).fit_predict(blobs))
    assert labels.max() == 2


def test_it_feeds_isomap(random):
    points = random.normal(size=(80, 12))
    isomap = Isomap(n_neighbors=8, metric="precomputed")
    embedded = make_pipeline(KNeighborsTransformer(n_neighbors=8), isomap).fit_transform(points)
    assert_allclose(embedded, Isomap(n_neighbors=8).fit_transform(points), atol=1e-6)


def test_it_feeds_tsne(blobs):
    tsne = TSNE(perplexity=5, metric="precomputed", init="random", max_iter=300, random_state=0)
    embedded = make_pipeline(KNeighborsTransformer(n_neighbors=16), tsne).fit_transform(blobs)
    assert trustworthiness(blobs, embedded) > 0.9


@pytest.mark.parametrize("include_self", [False, True, "auto"])
@pytest.mark.parametrize("options", [{}, {"mode": "distance", "p": 1}, {"metric": "chebyshev"}])
@pytest.mark.parametrize(("name", "size"), [("kneighbors_graph", 4), ("radius_neighbors_graph", 9)])
def test_a_graph_is_scikit_learns(blobs, name, size, options, include_self):
    ours, theirs = getattr(clknn.sklearn, name), getattr(neighbors, name)
    assert [*inspect.signature(ours).parameters] == [
        *inspect.signature(theirs).parameters,
        "device",
    ]
    expected = theirs(blobs, size, include_self=include_self, **options)
    fitted = NearestNeighbors(**{key: options[key] for key in options.keys() - {"mode"}})
    for given in (blobs, fitted.set_params(device="host").fit(blobs)):
        graph = ours(given, size, include_self=include_self, device="host", **options)
        assert (type(graph), graph.nnz) == (type(expected), expected.nnz) and graph.nnz > 200
        assert_allclose(graph.toarray(), expected.toarray(), rtol=1e-12)
    with pytest.raises(RuntimeError, match="abacus"):
        ours(blobs, size, device="name:abacus")


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "jaccard"])
@pytest.mark.parametrize(
    "queries", [[[1, np.nan]], [[np.inf, 1]], [[1.0]], [1.0, 2], np.ones((0, 2))]
)
def test_a_bad_array_of_queries_gets_scikit_learns_words(metric, queries):
    points, words = np.eye(2, dtype=bool), []
    for estimator in NearestNeighbors(device="host"), neighbors.NearestNeighbors():
        estimator.set_params(metric=metric, n_neighbors=1).fit(points)
        for search in estimator.kneighbors, estimator.radius_neighbors:
            with pytest.raises(ValueError) as raised:
                search(np.array(queries))
            words.append(str(raised.value))
    assert words[:2] == words[2:]
