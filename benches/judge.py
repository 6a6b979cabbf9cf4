"""The true neighbours, by float64 brute force, best first, with ties going to the lower index."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contest import Machine, Problem

# The most values in one array of estimates or of differences.
MOST_VALUES = 2**26
# Far more than the rounding of a matrix product, as a share of the size of its terms.
MARGIN = 1e-10


def true_neighbours(machine: Machine, problem: Problem) -> NDArray[np.int64]:
    """A row for each checked query."""
    workload = problem.workload
    metric, (clouds, each) = workload.metric, workload.checked(machine.checked_queries)
    parts = []
    for cloud in clouds:
        points = problem.points[cloud] if workload.clouds else problem.points
        queries = (problem.queries[cloud] if workload.clouds else problem.queries)[:each]
        if metric == "hamming":
            # Between rows of 0 and 1, the squared distance counts the bits that differ.
            points, queries = (
                machine.put(np.unpackbits(machine.fetch(codes), axis=1))
                for codes in (points, queries)
            )
        queries = machine.as_float64(queries)
        if metric == "manhattan":
            parts.append(by_manhattan(machine, points, queries, workload.k))
        else:
            parts.append(by_products(machine, metric, points, queries, workload.k))
    return np.concatenate(parts)


def by_manhattan(machine: Machine, points: Any, queries: Any, k: int) -> NDArray[np.int64]:
    points, truth = machine.as_float64(points), np.empty((len(queries), k), np.int64)
    for row, query in enumerate(queries):
        truth[row] = machine.fetch(machine.stable_order(abs(points - query).sum(1))[:k])
    return truth


def by_products(
    machine: Machine, metric: str, points: Any, queries: Any, k: int
) -> NDArray[np.int64]:
    """A matrix product rules out most points.

    Its rounding could split a tie, so all points within a wide margin of the k-th are then ranked
    by the metric's own definition.
    """
    step = MOST_VALUES // points.shape[1]

    def blocks() -> Iterator[Any]:
        """All the points at once might not fit in float64."""
        return map(machine.as_float64, split(points, step))

    squares = machine.side_by_side([(block * block).sum(1) for block in blocks()])
    parts = []
    for chunk in split(queries, MOST_VALUES // len(points)):
        products = machine.side_by_side([chunk @ block.T for block in blocks()])
        estimate, margin = estimates(metric, products, squares, (chunk * chunk).sum(1)[:, None])
        threshold = machine.kth_smallest(estimate + margin, k)
        rows, columns = machine.positions(estimate - margin <= threshold[:, None])
        distances = estimate[rows, columns]
        for part, of_chunk, of_points in zip(*(split(a, step) for a in (distances, rows, columns))):
            part[:] = pair_distances(metric, machine.as_float64(points[of_points]), chunk[of_chunk])
        order = machine.stable_order(distances)
        order = order[machine.stable_order(rows[order])]
        starts = np.searchsorted(machine.fetch(rows), np.arange(len(chunk)))
        parts.append(machine.fetch(columns[order])[starts[:, None] + np.arange(k)])
    return np.concatenate(parts)


def split(rows: Any, length: int) -> list[Any]:
    """Views of so many rows each."""
    length = max(1, length)
    return [rows[first : first + length] for first in range(0, len(rows), length)]


def estimates(metric: str, products: Any, squares: Any, query_squares: Any) -> tuple[Any, Any]:
    """For each pair, a value that rises with its distance, and how far off that value may be."""
    if metric == "cosine":
        return -products / (query_squares * squares) ** 0.5, MARGIN
    size = query_squares + squares
    return -products if metric == "dot" else size - 2 * products, MARGIN * size


def pair_distances(metric: str, points: Any, queries: Any) -> Any:
    """From each point to the query in the same row."""
    if metric == "dot":
        return 0 - (points * queries).sum(1)
    if metric == "cosine":
        squares = (points * points).sum(1) * (queries * queries).sum(1)
        return (1 - (points * queries).sum(1) / squares**0.5).clip(0, 2)
    if metric in ("euclidean", "hamming"):
        differences = points - queries
        return (differences * differences).sum(1) ** 0.5
    raise NotImplementedError(f"there is no judge for {metric}")


def count_wrong_sets(indices: NDArray[Any], truth: NDArray[np.int64]) -> int:
    return int((np.sort(indices) != np.sort(truth)).any(axis=1).sum())
