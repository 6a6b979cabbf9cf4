"""The searches under `torch.compile`, `vmap`, autocast and `opcheck`."""

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from clknn.torch import Index, knn, knn_graph, radius_graph


@pytest.fixture(autouse=True)
def on_the_host(monkeypatch):
    """What is tested here is the same on every device."""
    monkeypatch.setenv("CLKNN_DEVICE", "host")


def leaf(random, *shape):
    return torch.tensor(random.random(shape), dtype=torch.float32, requires_grad=True)


def compiled(function, **options):
    return torch.compile(function, fullgraph=True, backend="aot_eager", **options)


def with_gradients(function, *inputs):
    *integers, distances = function(*inputs)
    leaves = [each for each in inputs if getattr(each, "requires_grad", False)]
    return integers, distances, torch.autograd.grad(distances.sum(), leaves)


def assert_equal(found, expected):
    assert_close(found, expected, rtol=0, atol=0)


def test_one_compiled_graph_serves_changing_shapes(random):
    def search(points, queries, lengths):
        labels = points[..., 0] > 0.5, queries[..., 0] > 0.5
        options = {"filter": points[..., 1] > 0.1, "other_labels": labels, "max_distance": 1}
        return knn(points, queries, 3, lengths=lengths, query_lengths=[2, 4], **options)

    fast = compiled(search, dynamic=True)
    for size in (9, 14):
        inputs = leaf(random, 2, size, 5), leaf(random, 2, size - 2, 5), torch.tensor([size, 2])
        with torch._dynamo.config.patch(error_on_recompile=True):
            assert_equal(with_gradients(fast, *inputs), with_gradients(search, *inputs))


def test_one_compiled_graph_serves_any_index(random):
    def search(index, queries):
        return *index.graph(2), *index.search(queries, 2), *index.radius(queries, 0.6)

    fast, queries = compiled(search), leaf(random, 4, 3)
    for _ in range(2):
        inputs = Index(leaf(random, 9, 3)), queries
        with torch._dynamo.config.patch(error_on_recompile=True):
            assert_equal(with_gradients(fast, *inputs), with_gradients(search, *inputs))


def test_compiled_graphs_of_edges(random):
    def edges(x, batch):
        return knn_graph(x, 3, batch), radius_graph(x, 0.5, flow="target_to_source")

    inputs = leaf(random, 9, 3), torch.tensor([0] * 7 + [1] * 2)
    assert_equal(compiled(edges)(*inputs), edges(*inputs))


def test_compiled_transforms(random):
    each_gradient = torch.vmap(torch.func.grad(lambda x: knn(x, x, 3).distances.sum()))
    clouds = leaf(random, 2, 6, 3).detach()
    assert_equal(compiled(each_gradient)(clouds), each_gradient(clouds))


def test_a_traced_search_of_an_index_that_is_gone(random):
    indexes, queries = [Index(leaf(random, 4, 2).detach())], leaf(random, 1, 2)
    traced = make_fx(lambda queries: indexes[0].search(queries, 1).indices)(queries)
    assert_equal(traced(queries), indexes.pop().search(queries, 1).indices)
    with pytest.raises(RuntimeError, match="no longer exists"):
        traced(queries)


@pytest.mark.parametrize("clouds", [(), (2,)])
@pytest.mark.parametrize("dimensions", [(0, 0), (None, 1), (1, None), (0, 0, 0), (None, None, 0)])
def test_vmap_gives_what_a_loop_does(random, dimensions, clouds):
    def search(points, queries, mask=None):
        return knn(points, queries, 3, filter=mask)

    whole = leaf(random, 4, *clouds, 8, 2), leaf(random, 4, *clouds, 5, 2)
    whole += (leaf(random, 4, *clouds, 8) > 0.4,)
    given = list(zip(whole, dimensions, strict=False))
    inputs = [each[0] if at is None else each.movedim(0, at) for each, at in given]
    loop = [search(*(each[0 if at is None else call] for each, at in given)) for call in range(4)]
    expected = tuple(map(torch.stack, zip(*loop, strict=True)))
    assert_equal(tuple(torch.vmap(search, dimensions)(*inputs)), expected)


def test_vmap_and_an_index(random):
    index, queries = Index(leaf(random, 8, 2)), leaf(random, 3, 4, 2)
    assert_equal(torch.vmap(lambda each: index.search(each, 2))(queries), index.search(queries, 2))

    def graph(labels):
        return index.graph(2, same_label=(labels, labels)).indices

    labels = leaf(random, 3, 8) > 0.5
    assert_equal(torch.vmap(graph)(labels), torch.stack([graph(each) for each in labels]))
    for unmappable in (Index, lambda each: index.radius(each, 1), lambda each: knn_graph(each, 1)):
        with pytest.raises(RuntimeError, match="vmap cannot map"):
            torch.vmap(unmappable)(queries)
    with pytest.raises(ValueError, match="k is 5"):
        torch.vmap(lambda each: knn(each, each, 5))(queries)


@pytest.mark.parametrize("metric", ["euclidean", "dot", "cosine", "haversine"])
def test_autocast_changes_nothing(random, metric):
    def search(points, queries):
        return knn(points, queries, 3, metric=metric)

    inputs = leaf(random, 20, 2), leaf(random, 5, 2).bfloat16()
    expected = with_gradients(search, *inputs)
    with torch.autocast("cpu"):
        assert_equal(with_gradients(search, *inputs), expected)
    assert expected[1].dtype == torch.float32


def test_meta_tensors_get_their_shapes():
    clouds = torch.empty(2, 9, 3, dtype=torch.float16, device="meta")
    indices, distances = knn(clouds, clouds[:, :4], 5)
    assert (indices.shape, indices.is_meta, distances.dtype) == ((2, 4, 5), True, torch.float16)


class Calls(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.arguments = {}

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        if operation.namespace == "clknn":
            self.arguments[operation] = arguments
        return operation(*arguments, **keywords or {})


def test_opcheck_passes_every_operator(random):
    points = leaf(random, 2, 9, 3)
    with Calls() as calls:
        index = Index(points)
        index.radius(points, 0.5)
        knn(points, points.half().mT.contiguous().mT, 2, lengths=[9, 1]).distances.sum().backward()
        knn_graph(points[0], 2)
    assert len(calls.arguments) == 5
    for operator, arguments in calls.arguments.items():
        # Derivatives are added outside the operators.
        arguments = [each.detach() if torch.is_tensor(each) else each for each in arguments]
        assert set(torch.library.opcheck(operator, tuple(arguments)).values()) == {"SUCCESS"}
