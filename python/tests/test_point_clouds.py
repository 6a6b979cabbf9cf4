import pickle

import numpy as np
import pytest
from scipy.spatial import cKDTree

import clknn

POINTS = np.random.default_rng(0).random((600, 3))


@pytest.mark.parametrize("box", [None, 1, [1, 1.5, 0]])
def test_counts_pairs_and_radii_agree_with_scipy(box):
    index, tree = clknn.Index(POINTS, box=box), cKDTree(POINTS, boxsize=box)
    queries, radii = POINTS[:50] / 2, np.linspace(0, 0.3, 50)
    expected = tree.query_ball_point(queries, radii)
    assert index.count(queries, radii).tolist() == [len(row) for row in expected]
    offsets, indices, _ = index.radius(queries, radii)
    assert [sorted(row) for row in np.split(indices, offsets[1:-1])] == [
        sorted(r) for r in expected
    ]
    assert index.pairs(0.1).tolist() == sorted(map(list, tree.query_pairs(0.1)))
    assert np.array_equal(index.search(queries, 5).indices, tree.query(queries, 5)[1])


def test_counts_have_the_shape_of_a_batch():
    clouds = np.array([[[0.0], [1.0]], [[0.0], [5.0]]])
    assert clknn.Index(clouds).count(clouds, [[1, 0], [5, 4]]).tolist() == [[2, 1], [2, 1]]
    assert clknn.Index(clouds).pairs(0.5).shape == (0, 2)


def test_holes_and_padding_are_on_request():
    points = [[0.0], [np.nan], [2.0]]
    with pytest.raises(ValueError, match='invalid="skip"'):
        clknn.Index(points)
    found = clknn.knn(points, [[np.inf], [3.0]], 4, invalid="skip", pad=True)
    assert found.indices.tolist() == [[-1] * 4, [2, 0, -1, -1]]
    assert clknn.Index([[1.0]]).graph(1, pad=True).indices.tolist() == [[-1]]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: clknn.Index(POINTS, invalid="drop"), ValueError, "skip"),
        (lambda: clknn.Index(POINTS, box=[[1, 1, 1]]), ValueError, "shape"),
        (lambda: clknn.Index(POINTS, box=0.5), ValueError, "row 0 of the points is outside"),
        (lambda: clknn.Index(POINTS).count(POINTS, [1, 2]), ValueError, "2 radii for 600"),
        (lambda: clknn.Index(POINTS).count(POINTS[:1], ["1"]), TypeError, "numbers"),
    ],
)
def test_bad_options_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("own", [["b"], ["c", "zz", "", "b", "c"]])
def test_text_labels_match_as_their_numbers_do(own):
    names = np.array(["b", "c", "", "a", "zzz"])[np.arange(600) % 5]
    index, queries = clknn.Index(POINTS), POINTS[: len(own)]
    numbers = np.unique(np.concatenate([names, own]), return_inverse=True)[1]
    for option in ["same_label", "other_labels"]:
        by_text = index.search(queries, 3, **{option: (names, np.array(own))})
        by_number = index.search(queries, 3, **{option: (numbers[:600], numbers[600:])})
        assert np.array_equal(by_text.indices, by_number.indices)


@pytest.mark.parametrize("points", [[[0.5], [np.nan], [9.5]], [[np.inf], [np.nan], [np.nan]]])
def test_a_pickle_keeps_the_box_and_the_holes(points):
    index = clknn.Index(points, box=10, invalid="skip")
    before, after = (each.graph(2) for each in (index, pickle.loads(pickle.dumps(index))))
    assert np.array_equal(before.distances, after.distances)
    assert before.distances[0, 0] == (1.0 if np.isfinite(points[0][0]) else np.inf)
