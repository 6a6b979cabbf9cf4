"""The arrays of other libraries, and the way through the host."""

import os
import subprocess
import sys

import numpy as np
import torch
from clknn.torch import Index, knn, knn_graph

from beside_host import assert_equal, on_host, problem


def check_library(library, to_numpy):
    points, queries, k = problem("few points")
    mask = points[:, 0] > 0
    arrays = [library.asarray(each.cpu().numpy()) for each in (points, queries, mask)]
    expected = (
        *on_host(knn, points, queries.flip(0), k, filter=mask),
        *on_host(Index, points).radius(queries.cpu(), 7.0),
        on_host(knn_graph, points, k),
    )
    found = (
        *knn(arrays[0], arrays[1][::-1], k, filter=arrays[2]),
        *Index(arrays[0]).radius(arrays[1], 7.0),
        knn_graph(arrays[0], k),
    )
    for ours, theirs in zip(found, expected, strict=True):
        assert type(ours) is type(arrays[0])
        assert ours.__dlpack_device__() == points.__dlpack_device__()
        np.testing.assert_array_equal(to_numpy(ours), theirs)


def test_cupy():
    import cupy

    check_library(cupy, cupy.asnumpy)


def test_jax(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax.numpy

    check_library(jax.numpy, np.asarray)


def test_a_named_device_is_used_with_no_warning():
    points, queries, k = problem("few points")
    expected = on_host(knn, points, queries, k)
    for device, is_in_place in (("host", False), ("gpu", True)):
        found = None
        torch.cuda.reset_peak_memory_stats()
        found = knn(points, queries, k, device=device)
        assert (torch.cuda.max_memory_allocated() > torch.cuda.memory_allocated()) == is_in_place
        assert found.indices.is_cuda
        assert_equal(found, expected)


FALLBACK = """
import torch, clknn.torch
x = torch.randn(300, 8, device="cuda")
for rows in (x, x.bfloat16(), x.T):
    ours, theirs = clknn.torch.knn(rows, rows, 3), clknn.torch.knn(rows.cpu(), rows.cpu(), 3)
    assert all(a.is_cuda and torch.equal(a.cpu(), b) for a, b in zip(ours, theirs))
"""


def test_without_the_launcher_tensors_pass_through_the_host_with_one_warning():
    command, variables = [sys.executable, "-W", "always", "-c", FALLBACK], {"CLKNN_DISABLE": "cuda"}
    done = subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("through the host, which is slow") == 1, done.stderr


def test_a_kept_index_of_far_clusters_is_searched_by_its_cells():
    centres = 1000 * torch.randn(10, 32, device="cuda")
    points, queries = (
        torch.randn(rows, 32, device="cuda") + centres.repeat(rows // 10, 1)
        for rows in (300_000, 2000)
    )
    index, expected = Index(points), on_host(knn, points, queries, 5)
    for _ in range(6):
        assert_equal(index.search(queries, 5), expected)
    assert index._built.searcher.latest_route == "cells"


def test_a_prepared_index_adds_nothing_in_its_searches():
    points, queries = torch.randn(300_000, 256, device="cuda"), torch.randn(2, 256, device="cuda")
    index, expected = Index(points), on_host(knn, points, queries, 1000)
    index.prepare(2, 1000)
    held = torch.cuda.memory_allocated()
    for _ in range(50):
        assert_equal(index.search(queries, 1000), expected)
    assert torch.cuda.memory_allocated() == held
