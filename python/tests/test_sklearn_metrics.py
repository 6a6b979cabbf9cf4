"""Each metric means what it does in scikit-learn, in its units."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors
from sklearn.metrics import pairwise_distances
from support import assert_same, best

import clknn
from clknn.sklearn import NearestNeighbors

pytestmark = pytest.mark.filterwarnings("error:clknn does not search")


def normal(random, rows):
    return random.normal(3, 1, (rows, 7))


ROWS = {
    "l1": normal,
    "l2": normal,
    "chebyshev": normal,
    "sqeuclidean": normal,
    "cosine": normal,
    "correlation": normal,
    "haversine": lambda random, rows: random.uniform(-1, 1, (rows, 2)) * (np.pi / 2, np.pi),
    "hamming": lambda random, rows: random.integers(-2, 3, (rows, 11)) / 2,
    "jaccard": lambda random, rows: random.random((rows, 11)) < 0.5,
}


@pytest.mark.parametrize("metric", ROWS)
def test_distances_and_radii(random, metric):
    points, queries = ROWS[metric](random, 90), ROWS[metric](random, 6)
    ours = pickle.loads(pickle.dumps(NearestNeighbors(metric=metric, device="host").fit(points)))
    distances, indices = ours.kneighbors(queries, len(points))
    expected = best(pairwise_distances(queries, points, metric), len(points))
    assert_array_equal(indices, expected[0])
    assert_allclose(distances, expected[1], atol=1e-12)

    # A point at exactly the radius is a match, and one a last digit past it is not.
    for radius in (*distances[0, :40], *np.nextafter(distances[0, :40], 0)):
        found = ours.radius_neighbors(queries[:2], radius, return_distance=False)
        assert_same(found, [indices[row, distances[row] <= radius] for row in range(2)])


@pytest.mark.parametrize("metric", ["correlation", "haversine", "hamming"])
def test_a_row_is_at_no_distance_from_itself_on_any_device(random, metric):
    points = ROWS[metric](random, 60).astype(np.float32)
    found, on_host = (
        NearestNeighbors(metric=metric, device=device).fit(points).kneighbors(points)
        for device in (None, "host")
    )
    assert not found[0][:, 0].any()
    assert_same(found, on_host)


@pytest.mark.parametrize("p", [1, 2, np.inf])
def test_minkowski(random, p):
    points = normal(random, 40)
    ours = NearestNeighbors(p=p, device="host").fit(points)
    assert_allclose(ours.kneighbors(), neighbors.NearestNeighbors(p=p).fit(points).kneighbors())


def test_hamming_with_values_that_no_point_has():
    ours = NearestNeighbors(metric="hamming", device="host").fit(np.eye(3, dtype=bool))
    queries = np.array([[0.5, 7, -1], [1, -0.0, 1 + 2**-52], [0, 1, 256]])
    distances, indices = ours.kneighbors(queries, 3)
    assert_same((indices, distances), best((queries[:, None] != np.eye(3)).mean(-1), 3))


@pytest.mark.parametrize("metric", ["correlation", "hamming"])
def test_an_encoding_rounds_no_integer(metric):
    with pytest.raises(ValueError, match="float64 would round"):
        NearestNeighbors(metric=metric, device="host").fit(np.array([[2**60 + 1, 2**60]]))


@pytest.mark.parametrize("metric", ["l2", "haversine", "hamming"])
def test_each_query_is_searched_only_to_its_own_radius(random, monkeypatch, metric):
    points = ROWS[metric](random, 90)
    ours = NearestNeighbors(metric=metric, device="host").fit(points)
    distances, indices = ours.kneighbors(n_neighbors=89)
    radii = distances.diagonal().tolist() + [0]
    searched, search = [], clknn.Index.radius_graph

    def noted(index, radius):
        searched.append(search(index, radius))
        return searched[-1]

    monkeypatch.setattr(clknn.Index, "radius_graph", noted)
    found = ours.radius_neighbors(radius=radii, return_distance=False)
    assert_same(found, [indices[row, distances[row] <= radii[row]] for row in range(90)])
    assert len(searched[0].indices) == sum(map(len, found))


def test_a_radius_for_each_query(random):
    points, radii = normal(random, 50), np.array([0, 3, 2, 4])
    ours = NearestNeighbors(device="host").fit(points)
    theirs = neighbors.NearestNeighbors(algorithm="kd_tree").fit(points)
    found = (each.radius_neighbors(points[:4], radii, sort_results=True) for each in (ours, theirs))
    assert_same(*(indices for _, indices in found))
    with pytest.raises(ValueError, match="there are 3 queries"):
        ours.radius_neighbors(points[:3], radii)
    with pytest.raises(ValueError, match="must be 0 or more"):
        ours.radius_neighbors(points[:4], -radii)
