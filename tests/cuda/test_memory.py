"""Scratch is PyTorch's memory. One test reads the whole card's, so it needs the card to itself."""

import random

import pytest
import torch
from clknn.torch import Index, knn

from beside_host import assert_equal, normal, on_host, problem


def test_scratch_and_indexes_go_back_to_pytorch():
    points, queries, k = problem("dense")
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    knn(points, queries, k)
    assert torch.cuda.max_memory_allocated() > before + points.nbytes // 2
    assert torch.cuda.memory_allocated() == before
    index = Index(points)
    assert torch.cuda.memory_allocated() > before + points.nbytes
    del index
    assert torch.cuda.memory_allocated() == before


def test_running_out_is_pytorchs_error():
    points, queries, k = normal(400_000, 128), normal(2100, 128), 10
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + (8 << 20)
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        with pytest.raises(torch.OutOfMemoryError):
            knn(points, queries, k)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert_equal(knn(points, queries, k), on_host(knn, points, queries, k))


def test_ten_thousand_calls_leave_the_cards_memory_flat():
    rows, draw = {columns: normal(30_000, columns) for columns in (3, 32, 128)}, random.Random(7)

    def after(calls):
        for _ in range(calls):
            source = rows[draw.choice(list(rows))]
            n, m = (int(2 ** draw.uniform(5, 14.8)) for _ in "nm")
            knn(source[:n], source[-m:], draw.randint(1, 32))
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
        return torch.cuda.memory_allocated(), torch.cuda.mem_get_info()[0]

    (allocated, free), (allocated_later, free_later) = after(1000), after(10_000)
    print(f"the card's free memory fell by {free - free_later} bytes")
    # A rare shape may still load a kernel.
    assert allocated_later == allocated and free - free_later <= 8 << 20
