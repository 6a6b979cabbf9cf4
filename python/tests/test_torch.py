from types import SimpleNamespace

import pytest
import torch
from support import all_distances, best, grid

import clknn.torch


def leaf(random, *shape):
    return torch.tensor(random.uniform(-60, 60, shape), requires_grad=True)


@pytest.mark.parametrize("batch", [(), (2,)])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_results_are_the_exact_ones_in_the_dtype_of_the_input(random, batch, dtype):
    arrays = grid(random, *batch, 150, 12), grid(random, *batch, 10, 12)
    points, queries = (torch.tensor(each, dtype=dtype, requires_grad=True) for each in arrays)
    indices, distances = map(torch.from_numpy, best(all_distances(*arrays), 3))
    found = clknn.torch.knn(points, queries, 3)
    torch.testing.assert_close(found, (indices, distances.to(dtype)), rtol=0, atol=0)
    found.distances.sum().backward()
    assert points.grad.isfinite().all() and queries.grad.any()


def test_integers_give_float_distances():
    bits = torch.tensor([[0b0000], [0b0111]], dtype=torch.uint8)
    found = clknn.torch.knn(bits, bits[:1], 2, metric="hamming", device="host")
    torch.testing.assert_close(found.distances, torch.tensor([[0.0, 3.0]]))


@pytest.mark.parametrize(
    "metric", ["euclidean", "sqeuclidean", "cosine", "dot", "manhattan", "chebyshev", "haversine"]
)
def test_gradients(random, metric):
    def distances(points, queries):
        return clknn.torch.knn(points, queries, 2, metric=metric, device="host").distances

    assert torch.autograd.gradcheck(distances, (leaf(random, 6, 2), leaf(random, 3, 2)))
    assert torch.autograd.gradcheck(distances, (leaf(random, 2, 5, 2), leaf(random, 2, 2, 2)))


def test_first_and_second_gradients_on_opencl(random):
    def distances(points, queries):
        return clknn.torch.knn(points, queries, 2).distances

    inputs = leaf(random, 4, 12), leaf(random, 1, 12)
    assert torch.autograd.gradcheck(distances, inputs)
    assert torch.autograd.gradgradcheck(distances, inputs)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "haversine"])
def test_the_gradient_at_distance_zero_is_zero(random, metric):
    points = leaf(random, 5, 2)
    queries = points.detach().clone().requires_grad_()
    clknn.torch.knn(points, queries, 1, metric=metric, device="host").distances.sum().backward()
    assert not points.grad.any() and not queries.grad.any()


def test_missing_neighbours_have_no_gradient():
    points = torch.tensor([[0.0], [5.0], [9.0]], requires_grad=True)
    options = {"filter": torch.tensor([False, True, True]), "device": "host"}
    options |= {"offsets": torch.tensor([0, 2, 3]), "query_offsets": [0, 1, 1]}
    indices, distances = clknn.torch.knn(points, torch.tensor([[1.0]]), 2, **options)
    assert (indices.tolist(), distances.tolist()) == ([[1, -1]], [[4, torch.inf]])
    distances.sum().backward()
    assert points.grad.tolist() == [[0], [1], [0]]


def test_a_cuda_device_is_named_by_its_uuid(monkeypatch):
    uuids = ["11111111-0000-0000-0000-000000000000", "22222222-0000-0000-0000-000000000000"]
    monkeypatch.setattr(
        torch.cuda, "get_device_properties", lambda cuda: SimpleNamespace(uuid=uuids[cuda.index])
    )
    selector = clknn.torch._selector_for(torch.device("cuda", 1))
    with pytest.raises(RuntimeError, match="uuid:22222222"):
        clknn.Index([[0.0]], device=selector)


def test_inputs_must_be_tensors_on_one_device():
    with pytest.raises(TypeError, match="queries must be a tensor"):
        clknn.torch.knn(torch.zeros(1, 1), [[0.0]], 1)
    with pytest.raises(ValueError, match="on cpu and the queries on meta"):
        clknn.torch.knn(torch.zeros(1, 1), torch.zeros(1, 1, device="meta"), 1)
