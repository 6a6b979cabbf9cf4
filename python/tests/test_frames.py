"""Columns that have names are paired by them."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from support import assert_same

import clknn
import clknn.dask
import clknn.faiss
from clknn.scipy import KDTree
from clknn.sklearn import NearestNeighbors


@pytest.fixture
def frame(random):
    return pd.DataFrame(random.random((40, 3)), columns=["x", "y", "z"])


def collection_of(points, **settings):
    collection = clknn.Collection(points.shape[1], dtype=float, **settings)
    collection.add(points)
    return collection


SEARCHES = {
    "collection": lambda points, queries: collection_of(points).search(queries, 1).indices,
    "scipy": lambda points, queries: KDTree(points).query(queries)[1],
    "two trees": lambda points, queries: np.argsort(
        np.ravel(KDTree(points).query_ball_tree(KDTree(queries), 0))
    ),
    "faiss": lambda points, queries: clknn.faiss.knn(queries, points, 1)[1],
    "knn": lambda points, queries: clknn.knn(points, queries, 1).indices,
    "search": lambda points, queries: clknn.Index(points).search(queries, 1).indices,
    "radius": lambda points, queries: clknn.Index(points).radius(queries, 0).indices,
    "dask": lambda points, queries: clknn.dask.knn(points, queries, 1).compute()[0],
}


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("order", ["zyx", "yzx"])
@pytest.mark.parametrize("search", SEARCHES)
def test_each_row_finds_itself(frame, search, order, hold):
    assert_array_equal(SEARCHES[search](hold(frame), hold(frame[list(order)])).ravel(), range(40))


@pytest.mark.parametrize("search", SEARCHES)
def test_names_that_differ_pair_by_meaning_or_must_not_move(search):
    points = pd.DataFrame({"lat": [48.0, 2.0], "lon": [2.0, 48.0]})
    turned = points[["lon", "lat"]]
    for queries in (turned.rename(columns={"lon": "lng"}), points.rename(columns={"lon": "east"})):
        assert SEARCHES[search](points, queries).ravel().tolist() == [0, 1]
    with pytest.raises(ValueError, match="column 0 is 'east' where 'lat' is expected"):
        SEARCHES[search](points, turned.rename(columns={"lon": "east"}))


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
    assert_same(clknn.knn(frame, turned.set_axis(list("uvw"), axis=1), 2), expected)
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


def test_so_are_named_tuples_the_clouds_of_a_batch_and_the_box(frame):
    turned = frame[["z", "x", "y"]]
    rows = list(turned.itertuples(index=False))
    assert not clknn.knn(frame, rows, 1).distances.any()
    assert not clknn.knn(frame, rows[3], 1).distances.any()
    assert not clknn.knn([frame, turned], [turned, turned], 1).distances.any()
    ends = pd.DataFrame({"x": [0.0, 9.0], "y": [0.0, 0.0]})
    assert clknn.Index(ends, box=pd.Series({"y": 20, "x": 10})).graph(1).distances[0] == 1


def test_windows_on_one_series_go_by_position():
    series = pd.Series([0.0, 1.0, 5.0])
    assert clknn.knn([series[:2], series[1:]], series[1:], 1).indices.tolist() == [1]


def test_a_collection_keeps_its_names(frame, tmp_path):
    collection, turned = collection_of(frame[:20]), frame[["y", "z", "x"]]
    collection.add(turned[20:30])
    collection.save(tmp_path / "named.clknn")
    for again in (clknn.Collection.load(tmp_path / "named.clknn"), copy.deepcopy(collection)):
        again.upsert(turned[25:], range(25, 40))
        assert_array_equal(again.get(range(40)), frame)
        assert again.radius(turned.iloc[7], 0).indices.tolist() == [7]


def test_a_flat_index_keeps_its_names_when_rows_move_up(frame):
    index = clknn.faiss.IndexFlatL2(3)
    index.add(frame)
    index.remove_ids([0])
    assert not index.search(frame[["z", "x", "y"]][1:], 1)[0].any()


PLACES = pd.DataFrame({"lat": [48.8566, 51.5074], "Longitude": [2.3522, -0.1278]})
ON_EARTH = {
    "knn": lambda p, q: clknn.knn(p, q, 2, metric="haversine").distances,
    "collection": lambda p, q: collection_of(p, metric="haversine").search(q, 2).distances,
    "dask": lambda p, q: clknn.dask.knn(p, q, 2, metric="HAVERSINE").compute()[1],
}


@pytest.mark.parametrize("entry", ON_EARTH)
def test_haversine_refuses_the_longitude_first(entry):
    search, swapped = ON_EARTH[entry], PLACES[["Longitude", "lat"]]
    assert search(PLACES, swapped)[0, 1] // 1000 == 343
    for points, queries in [(swapped, swapped), (PLACES.to_numpy(), swapped)]:
        with pytest.raises(ValueError, match=r"latitude first.*as \['lat', 'Longitude'\]"):
            search(points, queries)


@pytest.mark.parametrize("names", [["lon", "lat"], ["pickup_lng", "y"], ["x", "Stop Latitude"]])
def test_scikit_learns_haversine_refuses_it_too(names):
    with pytest.raises(ValueError, match="latitude first"):
        NearestNeighbors(metric="haversine").fit(pd.DataFrame(np.eye(2), columns=names))
