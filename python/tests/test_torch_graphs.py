"""`knn_graph` and `radius_graph`, against brute force."""

import numpy as np
import pytest
import torch
from support import all_distances, best, grid

from clknn.torch import knn_graph, radius_graph

BATCH = np.repeat([0, 1, 4, 10**12], [40, 1, 3, 16])


def expected_edges(x, batch, loop, most, radius=np.inf):
    distances = all_distances(x, x)
    distances[distances > radius] = np.inf
    if batch is not None:
        distances[batch[:, None] != batch] = np.inf
    if not loop:
        np.fill_diagonal(distances, np.inf)
    indices, _ = best(distances, most)
    return [indices[indices >= 0].tolist(), np.nonzero(indices >= 0)[0].tolist()]


@pytest.mark.parametrize("loop", [False, True])
@pytest.mark.parametrize("batch", [None, BATCH])
def test_edges_are_those_of_brute_force(random, batch, loop):
    x = grid(random, len(BATCH), 2)
    tensors = torch.tensor(x, requires_grad=True), None if batch is None else torch.tensor(batch)
    for k in (5, 39, 40, 59, 10**9):
        edges = knn_graph(tensors[0], k, tensors[1], loop)
        assert edges.dtype == torch.int64
        assert edges.tolist() == expected_edges(x, batch, loop, k)
    for most in (3, 32, None):
        edges = radius_graph(tensors[0], 10, tensors[1], loop, most, "target_to_source")
        assert edges.tolist()[::-1] == expected_edges(x, batch, loop, most, 10)


def test_cosine():
    x = torch.tensor([[1.0, 0.0], [1.0, 1.0], [9.0, 1.0]])
    assert knn_graph(x, 1, cosine=True, device="host").tolist() == [[2, 2, 0], [0, 1, 2]]


def test_the_smallest_inputs():
    assert knn_graph(torch.tensor([0.0, 1.0, 3.0]), 1).tolist() == [[1, 0, 1], [0, 1, 2]]
    for size in (0, 1):
        assert knn_graph(torch.ones(size, 3), 4).shape == (2, 0)
        assert radius_graph(torch.ones(size, 3), 1, torch.zeros(size).long()).shape == (2, 0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"batch": torch.tensor([0, 2, 1])}, "sorted, but falls from 2 to 1 at row 2"),
        ({"batch": torch.tensor([0, 0])}, r"shape of batch is \(2,\); it must be \(3,\)"),
        ({"batch": torch.zeros(3)}, "must hold integers"),
        ({"x": torch.ones(1, 3, 2)}, r"x has the shape \(1, 3, 2\)"),
        ({"x": torch.tensor([0, torch.nan])}, "row 1, column 0"),
        ({"r": -1}, "the radius is -1"),
        ({"max_num_neighbors": 0}, "max_num_neighbors is 0"),
        ({"flow": "up"}, "flow is 'up'"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(ValueError, match=message):
        radius_graph(**{"x": torch.ones(3, 2), "r": 1} | changes)
