"""Candidates through each door, and the forms that a collection's filters take."""

import numpy as np
import pytest
import torch
from support import all_distances, assert_same, best, grid

import clknn
import clknn.torch
from clknn.torch._filters import candidates_on_card


def among(points, queries, table, k):
    distances = all_distances(points, queries).reshape(*table.shape[:-1], -1)
    is_listed = (table[..., None] == np.arange(distances.shape[-1])).any(-2)
    return best(np.where(is_listed, distances, np.inf), k)


def as_arrays(found):
    return [part.detach().numpy() for part in found]


@pytest.mark.parametrize("shapes", [((40,), (7,)), ((40,), ()), ((3, 40), (3, 5))])
@pytest.mark.parametrize("width", [0, 1, 30])
def test_each_query_searches_its_own_candidates(random, shapes, width):
    points, queries = (grid(random, *shape, 3, dtype=float) for shape in shapes)
    table = random.integers(-1, 40, (*shapes[1], width))
    expected = among(points, queries, table, 4)
    index = clknn.Index(points, device="host")
    for form in (table, table.astype(np.int32), np.asfortranarray(table), table.tolist()):
        assert_same(index.search(queries, 4, candidates=form), expected)
    assert_same(clknn.knn(points, queries, 4, candidates=table, device="host"), expected)
    if points.ndim == 2:
        collection = clknn.Collection(3, device="host")
        collection.add(points)
        assert_same(collection.search(queries, 4, candidates=table), expected)
    if queries.ndim > 1:
        points, queries = torch.tensor(points), torch.tensor(queries)
        index = clknn.torch.Index(points, device="host")
        for form in (table, torch.tensor(table).short()):
            assert_same(as_arrays(index.search(queries, 4, candidates=form)), expected)
            found = clknn.torch.knn(points, queries, 4, candidates=form, device="host")
            assert_same(as_arrays(found), expected)


def test_candidates_on_tensors_go_with_lengths_derivatives_and_transforms(random):
    x = torch.tensor(grid(random, 3, 9, 2, dtype=float), requires_grad=True)
    table, lengths = torch.tensor(random.integers(-1, 9, (3, 9, 6))), torch.tensor([9, 4, 0])

    def search(x, table, **options):
        return clknn.torch.knn(x, x, 2, candidates=table, device="host", **options)

    rows = x.detach().numpy()
    expected = among(rows, rows, table.numpy(), 2)
    for call in (
        search,
        torch.vmap(search),
        torch.compile(search, backend="aot_eager", fullgraph=True),
    ):
        assert_same(as_arrays(call(x, table)), expected)
    real = table.where(table < lengths.view(3, 1, 1), -1).numpy()
    assert_same(as_arrays(search(x, table, lengths=lengths)), among(rows, rows, real, 2))
    with pytest.raises(ValueError, match="query 0 has the candidate 9; it must be from 0 to 8"):
        search(x, torch.full_like(table, 9), lengths=lengths)

    points = torch.tensor([[1.0, 1.0], [3.0, 4.0]], requires_grad=True)
    clknn.torch.knn(
        points, torch.zeros(1, 2), 1, candidates=[[1]], device="host"
    ).distances.backward()
    torch.testing.assert_close(points.grad, torch.tensor([[0, 0], [0.6, 0.8]]))


def test_a_card_gets_candidates_as_rows_of_int64():
    table, shape = candidates_on_card(torch.arange(12).int().view(2, 3, 2).mT, torch.zeros(1))
    assert (table.dtype, table.is_contiguous(), shape) == (torch.int64, True, (4, 3))
    assert table[0].tolist() == [0, 2, 4]
    with pytest.raises(ValueError, match="int64 cannot hold"):
        candidates_on_card(torch.tensor([[2**64 - 1]], dtype=torch.uint64), torch.zeros(1))


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ([[0], [3]], "query 1 has the candidate 3; it must be from 0 to 2, or -1 for none"),
        ([[-2], [0]], "query 0 has the candidate -2"),
        ([0, 1], r"shape \(2,\); they need a row for each of the queries"),
        ([[0]], "1 rows of candidates for 2 queries|need a row for each"),
        ([[0.0], [1.0]], "integers"),
        ([[True], [False]], "integers"),
    ],
)
def test_bad_candidates_are_refused(table, words):
    for knn, zeros in ((clknn.knn, np.zeros), (clknn.torch.knn, torch.zeros)):
        with pytest.raises((ValueError, TypeError), match=words):
            knn(zeros((3, 1)), zeros((2, 1)), 1, candidates=table, device="host")


