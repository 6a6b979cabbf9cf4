import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs
from sklearn.manifold import TSNE, Isomap, trustworthiness
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from clknn.sklearn import KNeighborsTransformer, NearestNeighbors


@pytest.fixture
def blobs():
    return make_blobs(120, n_features=12, random_state=0)[0]


@pytest.mark.parametrize("estimator", [NearestNeighbors, KNeighborsTransformer])
def test_estimator_checks(estimator):
    results = check_estimator(estimator(), on_skip=None)
    others = {each["check_name"] for each in results if each["status"] != "passed"}
    # That one needs SciPy's experimental support for other array libraries to be switched on.
    assert others <= {"check_array_api_input"} and len(results) > 30


@pytest.mark.parametrize("estimator", [NearestNeighbors, KNeighborsTransformer])
@pytest.mark.parametrize("wrap", [np.asarray, memoryview, lambda x: pd.DataFrame(x, copy=False)])
def test_a_pickle_ignores_later_changes_to_the_array(estimator, wrap):
    points = np.array([[0.0], [10.0]])
    original = estimator(n_neighbors=1).fit(wrap(points))
    points[0] = 100
    for each in (original, pickle.loads(pickle.dumps(original))):
        assert each.kneighbors([[1]], return_distance=False).tolist() == [[0]]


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


@pytest.mark.parametrize(
    "options", [{"p": 1}, {"p": np.inf}, {"metric": "cosine"}, {"metric": "jaccard"}]
)
def test_metrics_mean_what_they_do_in_scikit_learn(blobs, options):
    points = blobs > 0 if options == {"metric": "jaccard"} else blobs
    ours = NearestNeighbors(device="host", **options).fit(points)
    theirs = neighbors.NearestNeighbors(**options).fit(points)
    assert_allclose(ours.kneighbors()[0], theirs.kneighbors()[0], atol=1e-12)


@pytest.mark.parametrize("options", [{"p": 3}, {"metric": "haversine"}, {"metric": "hamming"}])
def test_other_metrics_are_refused(blobs, options):
    with pytest.raises(ValueError, match="not supported"):
        NearestNeighbors(**options).fit(blobs)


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
