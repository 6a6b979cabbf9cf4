"""Derivatives of the distances, in reverse mode, in forward mode and under `torch.func`."""

import io

import pytest
import torch
from torch import export, func, jit
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import clknn.torch
from clknn.torch import _pairs

METRICS = ["euclidean", "sqeuclidean", "cosine", "dot", "manhattan", "chebyshev", "haversine"]


def leaf(random, *shape):
    return torch.tensor(random.uniform(-60, 60, shape), requires_grad=True)


def ours(points, queries, k=2, **options):
    return clknn.torch.knn(points, queries, k, device="host", **options).distances


def plain(points, queries, k=2):
    return (queries[:, None] - points).square().sum(-1).sqrt().sort().values[:, :k]


@pytest.mark.parametrize("metric", METRICS)
def test_gradients(random, metric):
    def distances(points, queries):
        return ours(points, queries, metric=metric.upper())

    inputs = leaf(random, 4, 2), leaf(random, 2, 2)
    assert gradcheck(distances, inputs, check_forward_ad=True)
    assert gradgradcheck(distances, inputs, check_fwd_over_rev=True, fast_mode=True)
    assert gradcheck(distances, (leaf(random, 2, 5, 2), leaf(random, 2, 2, 2)))


def test_first_and_second_gradients_on_opencl(random):
    def distances(points, queries):
        return clknn.torch.knn(points, queries, 2).distances

    inputs = leaf(random, 4, 12), leaf(random, 1, 12)
    assert gradcheck(distances, inputs)
    assert gradgradcheck(distances, inputs)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "haversine"])
def test_the_derivative_at_distance_zero_is_zero(random, metric):
    points = leaf(random, 5, 2)
    queries = points.detach().clone().requires_grad_()
    ours(points, queries, 1, metric=metric).sum().backward()
    assert not points.grad.any() and not queries.grad.any()
    assert not func.jacfwd(lambda each: ours(points, each, 1, metric=metric))(queries).any()


def test_one_place_with_two_coordinates_has_no_gradient():
    points = torch.tensor([[10.0, 180.0], [90.0, 20.0]], requires_grad=True)
    distances = ours(points, torch.tensor([[10.0, -180.0], [90.0, 70.0]]), 1, metric="haversine")
    distances.sum().backward()
    assert not distances.any() and not points.grad.any()


def test_missing_neighbours_have_no_gradient():
    points = torch.tensor([[0.0], [5.0], [9.0]], requires_grad=True)
    options = {"filter": torch.tensor([False, True, True]), "device": "host"}
    options |= {"offsets": torch.tensor([0, 2, 3]), "query_offsets": [0, 1, 1]}
    indices, distances = clknn.torch.knn(points, torch.tensor([[1.0]]), 2, **options)
    assert (indices.tolist(), distances.tolist()) == ([[1, -1]], [[4, torch.inf]])
    distances.square().sum().backward()
    assert points.grad.tolist() == [[0], [8], [0]]


@pytest.mark.parametrize("jacobian", [func.jacrev, func.jacfwd])
def test_padding_has_no_derivative_even_if_it_is_nan(jacobian):
    points = torch.tensor([[[torch.nan], [torch.nan]], [[3.0], [torch.nan]]])
    queries = torch.tensor([[[1.0], [torch.nan]]] * 2)

    def total(points, queries):
        return ours(points, queries, lengths=[0, 1], query_lengths=[1, 1]).sum()

    of_points, of_queries = jacobian(total, (0, 1))(points, queries)
    assert of_points.flatten().tolist() == [0, 0, 1, 0]
    assert of_queries.flatten().tolist() == [0, 0, -1, 0]


def test_results_may_be_changed_in_place():
    points = torch.tensor([[3.0]], requires_grad=True)
    indices, distances = clknn.torch.knn(points, torch.zeros(1, 1), 1)
    indices += 1
    distances *= 2
    distances.sum().backward()
    assert points.grad.item() == 2


