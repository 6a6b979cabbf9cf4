"""`clknn.torch.geometric`, against brute force. `.ci/callers` has torch_cluster itself."""

import numpy as np
import pytest
import torch
from support import all_distances, best, grid

from clknn.torch import geometric

BATCHES = np.repeat([0, 1, 4, 10**12], [40, 1, 3, 16]), np.repeat([1, 2, 4, 10**12], [5, 2, 4, 9])


@pytest.fixture(autouse=True)
def on_host(monkeypatch):
    monkeypatch.setenv("CLKNN_DEVICE", "host")


def expected_edges(x, y, batches, most, radius=np.inf, loop=True):
    distances = all_distances(x, y)
    distances[distances >= radius] = np.inf
    if batches[0] is not None:
        distances[batches[1][:, None] != batches[0]] = np.inf
    if not loop:
        np.fill_diagonal(distances, np.inf)
    indices, _ = best(distances, most)
    return [np.nonzero(indices >= 0)[0].tolist(), indices[indices >= 0].tolist()]


def tensors(*arrays):
    return [None if each is None else torch.tensor(each) for each in arrays]


@pytest.mark.parametrize(
    "batches", [(None, None), BATCHES, (np.arange(60) // 30, np.arange(20) // 10)]
)
def test_edges_between_two_sets(random, batches):
    x, y = grid(random, 60, 2), grid(random, 20, 2)
    sets = [each.requires_grad_() for each in tensors(x, y)]
    for k in (1, 5, 40, 60, 10**9):
        edges = geometric.knn(*sets, k, *tensors(*batches))
        assert edges.dtype == torch.int64 and edges.tolist() == expected_edges(x, y, batches, k)
    for r in (0, 5, np.inf):
        for most in (3, 32, None):
            edges = geometric.radius(*sets, r, *tensors(*batches), most, 1, None)
            assert edges.tolist() == expected_edges(x, y, batches, most, r)


@pytest.mark.parametrize("loop", [False, True])
def test_graphs_leave_out_the_radius_itself(random, loop):
    x, batches = grid(random, 60, 2), BATCHES[:1] * 2
    points, batch = tensors(x, batches[0])
    edges = geometric.knn_graph(points, 4, batch, loop, "target_to_source", False, 1, 5)
    assert edges.tolist() == expected_edges(x, x, batches, 4, loop=loop)
    for r in (0, 5):
        edges = geometric.radius_graph(points, r, batch, loop, 9, "source_to_target", 1, 5)
        assert edges.tolist()[::-1] == expected_edges(x, x, batches, 9, r, loop)


def test_cosine_a_box_and_the_smallest_inputs():
    x, y = torch.tensor([[1.0, 1.0], [9.0, 1.0]]), torch.tensor([[1.0, 0.0]])
    assert geometric.knn(x, y, 1, cosine=True).tolist() == [[0], [1]]
    assert geometric.radius(x[:, 0], y[:, 1], 1.5, box=10.0).tolist() == [[0, 0], [0, 1]]
    assert geometric.knn(x[:0], y, 1).shape == geometric.radius(x, y[:0], 1).shape == (2, 0)


def test_a_compiler_takes_them_whole(random):
    def edges(x, y, batch_x, batch_y):
        near = geometric.radius(x, y, 5.0, batch_x, batch_y)
        return torch.cat([geometric.knn(x, y, 2, batch_x, batch_y), near], 1)

    inputs = tensors(grid(random, 60, 2), grid(random, 20, 2), *BATCHES)
    assert torch.equal(
        torch.compile(edges, fullgraph=True, backend="eager")(*inputs), edges(*inputs)
    )


@pytest.mark.parametrize(
    ("mistake", "exception", "words"),
    [
        (lambda x: geometric.knn(x, x, 0), ValueError, "k is 0"),
        (lambda x: geometric.knn(x, x.numpy(), 1), TypeError, "y must be a tensor"),
        (lambda x: geometric.knn(x[None], x, 1), ValueError, "x has the shape"),
        (lambda x: geometric.knn(x, x, 1, [0, 1]), ValueError, "both batch_x and batch_y"),
        (lambda x: geometric.knn(x, x, 1, [0, 1], [1, 0]), ValueError, "sorted"),
        (lambda x: geometric.knn(x, x, 1, [0, 1], [0]), ValueError, "shape of batch_y"),
        (lambda x: geometric.radius(x, x, -1), ValueError, "-1"),
        (lambda x: geometric.radius(x, x, np.nan), ValueError, "NaN"),
        (lambda x: geometric.fps(x), NotImplementedError, "fps"),
    ],
)
def test_a_mistake_is_named(mistake, exception, words):
    with pytest.raises(exception, match=words):
        mistake(torch.ones(2, 3))
