"""Time arrays that are used once on the processor, and small calls, beside the best tool for each.

The exit status is 1 if a result is not that of float64. Autzen is read from CLKNN_DATA.
"""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import clknn  # type: ignore[import-not-found, unused-ignore]
import numpy as np
from numpy.typing import NDArray

from jobs import Call, Job, medians, rest, run_parts
from on_cpu import load_faiss

Array = NDArray[Any]

CHECKED_QUERIES = 8
# NumPy takes the queries in parts, whose tables have so many entries.
TABLE_ENTRIES = 1 << 22

# The sweep is drawn as those of `clknn bench` are, with a seed of its own.
SEED, SHAPES = 27, 50
MOST_ROWS, MOST_CLOUDS, MOST_DIMENSIONS, MOST_K, MOST_WORK = 1_000_000, 1024, 8192, 1024, 1e11
UNUSUAL_SHARE = 0.15
# The peers need the rows in f32, and a copy of them must fit the memory too.
MOST_VALUES = 1 << 30
# Within a tenth is a tie.
LEAST_SPEED_UP = 0.9


@dataclass(frozen=True)
class Shape:
    """In a batch, each of the clouds has n points, which are its queries too."""

    n: int
    m: int
    d: int
    k: int
    metric: str = "euclidean"
    element: str = "float32"
    clouds: int = 0

    def __str__(self) -> str:
        rows = f"{self.clouds} x {self.n} self" if self.clouds else f"n={self.n} m={self.m}"
        return f"{rows} d={self.d} k={self.k} {self.metric} {self.element}"

    def rows(self, count: int, seed: int) -> Array:
        random, size = np.random.default_rng(seed), (count, self.d)
        if self.element == "uint8":
            return random.integers(1, 256, size, np.uint8)
        return random.standard_normal(size, np.float32).astype(self.element, copy=False)

    def arrays(self) -> tuple[Array, Array]:
        if not self.clouds:
            return self.rows(self.n, 0), self.rows(self.m, 1)
        points = self.rows(self.clouds * self.n, 0).reshape(self.clouds, self.n, self.d)
        return points, points


def with_faiss(faiss: Any, points: Array, queries: Array, k: int, metric: str) -> object:
    if points.ndim == 3:
        return [with_faiss(faiss, cloud, cloud, k, metric) for cloud in points]
    points = points.astype(np.float32, copy=metric == "cosine")
    if metric == "cosine":
        faiss.normalize_L2(points)
    kind = faiss.METRIC_L2 if metric == "euclidean" else faiss.METRIC_INNER_PRODUCT
    return faiss.knn(queries, points, k, kind)


