"""Radius searches and periodic boxes on the card give the bits and the errors that `host` gives."""

import pytest
import torch
from clknn.torch import Index, knn, knn_graph, neighbour_list, radius_graph

from beside_host import CARD, assert_as_on_host, assert_fails_as_on_host, normal

# The points' shape, and a radius. They are meant to reach each source of pairs, and each way to order a list.
CASES = {
    "molecules": ((200, 40, 3), 0.5),
    "few": ((500, 3), 0.3),
    "cloud": ((60_000, 3), 0.06),
    "long lists": ((9000, 2), 0.3),
    "embeddings": ((20_000, 64), 2.55),
    "no matches": ((3000, 20), 0.0),
}


def consumers(points, radius, device=None, filter=None, **options):
    index, queries = Index(points, device=device, **options), points[..., ::7, :].flip(-1)
    return (
        *index.radius(queries, radius, filter=filter),
        index.count(queries, radius, filter=filter),
        index.pairs(radius, filter=filter),
        *index.pairs(radius, distances=True, filter=filter),
        index.clusters(radius / 2, filter=filter),
        index.clusters(radius / 2, 5, filter=filter),
    )


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("box", [None, 1.0])
def test_each_consumer(case, box):
    shape, radius = CASES[case]
    points = torch.rand(shape, device=CARD)
    radius *= 0.75 if box and shape[-1] > 12 else 1
    assert_as_on_host(consumers, points, radius, box=box)
    assert_as_on_host(consumers, points.double(), radius, box=box, filter=points[..., 0] > 0.3)


def test_a_lattice_with_copies_and_holes():
    points = (normal(30_000, 3) * 6).round()
    assert_as_on_host(consumers, points, 2.0)
    points[::100, 1] = torch.nan
    assert_as_on_host(consumers, points, 2.0, invalid="skip")


@pytest.mark.parametrize("count", [1, 700, 100_000])
def test_periodic_graphs(count):
    def graphs(x, batch, **options):
        return (
            radius_graph(x, 0.05, batch, max_num_neighbors=None, **options),
            knn_graph(x, 50, batch, **options),
            *knn(x, x, 9, pad=True, **options),
        )

    x, batch = torch.rand(count, 3, device=CARD), torch.arange(count, device=CARD) * 3 // count
    assert_as_on_host(graphs, x, batch, box=[1, 0, 1])


@pytest.mark.parametrize("value", [-0.5, 1.5, torch.nan])
def test_a_row_outside_the_box_is_named(value):
    points = torch.rand(20_000, 3, device=CARD)
    points[777, 2] = value
    assert_fails_as_on_host(knn, points, points[:5], 3, box=1)
    assert_fails_as_on_host(radius_graph, points, 0.01, max_num_neighbors=None, box=1)


@pytest.mark.parametrize(("atoms", "side"), [(0, 3.0), (1, 0.4), (500, 17.0), (60_000, 80.0)])
@pytest.mark.parametrize("half", [False, True])
def test_neighbour_lists(atoms, side, half):
    cell = side * (torch.eye(3, device=CARD) + 0.2 * normal(3, 3))
    positions = (3 * torch.rand(atoms, 3, device=CARD) - 1) @ cell
    assert_as_on_host(neighbour_list, positions, 4.0, cell, half=half)
    assert_as_on_host(
        neighbour_list,
        positions.double(),
        4.0,
        cell,
        [True, False, True],
        half,
        capacity=50_000 if atoms < 1000 else None,
    )


def test_a_batch_of_crystals():
    batch = torch.randint(0, 256, (12_000,), device=CARD).sort().values
    cells = 7 * torch.eye(3, device=CARD) + normal(256, 3, 3)
    positions, axes = 9 * normal(len(batch), 3).double(), normal(256, 3) > -1
    assert_as_on_host(neighbour_list, positions, 5.0, cells, axes, batch=batch)
    for value in (torch.nan, 1e200):
        positions[5000, 1], axes[batch[5000]] = value, True
        assert_fails_as_on_host(neighbour_list, positions, 5.0, cells, axes, batch=batch)
