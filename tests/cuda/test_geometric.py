"""torch_cluster's searches between two sets give the edges on the card that they give on `host`."""

import pytest
import torch
from clknn.torch import geometric

from beside_host import CARD, assert_as_on_host, normal


@pytest.mark.parametrize("has_clouds", [False, True])
def test_edges_between_two_sets(has_clouds):
    x, y = normal(5000, 3), normal(700, 3)
    # Each side has a cloud that the other lacks.
    batch_x, batch_y = (
        torch.arange(5000, device=CARD) // 999,
        torch.arange(700, device=CARD) // 120 + 1,
    )
    batches = (batch_x, batch_y) if has_clouds else (None, None)
    assert_as_on_host(geometric.knn, x, y, 8, *batches)
    for most in (4, None):
        assert_as_on_host(geometric.radius, x, y, 0.4, *batches, most)
