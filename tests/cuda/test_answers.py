"""Tensors on the card give the bits and the errors that `host` gives."""

import pytest
import torch
from clknn.torch import Index, knn, knn_graph, radius_graph

from beside_host import (
    CARD,
    SHAPES,
    assert_as_on_host,
    assert_equal,
    assert_fails_as_on_host,
    normal,
    on_host,
    problem,
)


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_with_each_filter(shape):
    points, queries, k = problem(shape)
    mask = points[..., 0] > -0.5
    labels = [(rows[..., 1] * 2).long() << 40 for rows in (points, queries)]
    narrow = [rows[..., 1] > 0 for rows in (points, queries)]
    assert_as_on_host(knn, points, queries, k)
    assert_as_on_host(knn, points, queries, k, filter=mask, max_distance=7.5)
    assert_as_on_host(knn, points, queries, k, same_label=labels)
    assert_as_on_host(knn, points, queries, k, other_labels=narrow, filter=mask)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_value_that_is_not_finite_is_named_and_spoils_no_later_call(shape):
    points, queries, k = problem(shape)
    index = Index(points)
    for value, place in ((torch.nan, -1), (torch.inf, 0)):
        bad_points, bad_queries = points.clone(), queries.clone()
        bad_points.view(-1)[place] = bad_queries.view(-1)[place] = value
        assert_fails_as_on_host(knn, bad_points, queries, k)
        assert_fails_as_on_host(knn, points, bad_queries, k)
        assert_fails_as_on_host(Index, bad_points)
        with pytest.raises(ValueError, match=r"row \d+, column \d+ of the queries"):
            index.search(bad_queries, k)
    assert_fails_as_on_host(knn, points * torch.nan, queries * torch.nan, k)
    assert_equal(index.search(queries, k), on_host(knn, points, queries, k))


@pytest.mark.parametrize(
    "metric", ["sqeuclidean", "cosine", "dot", "manhattan", "chebyshev", "haversine", "hamming"]
)
def test_each_metric(metric):
    columns = 2 if metric == "haversine" else 37
    points, queries = normal(4001, columns) * 15, normal(99, columns) * 15
    if metric == "hamming":
        points, queries = points.abs().byte(), queries.abs().byte()
    assert_as_on_host(knn, points, queries, 5, metric=metric)


@pytest.mark.parametrize(("metric", "value"), [("cosine", 0), ("dot", 1e200), ("haversine", 91)])
def test_a_row_that_the_metric_refuses(metric, value):
    points = normal(777, 2).double()
    bad = points.clone()
    bad[700] = value
    assert_fails_as_on_host(knn, bad, points, 1, metric=metric)
    assert_fails_as_on_host(knn, points, bad, 1, metric=metric)


def test_a_row_that_is_only_near_a_limit():
    points = normal(50, 2).double()
    points[7] = torch.tensor([1.1e-75, 0], dtype=torch.float64)
    assert_as_on_host(knn, points, points, 3, metric="cosine")


@pytest.mark.parametrize(
    "dtype", [torch.float16, torch.bfloat16, torch.float64, torch.int8, torch.int64, torch.bool]
)
def test_each_type(dtype):
    points, queries = ((normal(rows, 21) * 9).relu().to(dtype) for rows in (3001, 203))
    assert_as_on_host(knn, points, queries, 7)
    if dtype.is_floating_point:
        queries[-1, -1] = torch.nan
        assert_fails_as_on_host(knn, points, queries, 7)


def test_any_strides():
    whole = normal(4, 300, 33)
    views = whole[0].T, whole[1, ::2, 1::3], whole[2, :1].expand(5, 33), whole.permute(2, 1, 0)
    for view in (*views, whole[0, 1:], torch.complex(whole[0], whole[1]).conj().imag):
        assert_as_on_host(knn, view, view, 3)


def test_offsets_lengths_and_short_rows():
    points, queries = normal(900, 32), normal(60, 32)
    offsets = torch.tensor([[0, 500, 500, 503, 900], [0, 10, 20, 50, 60]], device=CARD)
    assert_as_on_host(knn, points, queries, 8, offsets=offsets[0], query_offsets=offsets[1])
    assert_as_on_host(knn, points[:6].view(2, 3, 32), queries.view(2, 30, 32), 9)
    assert_as_on_host(knn, points, queries[:0], 8)
    clouds, lengths = points.view(3, 300, 32), torch.tensor([300, 0, 5], device=CARD)
    clouds[1:, 5:] = torch.nan
    assert_as_on_host(knn, clouds, clouds, 8, lengths=lengths, query_lengths=lengths)


