"""The results of `clknn.torch.knn` and `clknn.torch.Index`."""

from fractions import Fraction

import numpy as np
import pytest
import torch
from support import all_distances, best, grid

import clknn.torch

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]


def assert_equal(found, expected, dtype=torch.float64):
    *integers, distances = map(torch.as_tensor, expected)
    torch.testing.assert_close(tuple(found), (*integers, distances.to(dtype)), rtol=0, atol=0)


@pytest.mark.parametrize("batch", [(), (2,)])
@pytest.mark.parametrize("dtype", FLOATS)
def test_results_are_the_exact_ones_in_the_dtype_of_the_input(random, batch, dtype):
    arrays = grid(random, *batch, 150, 12), grid(random, *batch, 10, 12)
    points, queries = (torch.tensor(each, dtype=dtype, requires_grad=True) for each in arrays)
    found = clknn.torch.knn(points, queries, 3)
    assert_equal(found, best(all_distances(*arrays), 3), dtype)
    found.distances.sum().backward()
    assert points.grad.isfinite().all() and queries.grad.any()


def test_integers_give_float_distances():
    bits = torch.tensor([[0b0000], [0b0111]], dtype=torch.uint8)
    found = clknn.torch.knn(bits, bits[:1], 2, metric="hamming", device="host")
    torch.testing.assert_close(found.distances, torch.tensor([[0.0, 3.0]]))


def test_inputs_must_be_tensors_on_one_device():
    with pytest.raises(TypeError, match="queries must be a tensor"):
        clknn.torch.knn(torch.zeros(1, 1), [[0.0]], 1)
    with pytest.raises(ValueError, match="on cpu and the queries on meta"):
        clknn.torch.knn(torch.zeros(1, 1), torch.zeros(1, 1, device="meta"), 1)


@pytest.mark.parametrize("dtype", FLOATS)
def test_any_strides(random, dtype):
    whole = torch.tensor(grid(random, 4, 30, 12), dtype=dtype)
    views = whole[0].T, whole[1, ::2, 1::3], whole[2, :1].expand(5, 12), whole.permute(2, 1, 0)
    for view in views:
        array = view.double().numpy()
        expected = best(all_distances(array, array), 3)
        assert_equal(clknn.torch.knn(view, view, 3, device="host"), expected, dtype)
        assert_equal(clknn.torch.Index(view, device="host").search(view, 3), expected, dtype)


def test_options_need_not_be_tensors():
    points = torch.tensor([[0.0], [1.0], [2.0], [3.0]])

    def found(**options):
        return clknn.torch.knn(points, points[:1], np.int8(2), **options).indices.tolist()

    assert found(filter=np.array([True, True, False, False])[::-1]) == [[2, 3]]
    assert found(same_label=(list("abab"), ["b"])) == [[1, 3]]
    assert found(other_labels=(torch.tensor([7, 7, 7, 8]), [7])) == [[3, -1]]
    assert found(offsets=np.array([0, 1, 4], np.uint64), query_offsets=(0, 0, 1)) == [[1, 2]]
    assert found(max_distance=1 - Fraction(1, 10**30)) == [[0, -1]]
    assert found(max_distance=torch.tensor(1), device=clknn.devices()[-1]) == [[0, 1]]


@pytest.mark.parametrize("padding", [np.nan, 0])
@pytest.mark.parametrize("given", ["lengths", "query_lengths", "lengths query_lengths"])
def test_padding_is_never_found_and_finds_nothing(random, given, padding):
    sizes = {"lengths": [9, 0, 2, 5], "query_lengths": [3, 6, 6, 0]}
    options = {name: torch.tensor(sizes[name]) for name in given.split()}
    points, queries = (grid(random, 4, size, 3, dtype=float) for size in (9, 6))
    mask, labels = random.random((4, 9)) < 0.8, (points[..., 0] % 2, queries[..., 0] % 2)
    distances = all_distances(points, queries)
    distances[~mask[:, None] | (labels[0][:, None] != labels[1][..., None])] = np.inf
    for cloud in range(4):
        if "lengths" in options:
            real = sizes["lengths"][cloud]
            points[cloud, real:], distances[cloud, :, real:] = padding, np.inf
        if "query_lengths" in options:
            real = sizes["query_lengths"][cloud]
            queries[cloud, real:], distances[cloud, real:] = padding, np.inf
    options |= {"filter": torch.tensor(mask), "same_label": tuple(map(torch.tensor, labels))}
    found = clknn.torch.knn(torch.tensor(points), torch.tensor(queries), 4, **options)
    assert_equal(found, best(distances, 4))


