"""The shapes and kinds of data, which are those of `clknn bench`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from contest import Machine


@dataclass(frozen=True)
class Workload:
    name: str
    n: int
    m: int
    d: int
    k: int


GPU = [
    Workload("small", 16_384, 4096, 128, 16),
    Workload("dense-32", 1_000_000, 10_000, 32, 10),
    Workload("dense-128", 1_000_000, 10_000, 128, 10),
    Workload("dense-128-k100", 1_000_000, 10_000, 128, 100),
    Workload("dense-128-k1024", 1_000_000, 10_000, 128, 1024),
    Workload("dense-768", 1_000_000, 10_000, 768, 10),
    Workload("single", 1_000_000, 1, 768, 10),
]
LARGE = [
    Workload("dense-128-k10000", 1_000_000, 10_000, 128, 10_000),
    Workload("dense-128-10m", 10_000_000, 10_000, 128, 10),
]
CPU = [
    Workload("cpu-128", 100_000, 2000, 128, 10),
    Workload("cpu-128-k100", 100_000, 2000, 128, 100),
    Workload("cpu-768", 100_000, 1000, 768, 10),
    Workload("cpu-single", 100_000, 1, 768, 10),
]
BY_NAME = {workload.name: workload for workload in GPU + LARGE + CPU}

KINDS = ["normal", "clustered", "sorted", "duplicates", "outliers"]
CLUSTERS, CLUSTER_SPREAD, COPIED_ROWS, OUTLIER_SCALE = 1000, 0.25, 100, 1e9


def generate(machine: Machine, kind: str, n: int, m: int, d: int) -> tuple[Any, Any]:
    """Seeded float32 points and queries, as the machine's own arrays."""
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
    return points, queries
