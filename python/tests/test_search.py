"""The NumPy interface: what it passes to the engine, and what it makes of the answer."""

import doctest
import pydoc
import tomllib
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from support import all_distances, assert_same, best, grid

import clknn


@pytest.fixture
def points(random):
    return grid(random, 300, 12)


@pytest.fixture
def queries(random):
    return grid(random, 20, 12)


def test_the_example_in_the_docstring():
    assert doctest.testmod(clknn) == (0, 3)


@pytest.mark.parametrize("call", [clknn.knn, clknn.Index.search, clknn.Index.pairs])
def test_help_is_short_and_shows_the_filters(call):
    page = pydoc.render_doc(call, renderer=pydoc.plaintext)
    assert "filter=None, same_label=None, other_labels=None" in page and len(page) < 1000


def test_the_version_is_the_crates():
    locked = tomllib.loads((Path(__file__).parents[2] / "Cargo.lock").read_text())["package"]
    assert [each["version"] for each in locked if each["name"] == "clknn"] == [clknn.__version__]


def test_a_search_runs_kernels_and_reports_them(points, queries):
    found = clknn.Index(points, strategy="direct").search(queries, 5)
    assert_same(found, best(all_distances(points, queries), 5))
    assert found.report.strategy == "direct"
    assert sum(found.report.kernel_ms.values()) > 0
    assert found.report.rescored >= found.indices.size


def test_each_listed_device_can_be_named_in_three_ways(points, queries):
    devices = clknn.devices()
    assert devices[-1].kind == "host"
    for position, device in enumerate(devices):
        for name in (device, device.selector, position):
            assert device.name in clknn.knn(points, queries, 1, device=name).report.device


def test_the_variable_is_read_at_each_call(points, queries, monkeypatch):
    on_default = clknn.knn(points, queries, 1).report
    monkeypatch.setenv("CLKNN_DEVICE", "host")
    assert clknn.knn(points, queries, 1).report.device != on_default.device


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f4", "u1", "i1", "i2", "u4", "i8", "?"])
def test_types(points, queries, dtype):
    points, queries = points.astype(dtype), queries.astype(dtype)
    found = clknn.knn(points, queries, 5, device="host")
    assert_same(found, best(all_distances(points, queries), 5))


def test_wide_integers_keep_every_digit():
    found = clknn.knn([[2**53], [2**53 - 1]], [[2**53 - 2]], 2, device="host")
    assert found.distances.tolist() == [[1, 2]]


def in_a_packed_record(array):
    records = np.zeros(array.shape, [("flag", "u1"), ("value", "f4")])
    records["value"] = array
    return records["value"]


@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        lambda array: array[::-1, ::-1],
        lambda array: np.repeat(array, 2, axis=1)[::2, ::2],
        lambda array: np.broadcast_to(array[:1], array.shape),
        in_a_packed_record,
    ],
)
def test_layouts(points, queries, layout):
    points, queries = layout(points), layout(queries)
    assert_same(clknn.knn(points, queries, 5), best(all_distances(points, queries), 5))


def test_numpy_copies_nothing_on_the_way_in_or_out(random):
    points, queries = grid(random, 4, 8), grid(random, 20_000, 8)
    tracemalloc.start()
    clknn.Index(queries, device="host")
    indices, distances = clknn.knn(points, queries, 4, device="host")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < min(queries.nbytes, indices.nbytes) / 10
    assert indices.flags.writeable and distances.flags.c_contiguous


def test_the_index_outlives_changes_to_the_array(points, queries):
    expected, index = best(all_distances(points, queries), 5), clknn.Index(points)
    points[:] = 0
    assert_same(index.search(queries, 5), expected)


def test_no_queries(points):
    assert clknn.knn(points, points[:0][::-1], 3).indices.shape == (0, 3)


@pytest.mark.parametrize(
    ("metric", "in_scipy"),
    [("sqeuclidean", "sqeuclidean"), ("cosine", "cosine"), ("manhattan", "cityblock")],
)
def test_metrics(points, queries, metric, in_scipy):
    found = clknn.knn(points, queries, 5, metric=metric, device="host")
    assert_allclose(found.distances, best(cdist(queries, points, in_scipy), 5)[1], rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "metric"),
    [("l2", "euclidean"), ("ip", "dot"), ("angular", "cosine"), ("cityblock", "manhattan")],
)
def test_other_names_of_metrics(points, queries, name, metric):
    index = clknn.Index(points, metric=name, device="host")
    assert index.metric == metric
    assert_same(
        index.search(queries, 5), clknn.knn(points, queries, 5, metric=metric, device="host")
    )


