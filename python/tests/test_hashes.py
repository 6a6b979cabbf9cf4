"""Under `hamming` and `jaccard`, a uint64 is 64 bits."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import assert_same, best

import clknn


def hashes(random, *shape):
    return random.integers(0, 2**64, shape, np.uint64)


def bit_distances(points, queries, metric="hamming"):
    differing = np.bitwise_count(queries[:, None] ^ points).sum(-1).astype(float)
    either = np.bitwise_count(queries[:, None] | points).sum(-1)
    return differing if metric == "hamming" else differing / either


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, lambda x: x.astype(">u8")])
def test_rows_of_several_hashes(random, metric, layout):
    points, queries = hashes(random, 50, 3), hashes(random, 4, 3)
    index = clknn.Index(layout(points), metric=metric, device="host")
    indices, distances = best(bit_distances(points, queries, metric), 5)
    assert index.shape == (50, 3)
    assert_same(index.search(queries, 5), (indices, distances))
    assert_same(index.search(layout(queries)[0], 5), (indices[0], distances[0]))


@pytest.mark.parametrize(
    "hold",
    [np.asarray, np.ndarray.tolist, pd.Series, pa.array, lambda x: pd.Series(x, dtype="UInt64")],
)
def test_a_flat_array_has_a_hash_for_each_row(random, hold):
    points, queries = hashes(random, 50), hashes(random, 4)
    found = clknn.knn(hold(points), hold(queries), 5, metric="hamming", device="host")
    assert_same(found, best(bit_distances(points[:, None], queries[:, None]), 5))


@pytest.mark.parametrize("number", [int, np.uint64])
def test_one_hash_is_one_query(number):
    index = clknn.Index([1, 2**64 - 1, 2**64 - 2], metric="hamming", device="host")
    assert index.search(number(2**64 - 1), 3).distances.tolist() == [0, 1, 63]
    assert index.search(number(0), 3).distances.tolist() == [1, 63, 64]


def test_columns_of_hashes_pair_by_name(random):
    points = pd.DataFrame(hashes(random, 9, 2), columns=["low", "high"])
    found = clknn.knn(points, points[["high", "low"]], 1, metric="hamming", device="host")
    assert not found.distances.any()


@pytest.mark.parametrize("points", [np.ones((2, 2), np.int64), [[-1, 1]], [[1.0, 1]]])
def test_other_numbers_are_not_bits(points):
    with pytest.raises(ValueError, match="bits packed in uint8 or uint64"):
        clknn.Index(points, metric="hamming", device="host")
