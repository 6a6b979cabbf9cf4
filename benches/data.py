"""The kinds of data, which are those of `clknn bench`."""

from typing import Any

import numpy as np

from contest import Machine
from workloads import Workload

KINDS = ["normal", "uniform", "clustered", "sorted", "duplicates", "outliers", "equal"]
CLUSTERS, CLUSTER_SPREAD, COPIED_ROWS, OUTLIER_SCALE = 1000, 0.25, 100, 1e9


def for_workload(machine: Machine, kind: str, workload: Workload) -> tuple[Any, Any]:
    """The points and the queries."""
    n, m, d = workload.n, workload.m, workload.d
    if workload.is_self_search:
        points, _ = generate(machine, kind, n, 1, d)
        return points, points
    if workload.metric == "hamming":
        points, queries = generate(machine, kind, n, m, 8 * d)
        return to_bits(machine, kind, points), to_bits(machine, kind, queries)
    return generate(machine, kind, n, m, d)


def generate(machine: Machine, kind: str, n: int, m: int, d: int) -> tuple[Any, Any]:
    """Seeded float32 points and queries, as the machine's own arrays."""
    if kind == "uniform":
        return machine.uniform(1, n, d), machine.uniform(2, m, d)
    points, queries = machine.normal(1, n, d), machine.normal(2, m, d)
    random = np.random.default_rng(3)
    if kind in ("clustered", "sorted"):
        centres = machine.normal(4, CLUSTERS, d)
        of_points, of_queries = random.integers(CLUSTERS, size=n), random.integers(CLUSTERS, size=m)
        if kind == "sorted":
            of_points.sort()
        for array, clusters in ((points, of_points), (queries, of_queries)):
            array *= CLUSTER_SPREAD
            array += centres[machine.put(clusters)]
    elif kind == "duplicates":
        tenth = random.integers(10, size=n)
        copies = np.flatnonzero(tenth >= 5)
        originals = machine.put(random.integers(COPIED_ROWS, size=len(copies)))
        points[machine.put(copies)] = machine.normal(4, COPIED_ROWS, d)[originals]
        points[machine.put(np.flatnonzero(tenth == 0))] = 0.0
    elif kind == "outliers":
        points[:: (n + 9) // 10] *= OUTLIER_SCALE
        queries[:: (m + 1) // 2] *= OUTLIER_SCALE
    elif kind == "equal":
        points[:] = 1.0
    return points, queries


def to_bits(machine: Machine, kind: str, values: Any) -> Any:
    """Codes with a bit for each value, set if it is in the upper half of this kind's range."""
    middle = 0.5 if kind == "uniform" else 0.0
    return machine.put(np.packbits(machine.fetch(values) > middle, axis=1))
