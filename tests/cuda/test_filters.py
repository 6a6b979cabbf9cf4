"""Candidates that lie on the card, and the view that a kept index has there for its labels."""

import pytest
import torch
from clknn.torch import Index, knn

from beside_host import (
    CARD,
    assert_as_on_host,
    assert_equal,
    assert_fails_as_on_host,
    normal,
    on_host,
)


def table(end, *shape):
    return torch.randint(-1, end, shape, device=CARD)


@pytest.mark.parametrize(("width", "k"), [(0, 2), (1, 3), (100, 10), (5000, 700)])
def test_candidates_with_gaps_and_repeats(width, k):
    points, queries, own = (
        normal(3000, 128).round(),
        normal(300, 128).round(),
        table(3000, 300, width),
    )
    expected, index = on_host(knn, points, queries, k, candidates=own), Index(points)
    for form in (own, own.int(), own.cpu()):
        assert_equal(knn(points, queries, k, candidates=form), expected)
        assert_equal(index.search(queries, k, candidates=form), expected)
    assert index._built.searcher.latest_route == "listed"


def test_candidates_with_other_options():
    points, queries, own = normal(4, 500, 128), normal(4, 30, 128), table(500, 4, 30, 60)
    assert_as_on_host(knn, points, queries, 5, candidates=own)
    assert_as_on_host(knn, points, queries, 5, candidates=own, lengths=[500, 0, 20, 499])
    points, queries, own = points[0], queries[0], own[0]
    labels = table(2, 500), table(2, 30)
    options = {"filter": normal(500) > 0, "same_label": labels, "max_distance": 16.0}
    assert_as_on_host(knn, points, queries, 5, candidates=own, **options)
    points[own[0].max()] = torch.nan
    assert_as_on_host(knn, points, queries, 5, candidates=own, invalid="skip")


@pytest.mark.parametrize("bad", [-2, 500, 2**32])
def test_a_candidate_that_is_no_point_is_named(bad):
    points, queries, own = normal(500, 128), normal(30, 128), table(500, 30, 60)
    index, wrong = Index(points), own.clone()
    wrong[17, 59] = bad
    assert_fails_as_on_host(knn, points, queries, 5, candidates=wrong)
    with pytest.raises(ValueError, match=f"query 17 has the candidate {bad}"):
        index.search(queries, 5, candidates=wrong)
    assert_equal(
        index.search(queries, 5, candidates=own), on_host(knn, points, queries, 5, candidates=own)
    )


def test_a_replay_reads_new_candidates():
    points, queries, own = normal(500, 128), normal(30, 128), table(500, 30, 60)
    index = Index(points)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        found = index.search(queries, 5, candidates=own)
    own.copy_(table(600, 30, 60))
    graph.replay()
    assert_equal(found, on_host(knn, points, queries, 5, candidates=own.where(own < 500, -1)))


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_labels_that_come_again_get_a_view_until_one_changes(dtype):
    points, queries = normal(500_000, 128), normal(10_000, 128)
    index = Index(points)
    # Some queries have a label that no point has.
    labels = table(500, 500_000).abs().to(dtype), table(510, 10_000).abs().to(dtype)

    def route():
        found = index.search(queries, 10, same_label=labels)
        some = labels[0], labels[1][::25]
        assert_equal(
            [part[::25] for part in found], on_host(knn, points, queries[::25], 10, same_label=some)
        )
        return index._built.searcher.latest_route

    assert route() == "whole"
    for _ in range(60):
        index.search(queries, 10, same_label=labels)
    assert route() == "kept"
    labels[1].copy_(labels[1].flip(0))
    assert route() == "kept"
    labels[0][index.search(queries[:1], 1).indices[0]] = labels[1][0] + 1000
    assert route() == "whole"


def test_a_heap_of_equal_rows_under_a_filter_keeps_its_allowed_ones():
    points, queries = torch.randn(100_000, 64, device="cuda"), torch.randn(3000, 64, device="cuda")
    points[::20] = 0
    mask = torch.arange(len(points), device="cuda") >= 1000
    index, expected = Index(points), on_host(knn, points, queries, 10, filter=mask)
    for _ in range(4):
        assert_equal(index.search(queries, 10, filter=mask), expected)
    labels = [(rows[:, 0] > 0).long() for rows in (points, queries)]
    labels[0][::60] = 2
    expected = on_host(knn, points, queries, 10, other_labels=labels)
    assert_equal(index.search(queries, 10, other_labels=labels), expected)