@pytest.mark.parametrize(
    "search",
    [
        lambda index, queries: index.search(queries, 2),
        lambda index, queries: index.search(queries.flatten(0, 1), 2, query_offsets=[0, 1, 4]),
        lambda index, _: index.graph(2),
        lambda index, queries: index.radius(queries, 70),
    ],
)
def test_gradients_through_an_index(random, search):
    def distances(points, queries):
        return search(clknn.torch.Index(points, device="host"), queries).distances

    inputs = leaf(random, 2, 4, 2), leaf(random, 2, 2, 2)
    assert distances(*inputs).numel() > 4
    assert gradcheck(distances, inputs, check_forward_ad=True)
    assert_close(
        func.jacrev(distances, (0, 1))(*inputs),
        torch.autograd.functional.jacobian(distances, inputs),
    )


TRANSFORMS = {
    "grad": lambda f: func.grad(lambda *inputs: f(*inputs).sum(), (0, 1)),
    "jacrev": lambda f: func.jacrev(f, (0, 1)),
    "jacfwd": lambda f: func.jacfwd(f, (0, 1)),
    "hessian": lambda f: func.hessian(f, (0, 1)),
    "jacrev of jacrev": lambda f: func.jacrev(func.jacrev(f), 1),
    "jacfwd of jacfwd": lambda f: func.jacfwd(func.jacfwd(f), 1),
    "jacrev of jacfwd": lambda f: func.jacrev(func.jacfwd(f), 1),
    "jacfwd of a vjp": lambda f: lambda p, q: func.jacfwd(func.vjp(f, p, q)[1])(q[:, :2]),
    "vmap of grad": lambda f: (
        lambda p, q: func.vmap(TRANSFORMS["grad"](f), (None, 0))(p, q[:, None])
    ),
    "jacrev of vmap": lambda f: lambda p, q: func.jacrev(func.vmap(f))(p.view(2, 3, 3), q[:, None]),
    "jacfwd of vmap": lambda f: lambda p, q: func.jacfwd(func.vmap(f))(p.view(2, 3, 3), q[:, None]),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transform_gives_what_it_does_for_plain_torch(random, name):
    inputs = leaf(random, 6, 3), leaf(random, 2, 3)
    assert_close(TRANSFORMS[name](ours)(*inputs), TRANSFORMS[name](plain)(*inputs))


def test_forward_mode_keeps_the_exact_distances(random):
    points, queries = leaf(random, 30, 40).float(), leaf(random, 9, 40).float()
    value, _ = func.jvp(ours, (points, queries), (points, queries))
    assert torch.equal(value, ours(points, queries))


class Largest(TorchDispatchMode):
    """Notes the most elements that any operation returns, also within clknn's own operator."""

    elements = 0

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        if operation is _pairs.gradient_in_parts:
            with self:
                return _pairs._gradient_kernel(*arguments)
        result = operation(*arguments, **keywords or {})
        if isinstance(result, torch.Tensor):
            self.elements = max(self.elements, result.numel())
        return result


@pytest.mark.parametrize("way", ["backward", "grad", "compiled"])
def test_no_tensor_has_a_row_for_each_pair(random, monkeypatch, way):
    monkeypatch.setattr(_pairs, "_GATHERED_ON_CPU", 1000)
    points, queries = leaf(random, 40, 32), leaf(random, 30, 32)

    def total(points):
        return ours(points, queries, 20).sum()

    largest = Largest()
    if way == "grad":
        with largest:
            gradient = func.grad(total)(points)
    elif way == "backward":
        with largest:
            (gradient,) = torch.autograd.grad(total(points), points)
    else:
        result = torch.compile(total, fullgraph=True, backend="aot_eager")(points)
        assert max(each.numel() for each in result.grad_fn.saved_tensors) == points.numel()
        with largest:
            (gradient,) = torch.autograd.grad(result, points)
    assert largest.elements == points.numel()
    assert_close(gradient, func.grad(lambda each: plain(each, queries, 20).sum())(points))


def test_half_precision_gradients_are_summed_in_float32():
    point = torch.ones(1, 1, dtype=torch.bfloat16, requires_grad=True)
    ours(point, torch.zeros(1024, 1, dtype=torch.bfloat16), 1).sum().backward()
    assert point.grad.item() == 1024


def test_a_metrics_other_name_has_the_same_gradient():
    def gradient(metric):
        points = torch.tensor([[3.0, 4.0]], requires_grad=True)
        clknn.torch.knn(points, torch.zeros(1, 2), 1, metric=metric).distances.sum().backward()
        return points.grad.tolist()

    assert gradient("L2") == gradient("euclidean") != gradient("cityblock") == [[1, 1]]


@pytest.mark.parametrize("jacobian", [func.jacrev, func.jacfwd])
@pytest.mark.parametrize(
    ("metric", "point", "query"),
    [
        ("euclidean", [0, 0], [3e19, 4e19]),
        ("euclidean", [0, 0], [3e-24, 4e-24]),
        ("cosine", [1e25, 0], [3e25, 4e25]),
        ("cosine", [1e-25, 0], [3e-25, 4e-25]),
        ("cosine", [1, 1], [1, 1.0001]),
        ("haversine", [10, 179.99998], [10.00001, -179.99998]),
    ],
)
def test_a_gradient_in_float32_is_that_in_float64_rounded(jacobian, metric, point, query):
    rows = [torch.tensor([row], dtype=torch.float32) for row in (point, query)]
    gradient = jacobian(lambda p, q: ours(p, q, 1, metric=metric).sum(), (0, 1))
    expected = [each.float() for each in gradient(*(row.double() for row in rows))]
    assert expected[1].any()
    assert_close(gradient(*rows), expected, rtol=1e-6, atol=0)


def test_a_step_east_over_the_date_line_is_as_any_other():
    def gradient(west, east):
        point = torch.tensor([[0, west]], dtype=torch.float64, requires_grad=True)
        query = torch.tensor([[2.0**-45, east]], dtype=torch.float64)
        return torch.autograd.grad(ours(point, query, 1, metric="haversine"), point)

    assert_close(gradient(180 - 2.0**-45, -180), gradient(-(2.0**-45), 0))


class Distances(torch.nn.Module):
    def forward(self, points, queries):
        return ours(points, queries, 1)


def reloaded(save, load, program):
    file = io.BytesIO()
    save(program, file)
    return load(io.BytesIO(file.getvalue()))


RECORDERS = {
    "export": lambda *given: reloaded(export.save, export.load, export.export(*given)).module(),
    "strict export": lambda *given: export.export(*given, strict=True).module(),
    "decomposed": lambda *given: export.export(*given).run_decompositions().module(),
    "trace": lambda *given: reloaded(jit.save, jit.load, jit.trace(*given)),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("is_example_followed", [False, True])
@pytest.mark.parametrize("recorder", RECORDERS)
def test_a_recorded_program_keeps_its_gradient(recorder, is_example_followed):
    example = tuple(torch.ones(rows, 2, requires_grad=is_example_followed) for rows in (2, 1))
    program = RECORDERS[recorder](Distances(), example)
    points = torch.tensor([[0.0, 0.0], [10.0, 0.0]], requires_grad=True)
    queries = torch.tensor([[3.0, 4.0]], requires_grad=True)
    program(points, queries).sum().backward()
    assert_close(points.grad, torch.tensor([[-0.6, -0.8], [0, 0]]))
    assert_close(queries.grad, torch.tensor([[0.6, 0.8]]))
    for jacobian in (func.jacfwd, func.jacrev):
        assert_close(jacobian(program, 1)(points, queries)[0, 0], queries.grad)


def test_a_backward_pass_that_a_card_may_take_has_every_other_derivative(monkeypatch):
    monkeypatch.setattr("clknn.torch._derivatives.has_kernel", lambda _: True)
    generator = torch.Generator().manual_seed(0)
    rows = [
        torch.randn(2, count, 3, generator=generator).double().requires_grad_() for count in (5, 2)
    ]

    def distances(points, queries):
        found = clknn.torch.knn(points, queries, 2, device="host")
        found.indices.zero_()
        return found.distances

    assert torch.autograd.gradcheck(distances, rows, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(distances, rows)
