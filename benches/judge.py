"""The true neighbours, by float64 brute force, best first, with ties going to the lower index."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from contest import Machine
from workloads import Workload


def checked_rows(machine: Machine, workload: Workload) -> slice:
    """The first queries, or in a batch, some of every cloud."""
    step = max(1, workload.m // machine.checked_queries) if workload.clouds else 1
    return slice(0, step * machine.checked_queries, step)


def true_neighbours(
    machine: Machine, workload: Workload, points: Any, queries: Any
) -> NDArray[np.int64]:
    """A row for each checked query."""
    rows, k = checked_rows(machine, workload), workload.k
    if workload.clouds:
        size, numbers = workload.n // workload.clouds, np.arange(workload.m)[rows]
        parts = []
        for cloud in range(workload.clouds):
            own = queries[machine.put(numbers[numbers // size == cloud])]
            parts.append(by_euclidean(machine, points[cloud * size : (cloud + 1) * size], own, k))
        return np.concatenate(parts)
    if workload.metric == "hamming":
        # Between rows of 0 and 1, the squared distance counts the bits that differ.
        points, queries = (
            machine.put(np.unpackbits(machine.fetch(codes), axis=1)) for codes in (points, queries)
        )
    search = by_manhattan if workload.metric == "manhattan" else by_euclidean
    return search(machine, points, queries[rows], k)


def by_manhattan(machine: Machine, points: Any, queries: Any, k: int) -> NDArray[np.int64]:
    points, queries = machine.as_float64(points), machine.as_float64(queries)
    truth = np.empty((len(queries), k), np.int64)
    for row, query in enumerate(queries):
        truth[row] = machine.fetch(machine.stable_order(abs(points - query).sum(1))[:k])
    return truth


def by_euclidean(machine: Machine, points: Any, queries: Any, k: int) -> NDArray[np.int64]:
    """A matrix product rules out most points.

    Its rounding could split a tie, so all points within a wide margin of the k-th are then ranked
    by their direct differences.
    """
    points, queries = machine.as_float64(points), machine.as_float64(queries)
    norms = (points * points).sum(1)
    margin = 1e-10
    step = max(1, 2**26 // len(points))
    truth = np.empty((len(queries), k), np.int64)
    for first in range(0, len(queries), step):
        chunk = queries[first : first + step]
        scale = (chunk * chunk).sum(1)[:, None] + norms
        estimate = scale - 2 * (chunk @ points.T)
        threshold = machine.kth_smallest(estimate + margin * scale, k)
        possible = estimate - margin * scale <= threshold[:, None]
        for row in range(len(chunk)):
            candidates = machine.positions(possible[row])
            differences = points[candidates] - chunk[row]
            order = machine.stable_order((differences * differences).sum(1))
            truth[first + row] = machine.fetch(candidates[order[:k]])
    return truth


def count_wrong_sets(indices: NDArray[Any], truth: NDArray[np.int64]) -> int:
    return int((np.sort(indices) != np.sort(truth)).any(axis=1).sum())