def test_a_bad_point_is_refused_even_if_it_is_no_candidate():
    with pytest.raises(ValueError, match="row 1"):
        clknn.knn([[0.0], [np.nan]], [[0.0]], 1, candidates=[[0]], device="host")


@pytest.fixture
def line():
    """The id i lies at i, and has the label i % 3."""
    collection = clknn.Collection(1, device="host")
    collection.add(np.arange(9)[:, None], labels=np.arange(9) % 3)
    return collection


@pytest.mark.parametrize(
    ("shape", "labels", "expected"),
    [
        ((2, 1), 1, [[1, 4]] * 2),
        ((2, 1), [1, 2], [[1, 4], [2, 5]]),
        ((2, 1), {1, 2}, [[1, 2]] * 2),
        ((2, 1), set(), [[-1, -1]] * 2),
        ((2, 1), [[0, 2], {1}], [[0, 2], [1, 4]]),
        ((2, 1), np.array([[0, 2], [1, 7]]), [[0, 2], [1, 4]]),
        ((1,), [2, 1], [1, 2]),
        ((1,), np.int8(2), [2, 5]),
        ((1, 2, 1), [[1, 2]], [[[1, 4], [2, 5]]]),
        ((1, 2, 1), [[[1, 2], [0, 0]]], [[[1, 2], [0, 3]]]),
    ],
)
def test_a_query_has_one_label_or_several(line, shape, labels, expected):
    assert line.search(np.zeros(shape), 2, same_label=labels).indices.tolist() == expected


def test_ids_are_left_out_and_listed_by_label(line):
    assert line.search([0], 3, exclude={0, 2, -1, 99}).indices.tolist() == [1, 3, 4]
    assert line.radius([[0]], 4, exclude=1, same_label={1, 2}).indices.tolist() == [2, 4]
    found = line.search([0], 3, candidates=[99, 8, 8, -5, 1, 5], exclude=[5], same_label=2)
    assert found.indices.tolist() == [8, -1, -1]
    line.remove(4)
    assert [line.ids(label=label).tolist() for label in (1, 3)] == [[1, 7], []]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"same_label": [[1], []]}, ValueError, "query 1 has no labels"),
        ({"same_label": [[1, 2]] * 3}, ValueError, "need a row for each of the queries"),
        ({"same_label": [1, 2, 3]}, ValueError, "3 query labels for 2 queries"),
        ({"same_label": {0.5}}, TypeError, "must be integers"),
        ({"same_label": 2**63}, ValueError, "int64 cannot hold"),
        ({"exclude": [0.5]}, TypeError, "must be integers"),
        ({"exclude": [1, True]}, TypeError, "must be integers"),
        ({"exclude": [1, 2**63]}, ValueError, "int64 cannot hold"),
        ({"candidates": [1, 2]}, ValueError, "need a row for each of the queries"),
    ],
)
def test_a_collection_refuses_bad_filters(line, options, error, words):
    with pytest.raises(error, match=words):
        line.search([[0], [0]], 1, **options)


def test_labels_of_queries_in_three_dimensions_are_not_padded(line):
    with pytest.raises(ValueError, match="labels"):
        line.search(np.zeros((2, 2, 1)), 1, same_label=[[1, 2], [0]])


def test_ids_takes_one_integer_label(line):
    for label in ([1, 2], 1.0, "1"):
        with pytest.raises(TypeError, match="integer"):
            line.ids(label=label)
