import numpy as np
import pytest
from support import all_distances, grid

import clknn

# Points 1, 2 and 3 tie for the second place of the first query.
POINTS = [[0, 0], [1, 0], [0, 1], [-1, 0], [5, 0]]
QUERIES = [[0, 0], [6, 0]]


@pytest.mark.parametrize(
    ("found", "k", "share"),
    [
        ([[3, 0], [1, 4]], None, 1),
        ([[0, 4], [4, 1]], None, 0.75),
        ([[0, 0], [4, 4]], None, 0.5),
        ([[-1, -1], [4, -1]], None, 0.25),
        ([[1, 0], [4, 1]], 1, 0.5),
        ([0, 1], None, 0.5),
    ],
)
def test_a_tie_with_the_last_neighbour_counts_and_a_repeat_does_not(found, k, share):
    assert clknn.recall(POINTS, QUERIES, found, k=k) == share


def test_it_agrees_with_brute_force():
    random = np.random.default_rng(0)
    points, queries = grid(random, 40, 2), grid(random, 25, 2)
    found = random.integers(-1, 40, (25, 10))
    hits = sum(
        len({index for index in row if index >= 0 and own[index] <= np.sort(own)[9]})
        for row, own in zip(found, all_distances(points, queries), strict=True)
    )
    assert 0 < hits < 250
    assert clknn.recall(points, queries, found) == hits / 250


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "ip", "hamming", "jaccard"])
def test_an_exact_answer_that_breaks_ties_the_other_way_scores_in_full(metric):
    random = np.random.default_rng(1)
    points, queries = (random.integers(1, 4, (rows, 3), np.uint8) for rows in (60, 8))
    ours = clknn.knn(points, queries, 5, metric=metric)
    theirs = 59 - clknn.knn(points[::-1], queries, 5, metric=metric).indices
    assert (np.sort(ours.indices) != np.sort(theirs)).any()
    assert clknn.recall(points, queries, theirs, metric=metric) == 1
    assert clknn.recall(points, queries, ours, metric=metric) == 1


def test_one_query_and_padded_rows():
    assert clknn.recall(POINTS, [6, 0], [4, 3]) == 0.5
    assert clknn.recall(POINTS, QUERIES, clknn.knn(POINTS, QUERIES, 7, pad=True)) == 1


@pytest.mark.parametrize(
    ("found", "k", "error", "cause"),
    [
        ([[0]], None, ValueError, r"must be \(2, k\)"),
        ([[0], [5]], None, ValueError, "hold 5, but there are 5 points"),
        ([[0], [-2]], None, ValueError, "hold -2"),
        ([[0.5], [1]], None, TypeError, "must be integers"),
        ([[0], [1]], 2, ValueError, "k is 2"),
    ],
)
def test_an_answer_to_another_question_is_refused(found, k, error, cause):
    with pytest.raises(error, match=cause):
        clknn.recall(POINTS, QUERIES, found, k=k)
