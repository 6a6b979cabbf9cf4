"""Rows give the same answer in whatever holds them."""

import array
from collections import deque

import dask.dataframe as dd
import ml_dtypes
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from support import all_distances, assert_same, best, grid

import clknn
import clknn.dask

BIG = 2**60


def lists(rows, kind=pa.list_):
    return pa.array(rows.tolist(), kind(pa.float32()))


def table(rows):
    return pa.table(dict(zip("xyz", rows.T, strict=True)))


def frame(rows, *types):
    return pd.DataFrame(rows).astype(dict(enumerate(types)))


CONTAINERS = {
    "Arrow lists": lists,
    "Arrow large lists": lambda rows: lists(rows, pa.large_list),
    "Arrow lists of one size": lambda rows: lists(rows, lambda each: pa.list_(each, 3)),
    "a slice of Arrow lists": lambda rows: lists(np.vstack([rows + 1, rows]))[len(rows) :],
    "a slice of Arrow lists of one size": lambda rows: pa.FixedSizeListArray.from_arrays(
        np.vstack([rows + 1, rows]).ravel(), 3
    )[len(rows) :],
    "chunks of Arrow lists": lambda rows: pa.chunked_array(
        [lists(part) for part in (rows[:2], rows[:0], rows[2:])]
    ),
    "Arrow tensors": pa.FixedShapeTensorArray.from_numpy_ndarray,
    "an Arrow table": table,
    "an Arrow table of lists": lambda rows: pa.table({"embedding": lists(rows)}),
    "a series of Arrow lists": lambda rows: pd.Series(pd.arrays.ArrowExtensionArray(lists(rows))),
    "a series of arrays": lambda rows: pd.Series(list(rows), index=range(len(rows), 0, -1)),
    "a series of lists": lambda rows: pd.Series(rows.tolist()),
    "a frame of arrays": lambda rows: pd.DataFrame({"embedding": list(rows)}),
    "a nullable frame": lambda rows: frame(rows, "Int64", "Float32", "UInt8"),
    "a mixed frame": lambda rows: frame(rows, "category", object, "int16[pyarrow]"),
    "a frame with the names of attributes": lambda rows: pd.DataFrame(
        rows, columns=["type", "as_py", "column_names"]
    ),
    "a list of buffers": lambda rows: [array.array("f", row) for row in rows],
    "a deque of tuples": lambda rows: deque(map(tuple, rows)),
    "objects": lambda rows: rows.astype(object),
    "bfloat16": lambda rows: rows.astype(ml_dtypes.bfloat16),
    "a series of bfloat16": lambda rows: pd.Series(list(rows.astype(ml_dtypes.bfloat16))),
    "a tensor of bfloat16": lambda rows: torch.tensor(rows).bfloat16(),
    "a list of such tensors": lambda rows: list(torch.tensor(rows).bfloat16()),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_points_and_queries(random, container):
    points, queries, hold = grid(random, 40, 3), grid(random, 5, 3), CONTAINERS[container]
    expected = best(all_distances(points, queries), 4)
    assert_same(clknn.knn(hold(points), queries, 4, device="host"), expected)
    assert_same(clknn.knn(points, hold(queries), 4, device="host"), expected)
    assert_same(clknn.dask.knn(hold(points), hold(queries), 4, device="host").compute(), expected)


def test_a_lazy_frame(random):
    points = grid(random, 9, 3)
    lazy = dd.from_pandas(frame(points, "Int64", "f4", "u1"), 2)
    assert_same(clknn.knn(lazy, points, 2, device="host"), best(all_distances(points, points), 2))


def test_no_queries_in_arrow_lists():
    queries = pa.array([], pa.list_(pa.float32(), 3))
    assert clknn.knn(np.eye(3), queries, 2, device="host").indices.shape == (0, 2)


def test_bools_among_floats():
    points = pd.DataFrame({"sold": [True, False], "price": [0.1, 0.1]})
    assert clknn.knn(points, [[0, 0.1]], 2, device="host").distances.tolist() == [[0, 1]]


@pytest.mark.parametrize("hold", [lambda x: x.astype(ml_dtypes.bfloat16), torch.tensor])
def test_bfloat16_keeps_its_range(hold):
    points = hold(np.array([[2.0**-100], [2.0**100]]))
    points = points.bfloat16() if torch.is_tensor(points) else points
    assert clknn.knn(points, [0], 2, device="host").distances.tolist() == [2.0**-100, 2.0**100]


def test_arrow_lists_of_lists_are_a_batch(random):
    clouds = grid(random, 2, 9, 3)
    found = clknn.Index(pa.array(clouds.tolist()), device="host").graph(2, include_self=True)
    assert_same(found, best(all_distances(clouds, clouds), 2))


def test_one_row_of_arrow_lists_is_one_query(random):
    points = lists(random.random((9, 3)))
    assert_same(clknn.knn(points, points[7], 1, device="host"), ([7], [0.0]))


def test_arrow_tables_pair_their_columns_by_name(random):
    points = table(random.random((9, 3)))
    assert not clknn.knn(points, points.select(["z", "x", "y"]), 1, device="host").distances.any()


def test_the_name_of_a_column_of_lists_picks_no_value(random):
    rows = lists(grid(random, 9, 3))
    found = clknn.knn(pa.table({"row": rows}), pa.table({"Row": rows}), 1, device="host")
    assert not found.distances.any()


MIXTURES = {
    "a nullable frame": lambda n: pd.DataFrame({"t": pd.array([n], "Int64"), "x": [0.0]}),
    "a frame with bools": lambda n: pd.DataFrame({"t": [n], "b": [False], "x": [0.0]}),
    "a frame of both signs": lambda n: pd.DataFrame({"t": np.array([n], "u8"), "x": [0]}),
    "an Arrow table": lambda n: pa.table({"t": [n], "x": [0.0]}),
    "a series of arrays": lambda n: pd.Series([np.array([n]), np.array([2.0**70])]),
    "a series of lists": lambda n: pd.Series([[n, 0.0]]),
    "objects": lambda n: np.array([[n, 0.0]], object),
}


@pytest.mark.parametrize("mixture", MIXTURES)
def test_an_integer_among_floats_is_kept_or_refused(mixture):
    index = clknn.Index(MIXTURES[mixture](BIG), device="host")
    assert index.search(np.zeros(index.shape[1]), 1).distances.tolist() == [BIG]
    with pytest.raises(ValueError, match=f"{BIG + 1}.*float64 would round"):
        clknn.Index(MIXTURES[mixture](BIG + 1), device="host")


def test_integers_beside_float32_keep_their_digits():
    points = pd.DataFrame({"t": pd.array([2**24 + 1], "Int32"), "x": pd.array([0], "Float32")})
    assert clknn.knn(points, [2**24, 0], 1, device="host").distances.tolist() == [1]


@pytest.mark.parametrize(
    ("points", "kind", "message"),
    [
        (pa.array([[1, 2], [3], [4, 5, 6]]), ValueError, "row 1 has 1 values and row 0 has 2"),
        (pd.Series([[1, 2], [3, 4], [5]]), ValueError, "row 2 has 1 values and row 0 has 2"),
        (pa.array([[1, 2], None]), ValueError, "missing"),
        (pa.array([[1, 2], [3, None]]), ValueError, "missing"),
        (pd.Series([None, [1, 2]]), ValueError, "missing"),
        (pd.Series([np.nan, [1, 2]]), ValueError, "row 1 has 2 values and row 0 has 1"),
        (pd.Series([np.ma.masked_equal([1, 2], 2)]), ValueError, "masked"),
        (pd.DataFrame({"x": pd.array([1, None])}), ValueError, "missing .* column 'x'"),
        (pa.table({"x": [1, None]}), ValueError, "missing .* column 'x'"),
        (pa.array([[BIG + 1]]), ValueError, "float64 would round"),
        (pa.array([["1.5"]]), TypeError, "points have the type"),
        (pd.DataFrame({"x": [1.0], "name": ["2"]}), TypeError, "column 'name' .* hold numbers"),
        (pd.DataFrame({"x": [1.0], "t": [pd.Timestamp(0)]}), TypeError, "column 't'"),
        (pd.DataFrame({"id": [1], "row": [[1, 2]]}), TypeError, "column 'row' .* whole rows"),
    ],
)
def test_what_is_no_matrix_of_numbers(points, kind, message):
    with pytest.raises(kind, match=message):
        clknn.Index(points, device="host")
