"""The parts of a search on a card that are written in PyTorch, and so run on CPU tensors too."""

import numpy as np
import pytest
import torch
from support import grid
from torch.testing import assert_close

from clknn.torch import Index, knn, knn_graph
from clknn.torch._filters import labels_on_card
from clknn.torch._search import Search


@pytest.mark.parametrize(
    ("of_points", "of_queries"),
    [
        (torch.tensor([2**40, 0, -1, 2**41, 7]), torch.tensor([0, 2**40, 0, -1, 2**32])),
        (torch.tensor([5, 1]), torch.tensor([5], dtype=torch.uint8)),
        (torch.tensor([-1, 1], dtype=torch.int8), torch.tensor([255, 1], dtype=torch.uint8)),
        (torch.tensor([0.5, 0.0, 2.0]), torch.tensor([2, 0])),
        (torch.tensor([1, 2]), torch.tensor([], dtype=torch.int64)),
    ],
)
def test_labels_get_equal_numbers_only_if_they_are_equal(of_points, of_queries):
    rows = (torch.zeros(len(each), 1) for each in (of_points, of_queries))
    search = Search(*rows, "euclidean", None, point_labels=of_points, query_labels=of_queries)
    (numbers, _), (query_numbers, _), _, are_wide = labels_on_card(search)
    assert numbers.dtype == query_numbers.dtype == (torch.int64 if are_wide else torch.int32)
    expected = [[a == b for b in of_queries.tolist()] for a in of_points.tolist()]
    assert (numbers[:, None] == query_numbers).tolist() == expected


class Foreign:
    """An array of a library that speaks DLPack, as CuPy and JAX do. It is its own namespace."""

    def __init__(self, array):
        self.array, self.strides = array, array.strides
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    def copy(self):
        return Foreign(self.array.copy())

    def __array_namespace__(self):
        return Foreign

    @staticmethod
    def from_dlpack(tensor):
        return Foreign(np.from_dlpack(tensor))


def test_foreign_arrays_come_and_go_by_dlpack(random):
    def searches(x, queries, mask, batch):
        index = Index(x, device="host")
        return (
            *knn(x, queries, 2, filter=mask, other_labels=(batch, batch), device="host"),
            *index.search(queries, 2),
            *index.graph(2),
            *index.radius(queries, 5),
            knn_graph(x, 2, batch, device="host"),
        )

    x = grid(random, 9, 3)
    arrays = x, x[::-1], x[:, 0] > 3, np.arange(9) // 5
    expected = searches(*(torch.tensor(each.copy()) for each in arrays))
    found = searches(*map(Foreign, arrays))
    assert_close([torch.from_numpy(each.array) for each in found], expected, rtol=0, atol=0)
