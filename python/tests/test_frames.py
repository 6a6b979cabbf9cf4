"""The queries' columns are put in the points' order where both have the same names."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support import assert_same

import clknn
import clknn.dask
from clknn.sklearn import NearestNeighbors


@pytest.fixture
def frame(random):
    return pd.DataFrame(random.random((40, 3)), columns=["x", "y", "z"])


SEARCHES = {
    "knn": lambda points, queries: clknn.knn(points, queries, 1).indices,
    "search": lambda points, queries: clknn.Index(points).search(queries, 1).indices,
    "radius": lambda points, queries: clknn.Index(points).radius(queries, 0).indices,
    "dask": lambda points, queries: clknn.dask.knn(points, queries, 1).compute()[0],
}


@pytest.mark.parametrize("order", ["zyx", "yzx"])
@pytest.mark.parametrize("search", SEARCHES)
def test_each_row_finds_itself(frame, search, order):
    assert_array_equal(SEARCHES[search](frame, frame[list(order)]).ravel(), range(40))


@pytest.mark.parametrize(
    ("of_points", "order", "of_queries"),
    [
        ("xyz", [1, 2, 0], "YZX"),
        ("aAb", [1, 0, 2], "Aab"),
        ("aab", [2, 0, 1], "baa"),
        ([0, 1, 2], [1, 2, 0], [1, 2, 0]),
    ],
)
def test_how_names_pair_up(frame, of_points, order, of_queries):
    points = pd.DataFrame(frame.to_numpy(), columns=list(of_points))
    queries = pd.DataFrame(frame.to_numpy()[:, order], columns=list(of_queries))
    assert not clknn.knn(points, queries, 1, device="host").distances.any()


def test_other_names_or_none_go_by_position(frame):
    turned = frame[["z", "y", "x"]]
    expected = clknn.knn(frame.to_numpy(), turned.to_numpy(), 2)
    assert_same(clknn.knn(frame, turned.rename(columns={"y": "w"}), 2), expected)
    assert_same(clknn.knn(frame, turned.to_numpy(), 2), expected)
    assert_same(clknn.knn(frame.to_numpy(), turned, 2), expected)


def test_the_index_keeps_the_names_that_it_was_built_with(frame):
    index, queries = clknn.Index(frame), frame[["y", "z", "x"]]
    frame.columns = ["y", "z", "x"]
    assert not index.search(queries, 1).distances.any()


def test_scikit_learn_refuses_another_order_of_its_feature_names(frame):
    with pytest.raises(ValueError, match="same order"):
        NearestNeighbors().fit(frame).kneighbors(frame[["z", "y", "x"]])


def test_names_that_scikit_learn_does_not_check_are_aligned(frame):
    numbered = pd.DataFrame(frame.to_numpy())
    fitted = NearestNeighbors(n_neighbors=1).fit(numbered)
    for estimator in (fitted, pickle.loads(pickle.dumps(fitted))):
        assert_array_equal(estimator.kneighbors(numbered[[1, 2, 0]])[1], np.arange(40)[:, None])


def test_one_row_of_a_frame_is_aligned_too(frame):
    found = clknn.knn(frame, frame[["z", "x", "y"]].iloc[7], 1, device="host")
    assert (found.indices.tolist(), found.distances.tolist()) == ([7], [0])