def test_one_query(points, queries):
    index, distances = clknn.Index(points), all_distances(points, queries[:1])
    assert_same(index.search(queries[0], 5), best(distances[0], 5))
    assert index.search(queries[0].tolist(), 5).counts == 5
    assert_matches(index.radius(queries[0], 20), distances, 20)
    labels = np.arange(len(points)) % 3
    found = index.search(queries[0], 5, same_label=(labels, 2))
    assert_same(found, best(np.where(labels == 2, distances[0], np.inf), 5))


def test_results_are_indexed_as_they_unpack(points, queries):
    index = clknn.Index(points, device="host")
    found, matches = index.search(queries, 5), index.radius(queries, 14)
    assert (len(found), len(matches)) == (2, 3)
    assert found[0] is found.indices and found[-1] is found.distances
    assert_same(matches[1:], (matches.indices, matches.distances))
    with pytest.raises(IndexError):
        found[2]


def test_graph(points):
    index, distances = clknn.Index(points), all_distances(points, points)
    assert_same(index.graph(4, include_self=True), best(distances, 4))
    np.fill_diagonal(distances, np.inf)
    assert_same(index.graph(4), best(distances, 4))


def assert_matches(found, distances, radius):
    indices, kept = best(np.where(distances <= radius, distances, np.inf), distances.shape[1])
    offsets = np.cumsum([0, *(indices >= 0).sum(1)])
    assert offsets[-1] > 0
    assert_same(found, (offsets, indices[indices >= 0], kept[indices >= 0]))


def test_radius(points, queries):
    index, among_points = clknn.Index(points), all_distances(points, points)
    assert_matches(index.radius(queries, 14), all_distances(points, queries), 14)
    np.fill_diagonal(among_points, np.inf)
    assert_matches(index.radius_graph(14), among_points, 14)


def test_short_rows_end_in_minus_one(points, queries):
    distances = all_distances(points, queries)
    found = clknn.knn(points, queries, 5, max_distance=13)
    assert_same(found, best(np.where(distances <= 13, distances, np.inf), 5))
    assert_array_equal(found.counts, np.minimum((distances <= 13).sum(1), 5))
    assert found.counts.min() < 5


def test_batches(points, queries, random):
    points, queries = points.reshape(2, -1, 12), queries.reshape(-1, 2, 12).swapaxes(0, 1)
    index, allowed = clknn.Index(points), random.random(points.shape[:2]) < 0.5
    distances = np.where(allowed[:, None], all_distances(points, queries), np.inf)
    assert_same(index.search(queries, 3, filter=allowed), best(distances, 3))
    assert_same(index.graph(3, include_self=True), best(all_distances(points, points), 3))


def test_ragged_batches(points, queries):
    offsets, query_offsets = [0, 2, 2, 300], [0, 5, 8, 20]
    cloud, query_cloud = (np.repeat(range(3), np.diff(each)) for each in (offsets, query_offsets))
    distances = np.where(query_cloud[:, None] == cloud, all_distances(points, queries), np.inf)
    found = clknn.knn(points, queries, 3, offsets=offsets, query_offsets=query_offsets)
    assert_same(found, best(distances, 3))


@pytest.mark.parametrize("names", [[0, 1, 2], [-1, 2**32 - 1, 2**33 - 1], ["ash", "elm", "oak"]])
def test_labels(points, queries, random, names):
    labels = random.choice(names, len(points)), random.choice(names, len(queries))
    is_same, distances = labels[1][:, None] == labels[0], all_distances(points, queries)
    index = clknn.Index(points)
    found = index.search(queries, 3, same_label=labels)
    assert_same(found, best(np.where(is_same, distances, np.inf), 3))
    found = index.search(queries, 3, other_labels=labels)
    assert_same(found, best(np.where(is_same, np.inf, distances), 3))
    groups = points[:, 0] % 2, queries[:, 0] % 2
    found = index.search(queries, 3, same_label=groups, other_labels=labels)
    is_allowed = (groups[1][:, None] == groups[0]) & ~is_same
    assert_same(found, best(np.where(is_allowed, distances, np.inf), 3))


def test_a_pre_hook_with_changing_data(points, queries, random):
    index = clknn.Index(points)
    for weights in grid(random, 2, 12):
        hook = clknn.Hook("return value * weights[column];", weights=weights)
        expected = best(all_distances(points * weights, queries * weights), 3)
        assert_same(index.search(queries, 3, pre_hook=hook), expected)


def test_a_post_hook_with_a_scalar_and_a_table(points, queries, random):
    drop = (random.random((len(points), len(queries))) < 0.5).T
    body = "return drop[query * drop_columns + point] ? INFINITY : distance * scale;"
    found = clknn.knn(points, queries, 3, post_hook=clknn.Hook(body, drop=drop, scale=2))
    assert_same(found, best(np.where(drop, np.inf, 2 * all_distances(points, queries)), 3))