def with_numpy(points: Array, queries: Array, k: int, metric: str) -> object:
    """It leaves out what only the distances need, and not the order."""
    points, queries = points.astype(np.float32, copy=False), queries.astype(np.float32, copy=False)
    if metric != "dot":
        squares = np.einsum("...ij,...ij->...i", points, points)[..., None, :]
    found, step = [], max(TABLE_ENTRIES * points.shape[-1] // points.size, 64)
    for first in range(0, queries.shape[-2], step):
        table = queries[..., first : first + step, :] @ points.swapaxes(-1, -2)
        if metric == "euclidean":
            np.subtract(squares / 2, table, out=table)
        else:
            table *= -1 if metric == "dot" else -(squares**-0.5)
        if k == 1:
            found.append(table.argmin(-1))
            continue
        nearest = np.argpartition(table, k - 1)[..., :k]
        found.append(
            np.take_along_axis(nearest, np.take_along_axis(table, nearest, -1).argsort(), -1)
        )
    return found


def is_exact(points: Array, queries: Array, k: int, metric: str, found: Any) -> bool:
    if points.ndim == 3:
        return is_exact(points[-1], queries[-1], k, metric, [part[-1] for part in found])
    rows = np.linspace(0, len(queries) - 1, min(CHECKED_QUERIES, len(queries))).astype(int)
    index = clknn.Index(points, metric=metric, device="host", strategy="exact", copy=False)
    expected = index.search(queries[rows], k)
    return all(np.array_equal(own[rows], other) for own, other in zip(found, expected, strict=True))


def used_once(shape: Shape, target: float, peers: tuple[str, ...] = ("Faiss", "NumPy")) -> Job:
    (points, queries), k, metric = shape.arrays(), shape.k, shape.metric
    calls: dict[str, Call] = {
        "Faiss": partial(with_faiss, load_faiss(), points, queries, k, metric),
        "NumPy": partial(with_numpy, points, queries, k, metric),
    }
    peer = min(peers, key=lambda name: medians(calls[name], turns=1, rests=True)[0])
    rest()

    def ours() -> Any:
        return clknn.knn(points, queries, k, metric=metric, device="host")

    def is_right() -> bool:
        return is_exact(points, queries, k, metric, ours())

    return Job(str(shape), ours, peer, calls[peer], target, is_right, rests=True)


def single() -> Iterator[Job]:
    return (used_once(Shape(n, 1, 384, 10), 1) for n in (1000, 30_000, 200_000))


def centres() -> Iterator[Job]:
    return (used_once(Shape(n, 200_000, 128, 1), 2, ("Faiss",)) for n in (16, 256))


def log_uniform(random: np.random.Generator, least: int, most: int) -> int:
    return int(math.exp(random.uniform(math.log(least), math.log(most + 1))))


def mostly_first(random: np.random.Generator, *choices: str) -> str:
    return str(random.choice(choices, p=[1 - 2 * UNUSUAL_SHARE, UNUSUAL_SHARE, UNUSUAL_SHARE]))


def random_shapes(seed: int) -> Iterator[Shape]:
    random = np.random.default_rng(seed)
    while True:
        n, m = log_uniform(random, 1, MOST_ROWS), log_uniform(random, 1, MOST_ROWS)
        d, k = log_uniform(random, 2, MOST_DIMENSIONS), log_uniform(random, 1, min(MOST_K, n))
        metric = mostly_first(random, "euclidean", "cosine", "dot")
        element = mostly_first(random, "float32", "float16", "uint8")
        clouds = log_uniform(random, 2, MOST_CLOUDS) if random.random() < UNUSUAL_SHARE else 0
        m = n * clouds if clouds else m
        if m <= MOST_ROWS and n * m * d <= MOST_WORK and (n + m) * d <= MOST_VALUES:
            yield Shape(n, m, d, k, metric, element, clouds)


def sweep() -> Iterator[Job]:
    shapes = random_shapes(SEED)
    return (used_once(next(shapes), LEAST_SPEED_UP) for _ in range(SHAPES))


def kd_tree(points: Array) -> Any:
    from pykdtree import kdtree  # type: ignore[import-untyped, import-not-found, unused-ignore]

    return kdtree.KDTree(points)


def one_by_one(k: int) -> Job:
    random = np.random.default_rng(0)
    points, queries = random.random((100_000, 3)), list(random.random((1000, 1, 3)))
    index, tree = clknn.Index(points, device="host"), kd_tree(points)
    index.prepare(1, k)

    def ours() -> Any:
        return [index.search(query, k).distances for query in queries]

    def theirs() -> Any:
        return [tree.query(query, k)[0] for query in queries]

    def is_right() -> bool:
        return np.allclose(np.ravel(ours()), np.ravel(theirs()), rtol=1e-12, atol=0)

    name = f"kept: 1000 calls of one 3-D query, k={k}"
    return Job(name, ours, "pykdtree", theirs, 1, is_right, rests=True)


def small() -> Iterator[Job]:
    return map(one_by_one, (1, 10))


def limited() -> Iterator[Job]:
    points = np.load(Path(os.environ["CLKNN_DATA"]) / "autzen_xyz_f64.npy")
    index, tree = clknn.Index(points, device="host"), kd_tree(points)
    index.prepare(len(points), 1)
    # A step of a registration: the scan is off by about the spacing of its points.
    spacing = float(np.median(index.graph(1).distances))
    moved, most = points + spacing * np.array([0.6, -0.4, 0.2]), 3 * spacing
    ours = partial(index.search, moved, 1, max_distance=most)
    theirs = partial(tree.query, moved, 1, distance_upper_bound=most)

    def is_right() -> bool:
        return np.allclose(ours().distances[:, 0], theirs()[0], rtol=1e-9, atol=0)

    name = "kept: Autzen, moved, with max_distance"
    yield Job(name, ours, "pykdtree", theirs, 2, is_right, rests=True)
    yield Job(name, ours, "no limit", partial(index.search, moved, 1), LEAST_SPEED_UP, is_right)


PARTS = {part.__name__: part for part in (single, centres, small, limited, sweep)}


def main() -> int:
    return run_parts(__doc__, PARTS)