def test_a_batch_of_nothing_but_padding():
    zeros = torch.zeros(2, 3, 2)
    found = clknn.torch.knn(zeros, zeros, 5, metric="cosine", lengths=[0, 0], query_lengths=[0, 0])
    assert found.indices.shape == (2, 3, 5) and (found.indices == -1).all()


@pytest.mark.parametrize("batch", [(), (2,)])
def test_an_index_answers_as_numpys_does(random, batch):
    points, queries = (grid(random, *batch, size, 3, dtype=float) for size in (40, 7))
    ours, theirs = clknn.torch.Index(torch.tensor(points)), clknn.Index(points, device="host")
    mask, labels = points[..., 0] > 3, (points[..., 1] % 3,) * 2
    assert_equal(
        ours.search(torch.tensor(queries), 5, max_distance=4, filter=torch.tensor(mask)),
        theirs.search(queries, 5, max_distance=4, filter=mask),
    )
    assert_equal(ours.graph(3, other_labels=labels), theirs.graph(3, other_labels=labels))
    assert_equal(ours.graph(3, include_self=True), theirs.graph(3, include_self=True))
    assert_equal(ours.radius(torch.tensor(queries), 5), theirs.radius(queries, 5))
    none = queries[..., :0, :]
    assert_equal(ours.search(torch.tensor(none), 2), theirs.search(none, 2))
    assert_equal(ours.radius(torch.tensor(none), 2), theirs.radius(none, 2))


def test_an_index_is_built_once_and_keeps_its_points(monkeypatch):
    points = torch.tensor([[0.0], [5.0]], requires_grad=True)
    index = clknn.torch.Index(points)
    monkeypatch.delattr(clknn, "Index")
    with torch.no_grad():
        points.neg_()
    for _ in range(2):
        found = index.search(torch.tensor([[4.0]]), 1)
        found.distances.sum().backward()
    assert (found.indices.item(), found.distances.item()) == (1, 1)
    assert points.grad.tolist() == [[0], [2]]


CLOUDS = torch.ones(2, 3, 2)
WITH_NAN = CLOUDS.index_put((torch.tensor(1),) * 3, torch.tensor(torch.nan))


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"points": WITH_NAN}, ValueError, "row 4, column 1 of the points"),
        ({"queries": WITH_NAN, "query_lengths": [1, 2]}, ValueError, "row 4, column 1 of the q"),
        ({"points": CLOUDS[0, 0]}, ValueError, r"points have the shape \(2,\)"),
        ({"k": 0}, ValueError, "k is 0"),
        ({"k": 1.5}, TypeError, "integer"),
        ({"metric": "taxi"}, ValueError, "not a metric"),
        ({"metric": 2}, TypeError, "metric must be a name"),
        ({"max_distance": "1"}, TypeError, "must be a number"),
        ({"filter": torch.ones(2, 3)}, TypeError, "a bool for each point"),
        ({"same_label": torch.ones(2, 3)}, TypeError, "labels are a pair"),
        ({"same_label": (), "other_labels": ()}, ValueError, "not both"),
        ({"lengths": [3, 4]}, ValueError, r"lengths\[1\] is 4"),
        ({"query_lengths": [-1, 0]}, ValueError, r"query_lengths\[0\] is -1"),
        ({"lengths": [3]}, ValueError, r"must be \(2,\)"),
        ({"lengths": [1.0, 2.0]}, ValueError, "must hold integers"),
        ({"lengths": torch.ones(2)}, ValueError, "must hold integers"),
        ({"lengths": [1, 1], "queries": CLOUDS[0]}, ValueError, r"must be \(batch, n, d\) and"),
        ({"lengths": [1, 1], "offsets": [0, 3, 6]}, ValueError, "lengths or offsets"),
    ],
)
def test_bad_input(changes, error, message):
    with pytest.raises(error, match=message):
        clknn.torch.knn(**{"points": CLOUDS, "queries": CLOUDS, "k": 1} | changes)
