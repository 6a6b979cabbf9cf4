"""The kernel of the backward pass, beside the plain formulas."""

import pytest
import torch
from clknn.torch import knn

from beside_host import normal


def gradients(points, queries, weights, **options):
    distances = knn(points, queries, weights.shape[-1], **options).distances
    return torch.autograd.grad(distances, (points, queries), weights.to(distances.dtype))


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "dot"])
@pytest.mark.parametrize("shapes", [((300, 70), (90, 70)), ((4, 3, 3), (4, 50, 3))])
def test_the_kernel_gives_the_gradients_of_the_formulas(shapes, metric, dtype):
    points, queries = (normal(*shape).to(dtype) for shape in shapes)
    # Some rows coincide, and the batch's rows are short.
    queries[..., :2, :] = points[..., :2, :]
    rows, weights = (points.requires_grad_(), queries.requires_grad_()), normal(*shapes[1][:-1], 5)
    expected = gradients(*rows, weights, metric=metric, device="host")
    slack = {"atol": 1e-4, "rtol": 1e-4} if dtype == torch.float32 else {}
    torch.testing.assert_close(gradients(*rows, weights, metric=metric), expected, **slack)