def test_heaps_of_duplicates_under_a_filter():
    points, queries = normal(5, 128).repeat(4000, 1), normal(300, 128)
    assert_as_on_host(knn, points, queries, 4)
    assert_as_on_host(knn, points, queries, 4, filter=torch.arange(20_000, device=CARD) > 15_000)


@pytest.mark.parametrize("clouds", [(), (2,)])
def test_an_index(clouds):
    def searches(points, queries, device=None):
        index, labels = Index(points, device=device), (points[..., 0] > 0, queries[..., 0] > 0)
        points.zero_()
        near = index.radius(queries, 1.1, same_label=labels)
        return *index.search(queries, 5), *index.graph(4), *near

    points, queries = normal(*clouds, 5000, 3), normal(*clouds, 300, 3)
    expected = on_host(searches, points.clone(), queries)
    assert expected[4].diff().min() < 32 and expected[4].diff().max() > 256
    assert_equal(searches(points, queries), expected)


def test_graphs():
    x, batch = normal(3000, 3), torch.arange(3000, device=CARD) // 1499
    for clouds in (None, batch):
        assert_as_on_host(knn_graph, x, 8, clouds)
        assert_as_on_host(radius_graph, x, 0.6, clouds)
        assert_as_on_host(radius_graph, x, 0.6, clouds, max_num_neighbors=None)


@pytest.mark.parametrize(
    "changes",
    [
        {"k": 0},
        {"k": 10**12},
        {"metric": "taxi"},
        {"metric": "hamming"},
        {"max_distance": -1.0},
        {"offsets": [0, 4, 2, 9]},
        {"filter": torch.ones(8, dtype=torch.bool)},
        {"filter": torch.ones(9)},
        {"same_label": (torch.ones(9).int(), torch.ones(3).int())},
        {"queries": torch.ones(4, 2)},
        {"queries": torch.ones(4, 0)},
        {"queries": torch.full((4, 3), 2**53 + 1)},
        {"points": torch.ones(0, 3)},
    ],
    ids=lambda changes: str(*changes),
)
def test_bad_input(changes):
    arguments = {"points": normal(9, 3), "queries": normal(4, 3), "k": 2} | changes
    rows = (arguments.pop(name).to(CARD) for name in ("points", "queries"))
    assert_fails_as_on_host(knn, *rows, **arguments)


def test_derivatives_and_transforms():
    def loss(x, device=None):
        return knn(x, x + 0.1, 3, device=device).distances.sum()

    clouds = normal(3, 200, 32).double()
    expected = on_host(torch.func.grad(loss), clouds)
    torch.testing.assert_close(torch.vmap(torch.func.grad(loss))(clouds).cpu(), expected)
    for function in (loss, torch.compile(loss, fullgraph=True, backend="aot_eager")):
        leaf = clouds.clone().requires_grad_()
        function(leaf).backward()
        torch.testing.assert_close(leaf.grad.cpu(), expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_bfloat16_takes_every_way_that_other_types_do(shape):
    points, queries, k = problem(shape)
    points, queries = points.bfloat16(), queries.bfloat16()
    assert_as_on_host(knn, points, queries, k, metric="cosine")
    assert_as_on_host(knn, points, queries.float(), k, filter=points[..., 0] > 0)
    assert_equal(Index(points).count(queries, 3.0), Index(points.float()).count(queries, 3.0))
    points[..., 7, 1] = queries[..., 0, 2] = torch.nan
    assert_as_on_host(knn, points, queries, k, invalid="skip")
    assert_fails_as_on_host(knn, points, queries, k)


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize(("metric", "bad"), [("euclidean", torch.inf), ("cosine", 0)])
@pytest.mark.parametrize("counts", [(300_000, 20), (600, 100_000)])
def test_a_scan_that_checks_the_rows_itself_misses_none(counts, metric, bad, side):
    rows = [normal(count, 96).half() for count in counts]
    # A row that is only too long for the scan is no error.
    rows[side][-2] *= 3000
    assert_as_on_host(knn, *rows, 1, metric=metric)
    rows[side][-1] = bad
    assert_fails_as_on_host(knn, *rows, 1, metric=metric)
    assert_fails_as_on_host(
        lambda *own, **options: Index(own[0], **options).search(own[1], 1), *rows, metric=metric
    )
