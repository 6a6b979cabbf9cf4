"""Seeded kinds of awkward data and of filters, for cliffs.py."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# From the numbers of points and queries and their dimensions, to the points and the queries.
Data = Callable[[int, int, int], tuple[Array, Array]]
# From the points and the queries, to the options of a search.
Filter = Callable[[Array, Array], dict[str, Any]]


def normal(n: int, m: int, d: int) -> tuple[Array, Array]:
    rows = np.random.default_rng(1).standard_normal((n + m, d), np.float32)
    return rows[:n], rows[n:]


def around(centres: Array, spread: float, n: int, m: int) -> tuple[Array, Array]:
    rows = np.concatenate(normal(n, m, centres.shape[1])) * spread
    rows = (rows + np.random.default_rng(2).choice(centres, n + m)).astype(np.float32)
    return rows[:n], rows[n:]


def far_clusters(n: int, m: int, d: int) -> tuple[Array, Array]:
    return around(
        np.random.default_rng(3).standard_normal((10, d)) * 1000 / np.sqrt(2 * d), 1, n, m
    )


def dominant_column(n: int, m: int, d: int) -> tuple[Array, Array]:
    return around(np.outer([0, 1e4], np.arange(d) == 0), 1, n, m)


def far_queries(n: int, m: int, d: int) -> tuple[Array, Array]:
    points, queries = normal(n, m, d)
    return points, queries + 1e4


def near_copies(n: int, m: int, d: int) -> tuple[Array, Array]:
    return around(np.random.default_rng(3).standard_normal((100, d)), 1e-6, n, m)


def zeros(n: int, m: int, d: int) -> tuple[Array, Array]:
    points, queries = normal(n, m, d)
    points[::20] = 0
    return points, queries


def drift(n: int, m: int, d: int) -> tuple[Array, Array]:
    """Delays of a random walk, of which the queries are some."""
    walk = np.random.default_rng(3).standard_normal(n + m + d - 1).cumsum().astype(np.float32)
    rows = np.random.default_rng(2).permutation(np.lib.stride_tricks.sliding_window_view(walk, d))
    return rows[:n], rows[n:]


def blobs(n: int, m: int, d: int) -> tuple[Array, Array]:
    return around(4 * np.random.default_rng(3).standard_normal((200, d)), 1, n, m)


def sphere(n: int, m: int, d: int) -> tuple[Array, Array]:
    """The queries are near its centre, from where every point is about as far."""
    points, queries = normal(n, m, d)
    return points / np.linalg.norm(points, axis=1, keepdims=True), queries * 1e-3


def mask(share: float) -> Filter:
    return lambda points, _: {"filter": np.random.default_rng(4).random(len(points)) < share}


def same_label(kinds: int) -> Filter:
    def labels(rows: Array) -> Array:
        return np.random.default_rng(len(rows)).integers(kinds, size=len(rows), dtype=np.uint32)

    return lambda points, queries: {"same_label": (labels(points), labels(queries))}


def other_side(points: Array, queries: Array) -> dict[str, Any]:
    return {"other_labels": [(rows[:, 0] > 0).astype(np.uint32) for rows in (points, queries)]}


DATA: dict[str, Data] = {
    "normal": normal,
    "far clusters": far_clusters,
    "a dominant column": dominant_column,
    "far queries": far_queries,
    "near-copies": near_copies,
    "a drifting series": drift,
    "blobs": blobs,
    "zeros": zeros,
    "sphere": sphere,
}
FILTERS: dict[str, Filter] = {
    "mask 0.5": mask(0.5),
    "mask 0.05": mask(0.05),
    "mask 1e-3": mask(1e-3),
    "mask 1e-5": mask(1e-5),
    "mask x > 1": lambda points, _: {"filter": points[:, 0] > 1},
    "5 labels": same_label(5),
    "1000 labels": same_label(1000),
    "other labels by the sign of x": other_side,
}
