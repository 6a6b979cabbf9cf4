"""Searches that are captured in CUDA graphs, and replayed on new values."""

import pytest
import torch
from clknn.torch import Index, knn, neighbour_list

from beside_host import CARD, SHAPES, assert_equal, normal, on_host, problem


def captured(call):
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        found = call()

    def replay():
        graph.replay()
        return found

    return replay


@pytest.mark.parametrize("shape", SHAPES)
def test_a_replay_is_exact_on_new_rows_however_awkward(shape):
    points, queries, k = problem(shape)
    replay = captured(lambda: knn(points, queries, k))
    for change in (torch.clone, torch.round, lambda rows: rows + 1000 * rows[..., :1].sign()):
        for rows in (points, queries):
            rows.copy_(change(normal(*rows.shape)))
        assert_equal(replay(), on_host(knn, points, queries, k))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    ("metric", "bad"), [("euclidean", torch.nan), ("dot", -torch.inf), ("cosine", 0)]
)
@pytest.mark.parametrize(("size", "k"), [(50, 3), (3000, 3), (3000, 300)])
def test_a_replay_spoils_the_rows_that_a_refused_row_touches(size, k, metric, bad, dtype):
    points, queries = normal(3, size, 40).to(dtype), normal(3, 200, 40).to(dtype)
    replay = captured(lambda: knn(points, queries, k, metric=metric))
    good = points.clone(), queries.clone()
    expected = on_host(knn, *good, k, metric=metric)
    points[1, 17], queries[2, 5] = bad, bad
    spoiled = [part.clone() for part in expected]
    for part, value in zip(spoiled, (-1, torch.nan), strict=True):
        part[1], part[2, 5] = value, value
    found = [part.cpu() for part in replay()]
    torch.testing.assert_close(found, spoiled, rtol=0, atol=0, equal_nan=True)
    points.copy_(good[0]), queries.copy_(good[1])
    assert_equal(replay(), expected)


def test_a_kept_index_with_filters_and_a_backward_pass():
    points, queries, mask = normal(30_000, 64), normal(500, 64).requires_grad_(), normal(30_000) > 0
    labels = [torch.randint(-3, 3, (count,), device=CARD) << 40 for count in (30_000, 500)]
    index = Index(points)

    def step(search):
        found = search(queries, 5, filter=mask, other_labels=tuple(labels))
        return *found, *torch.autograd.grad(found.distances.sum(), queries)

    replay = captured(lambda: step(index.search))
    queries.data.normal_(), mask.logical_not_(), labels[1].neg_()
    found, expected = (
        replay(),
        step(lambda *own, **options: knn(points, *own, **options, device="host")),
    )
    assert_equal(found[:2], expected[:2])
    torch.testing.assert_close(found[2], expected[2])


def crystals(structures):
    cells = 9 * torch.eye(3, device=CARD) + normal(structures, 3, 3)
    batch = torch.randint(structures, (300,), device=CARD).sort().values
    return 10 * normal(300, 3), cells, batch


@pytest.mark.parametrize("periodic", [None, [True, False, True]])
@pytest.mark.parametrize(("structures", "half"), [(1, True), (7, False)])
def test_a_neighbour_list_reads_new_atoms_cells_and_structures(structures, half, periodic):
    given = positions, cells, batch = crystals(structures)
    options = {"periodic": periodic, "half": half, "batch": batch, "capacity": 100_000}
    replay = captured(lambda: neighbour_list(positions, 5.0, cells, **options))
    for own, new in zip(given, crystals(structures), strict=True):
        own.copy_(new)
    assert_equal(replay(), on_host(neighbour_list, positions, 5.0, cells, **options))
    positions[7, 1] = torch.nan
    pairs, _, distances, count = replay()
    assert (pairs == -1).all() and distances.isnan().all() and count == 100_001


def test_the_compiler_puts_a_whole_step_in_one_graph():
    def step(positions, cells, batch):
        listed = neighbour_list(positions, 5.0, cells, batch=batch, capacity=50_000)
        return *knn(positions * 2, positions + 1, 4), *listed

    compiled = torch.compile(step, mode="reduce-overhead", fullgraph=True)
    for _ in range(4):
        given = crystals(5)
        assert_equal(compiled(*given), step(*given))
    # Only a replay does not raise.
    given[0][0, 0] = torch.nan
    assert (compiled(*given)[0] == -1).all()


def test_a_search_that_the_host_steers_is_refused_and_the_capture_survives():
    points = normal(500, 3).abs()
    index, offsets = Index(points), torch.tensor([0, 500], device=CARD)

    def work():
        doubled = points * 2
        for call in (
            lambda: knn(points, points, 1, invalid="skip"),
            lambda: knn(points, points, 1, box=100.0),
            lambda: knn(points, points, 1, offsets=offsets, query_offsets=offsets),
            lambda: knn(points, points, 1, device="host"),
            lambda: neighbour_list(points, 1.0),
            lambda: index.count(points, 1.0),
            lambda: Index(points),
        ):
            with pytest.raises(RuntimeError, match="while a CUDA graph is being captured"):
                call()
        return doubled + 1

    replay = captured(work)
    points.fill_(3)
    assert (replay() == 7).all()
