"""Bins, pairs with distances and clusters, on arrays and on tensors."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN
from support import grid

import clknn
import clknn.torch


def test_pair_counts_are_those_of_all_distances(random):
    points, queries, radii = grid(random, 300, 3), grid(random, 40, 3), [0, 3, 3, 5.0, np.inf]
    expected = [(cdist(queries, points) <= radius).sum() for radius in radii]
    assert clknn.Index(points).pair_counts(queries, radii).tolist() == expected
    with pytest.raises(ValueError, match="descend"):
        clknn.Index(points).pair_counts(queries, [2, 1])


def test_pairs_come_with_their_distances(random):
    points = grid(random, 200, 2)
    pairs, distances = clknn.Index(points).pairs(5, distances=True)
    assert np.array_equal(pairs, np.argwhere(np.triu(cdist(points, points) <= 5, 1)))
    assert np.array_equal(distances, cdist(points, points)[tuple(pairs.T)])


@pytest.mark.parametrize(("metric", "radius"), [("euclidean", 0.25), ("cosine", 0.003)])
@pytest.mark.parametrize("min_points", [1, 4])
def test_clusters_have_the_cores_and_the_noise_of_dbscan(random, metric, radius, min_points):
    points = random.normal(size=(900, 3))
    labels = clknn.Index(points, metric=metric).clusters(radius, min_points)
    peer = DBSCAN(radius, min_samples=min_points, metric=metric).fit(points)
    cores = peer.core_sample_indices_
    names, numbers = np.unique(labels[cores], return_inverse=True)
    assert len(names) > 5 and np.array_equal(labels[names], names)
    assert np.array_equal(numbers, peer.labels_[cores])
    assert np.array_equal(labels < 0, peer.labels_ < 0)


@pytest.mark.parametrize("shape", [(120, 3), (3, 40, 3)])
@pytest.mark.parametrize("box", [None, [1, 0, 1]])
def test_tensors_give_what_arrays_give(random, shape, box):
    points, queries = random.random(shape), random.random(shape)
    points[..., 7, 1] = np.nan

    def searches(index, queries):
        return (
            *index.search(queries, 130, pad=True),
            *index.radius(queries, 0.3),
            index.count(queries, 0.3),
            index.pairs(0.3),
            *index.pairs(0.3, distances=True),
            index.clusters(0.2),
            index.clusters(0.2, 4),
        )

    expected = searches(clknn.Index(points, box=box, invalid="skip"), queries)
    index = clknn.torch.Index(torch.tensor(points), box=box, invalid="skip")
    for found, own in zip(searches(index, torch.tensor(queries)), expected, strict=True):
        assert np.array_equal(found.numpy(), own)


def test_graphs_reach_through_the_walls():
    x = torch.tensor([0.5, 4.0, 9.75])
    assert clknn.torch.radius_graph(x, 1, box=10).tolist() == [[2, 0], [0, 2]]
    assert clknn.torch.knn_graph(x, 1, box=10).tolist() == [[2, 0, 0], [0, 1, 2]]


@pytest.mark.parametrize("check", [torch.autograd.gradcheck, torch.autograd.gradgradcheck])
def test_periodic_distances_have_derivatives(random, check):
    points, queries = (torch.tensor(random.random((n, 2)), requires_grad=True) for n in (9, 4))

    def distances(points, queries):
        index = clknn.torch.Index(points, box=1, device="host")
        nearest = clknn.torch.knn(points, queries, 6, box=1, device="host")
        return (
            nearest.distances,
            index.radius(queries, 0.45).distances,
            index.pairs(0.45, distances=True)[1],
        )

    assert check(distances, (points, queries))


def test_summaries_can_be_compiled(random):
    def summaries(x):
        index = clknn.torch.Index(x, box=1, device="host")
        return index.count(x, 0.3), index.clusters(0.1)

    x = torch.tensor(random.random((50, 2)))
    found = torch.compile(summaries, backend="aot_eager")(x)
    torch.testing.assert_close(found, summaries(x), rtol=0, atol=0)
