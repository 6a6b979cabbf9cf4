"""`clknn.scipy.KDTree` beside SciPy's. `scipy_suite.py` runs SciPy's own tests."""

import pickle
from contextlib import nullcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, spatial
from support import grid

import clknn.scipy
from clknn.scipy import KDTree

BOXES = [None, 16, [16, 0, 20]]


def trees(points, boxsize=None):
    return KDTree(points, boxsize=boxsize, device="host"), spatial.KDTree(points, boxsize=boxsize)


def assert_agree(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_agree(*pair)
    elif sparse.issparse(theirs):
        assert ours.nnz == theirs.nnz
        assert_agree(ours.toarray(), theirs.toarray())
    elif isinstance(theirs, list | set):
        assert ours == theirs
    elif isinstance(theirs, dict):
        assert ours == pytest.approx(theirs, rel=1e-12)
    elif np.asarray(theirs).dtype == float:
        assert_allclose(ours, theirs, rtol=1e-12, strict=True)
    else:
        assert_array_equal(ours, theirs, strict=True)


def warning_for(p):
    return pytest.warns(UserWarning, match="does not search with p=3") if p == 3 else nullcontext()


@pytest.mark.parametrize("boxsize", BOXES)
@pytest.mark.parametrize("p", [1, 2, np.inf, 3])
@pytest.mark.parametrize("shape", [(3,), (7, 3), (2, 4, 3), (0, 3)])
def test_queries_get_scipys_answers(random, boxsize, p, shape):
    ours, theirs = trees(random.uniform(0, 16, (200, 3)), boxsize)
    queries, radii = random.uniform(-20, 40, shape), random.uniform(0, 9, shape[:-1])
    calls = [
        *(lambda tree, k=k: tree.query(queries, k, p=p) for k in (1, 4, 4.0, [1], [5, 2], 203)),
        lambda tree: tree.query(queries, 6, p=p, distance_upper_bound=2.5),
        lambda tree: tree.query_ball_point(queries, 7, p, return_sorted=True),
        lambda tree: tree.query_ball_point(queries, radii, p, return_sorted=True),
        lambda tree: tree.query_ball_point(queries, radii, p, return_length=True),
    ]
    for call in calls:
        with warning_for(p):
            assert_agree(call(ours), call(theirs))


@pytest.mark.parametrize("boxsize", BOXES)
@pytest.mark.parametrize("p", [1, 2, np.inf, 3])
@pytest.mark.parametrize("sizes", [(150, 60), (0, 5), (5, 0)])
def test_two_trees_get_scipys_answers(random, monkeypatch, boxsize, p, sizes):
    monkeypatch.setattr(clknn.scipy, "MATCHES_AT_ONCE", 100)
    # On a grid, many pairs are exactly at a whole radius.
    points = [random.uniform(0, 16, (n, 3)) if p == 3 else grid(random, n, 3) for n in sizes]
    ours, theirs = zip(*(trees(each, boxsize) for each in points), strict=True)
    first, second = (random.random(n) for n in sizes)
    calls = [
        lambda a, b: a.query_ball_tree(b, 3, p),
        lambda a, b: a.query_pairs(3, p),
        lambda a, b: np.unique(a.query_pairs(3, p, output_type="ndarray"), axis=0),
        lambda a, b: a.count_neighbors(b, 3, p),
        lambda a, b: a.count_neighbors(b, [5, 0, 3, 3], p),
        lambda a, b: a.count_neighbors(b, [0, 3, 3, 5], p, cumulative=False),
        lambda a, b: a.sparse_distance_matrix(b, 3, p),
        lambda a, b: a.sparse_distance_matrix(b, 3, p, "coo_matrix"),
        lambda a, b: a.sparse_distance_matrix(b, 3, p, "dict"),
        lambda a, b: np.sort(a.sparse_distance_matrix(b, 3, p, "ndarray"))[["i", "j"]],
    ]
    if all(sizes):
        calls += [
            lambda a, b: a.count_neighbors(a, 3, p, first),
            lambda a, b: a.count_neighbors(b, [5, 0, 3, 3], p, (first, None)),
            lambda a, b: a.count_neighbors(b, [5, 0, 3, 3], p, (None, second)),
            lambda a, b: a.count_neighbors(b, [0, 3, 3, 5], p, (first, second), cumulative=False),
        ]
    for call in calls:
        with warning_for(p):
            assert_agree(call(*ours), call(*theirs))
            assert_agree(call(ours[0], theirs[1]), call(*theirs))


def test_on_the_default_device(random):
    points = random.random((300, 3))
    ours, theirs = KDTree(points, boxsize=1), spatial.KDTree(points, boxsize=1)
    assert_agree(ours.query(points[:20], 4), theirs.query(points[:20], 4))
    assert_agree(ours.query_pairs(0.1), theirs.query_pairs(0.1))


@pytest.mark.parametrize("bound", [0, 5, 5.5])
def test_a_point_at_the_upper_bound_is_left_out(bound):
    found = (tree.query([0, 0], 2, distance_upper_bound=bound) for tree in trees([[0, 0], [3, 4]]))
    assert_agree(*found)


@pytest.mark.parametrize("p", [1, 2, 3])
def test_a_tree_keeps_one_set_of_points(p):
    points = np.array([[0.0], [10.0]])
    tree = KDTree(points, device="host")
    points[0] = 100
    with warning_for(p):
        assert tree.query([1], p=p) == (1, 0)
    assert not tree.data.flags.writeable


def test_a_radius_admits_the_distance_that_is_returned():
    tree = KDTree([[1, 1, 1]], device="host")
    distance, _ = tree.query([0, 0, 0])
    assert distance * distance < 3 and tree.query_ball_point([0, 0, 0], distance) == [0]


def test_a_query_just_below_zero_wraps_into_the_box():
    assert KDTree([[0.25], [0.5]], boxsize=1, device="host").query([-1e-300]) == (0.25, 0)


@pytest.mark.parametrize("n", [0, 9])
def test_the_attributes_are_scipys_after_a_pickle(random, n):
    ours, theirs = trees(grid(random, n, 3), 16)
    ours = pickle.loads(pickle.dumps(ours))
    for name in ("data", "n", "m", "leafsize", "mins", "maxes", "boxsize"):
        assert_agree(getattr(ours, name), getattr(theirs, name))
    assert_agree(ours.query([1, 2, 3], 2)[0], theirs.query([1, 2, 3], 2)[0])


@pytest.mark.parametrize("output_type", ["dok_array", "coo_array"])
def test_the_distances_may_be_a_sparse_array(output_type):
    tree = KDTree([[0, 0], [3, 4], [9, 9]], device="host")
    found = tree.sparse_distance_matrix(tree, 5, output_type=output_type)
    assert type(found).__name__ == output_type
    assert found.toarray().tolist() == [[0, 5, 0], [5, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("mistake", "exception", "words"),
    [
        (lambda tree: KDTree([1, 2]), ValueError, r"must be \(n, m\)"),
        (lambda tree: KDTree([[1, np.inf]]), ValueError, r"have inf at \[0, 1\]"),
        (lambda tree: KDTree([[2**53 + 1]]), ValueError, "float64 would round"),
        (lambda tree: KDTree([[1, 3]], boxsize=2, device="host"), ValueError, "outside the box"),
        (lambda tree: tree.query([1, 2, 3]), ValueError, "must end in 2"),
        (lambda tree: tree.query([1, 2], 0), ValueError, "from 1 up"),
        (lambda tree: tree.query([1, 2], [1, 2.5]), ValueError, "from 1 up"),
        (lambda tree: tree.query([1, 2], p=0.5), ValueError, "p is 0.5"),
        (lambda tree: tree.query_ball_point([1, 2], -1), ValueError, "radius"),
        (lambda tree: tree.query_ball_point([[1, 2]], [1, 2]), ValueError, "r has the shape"),
        (lambda tree: tree.query_pairs(1, output_type="list"), ValueError, "set, ndarray"),
        (lambda tree: tree.query_ball_tree(tree.data, 1), TypeError, "must be a KDTree"),
        (lambda tree: tree.query_ball_tree(trees([[1]])[0], 1), ValueError, "the other has 1"),
        (lambda tree: tree.count_neighbors(tree, [1, np.nan]), ValueError, "from 0 up"),
        (lambda tree: tree.count_neighbors(tree, 1, weights=[1]), ValueError, "are 2 points"),
        (
            lambda tree: tree.count_neighbors(trees(tree.data)[0], 1, weights=[1, 1]),
            ValueError,
            "a tuple of weights",
        ),
    ],
)
def test_a_mistake_is_named(mistake, exception, words):
    with pytest.raises(exception, match=words):
        mistake(KDTree([[0, 0], [3, 4]], device="host"))
