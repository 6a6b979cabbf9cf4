"""Small calls on plain arrays skip most of the package, and must not differ from the others."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest
from support import all_distances, assert_same, best, grid

import clknn


def assert_like_any_other(found, usual):
    assert "report" not in vars(found), "it was no brief call"
    for each in pickle.loads(pickle.dumps(found)), copy.copy(found), found:
        assert_same(each, usual)
        assert each.report == usual.report
    assert dataclasses.replace(found).report is found.report
    assert not hasattr(found, "reports")


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "u1", "i1"])
@pytest.mark.parametrize(
    "shapes", [[(9, 5), (5,)], [(9, 5), (4, 5)], [(3, 9, 5), (3, 2, 5)], [(9, 5), (3, 2, 5)]]
)
def test_a_small_knn(random, dtype, shapes):
    points, queries = (grid(random, *shape, dtype=dtype) for shape in shapes)
    found = clknn.knn(points, queries, 3, device="host", max_distance=14.0)
    assert_same(found, clknn.Index(points, device="host").search(queries, 3, max_distance=14))
    if points.ndim >= queries.ndim:
        usual = clknn.knn(points, queries, 3, device="host", max_distance=14.0, filter=None)
        assert_like_any_other(found, usual)


def test_arrays_with_gaps_or_out_of_line(random):
    points, queries = grid(random, 40, 12), grid(random, 3, 12)
    unaligned = np.frombuffer(b"." + points.tobytes(), points.dtype, offset=1).reshape(40, 12)
    for rows in np.asfortranarray(points), points[::-2], unaligned, points.astype(">f4"):
        expected = best(all_distances(rows, queries[:, ::-1]), 4)
        assert_same(clknn.knn(rows, queries[:, ::-1], 4, device="host"), expected)


@pytest.mark.parametrize("shape", [(3,), (1, 3)])
def test_one_query_in_a_tree(random, shape):
    index, query = clknn.Index(grid(random, 20_000, 3), device="host"), grid(random, *shape) + 0.25
    index.prepare(1, 8)
    for radius in np.inf, 0.5:
        usual = index.search(query, 8, max_distance=radius, filter=None)
        assert_like_any_other(index.search(query, 8, max_distance=radius), usual)
    with pytest.raises(ValueError, match="row 0, column 0 of the queries is NaN"):
        index.search(query * np.nan, 8)
    with pytest.raises(ValueError, match="the radius is -1"):
        index.search(query, 8, max_distance=-1.0)


@pytest.mark.parametrize("rows", [5, 50_000])
def test_knn_names_the_first_bad_row(random, rows):
    points, queries = grid(random, rows, 20) + 1, grid(random, 2, 20) + 1
    queries[1] = 0
    with pytest.raises(ValueError, match="row 1 of the queries is zero"):
        clknn.knn(points, queries, 1, metric="cosine", device="host")
    points[3, 19] = points[-1, 0] = np.inf
    with pytest.raises(ValueError, match="row 3, column 19 of the points is inf"):
        clknn.knn(points, queries, 1, metric="cosine", device="host")
