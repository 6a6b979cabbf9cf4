"""Time graphs of data with structure on the processor, beside normal data of the same shape or cKDTree.

The exit status is 1 if a result is not that of `exact`. The patches need scikit-learn and Pillow.
"""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import clknn  # type: ignore[import-not-found, unused-ignore]
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from jobs import Job, run_parts

Array = NDArray[Any]

ROWS, K, CHECKED, SENTENCES = 100_000, 15, 200, 34_000


def real_set(name: str) -> Array:
    return np.asarray(np.load(Path(os.environ["CLKNN_SETS"]) / f"{name}.npy"))


def normal(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).standard_normal(shape)


def blobs(rows: int = ROWS) -> Array:
    chosen = np.random.default_rng(1).integers(200, size=rows)
    return np.asarray(4 * normal(200, 30, seed=2)[chosen] + normal(rows, 30))


def sheet(rows: int = ROWS) -> Array:
    return np.sin(3 * np.random.default_rng(1).random((rows, 4)) @ normal(4, 64))


def lorenz(rows: int = ROWS) -> Array:
    """Its x, in 24 delays of 3 steps."""
    (x, y, z), series = (1.0, 1.0, 1.0), []
    for _ in range(1000 + rows + 69):
        x, y, z = x + 0.1 * (y - x), y + 0.01 * (x * (28 - z) - y), z + 0.01 * (x * y - 8 / 3 * z)
        series.append(x)
    return sliding_window_view(np.array(series[1000:]), 70)[:, ::3]


def random_walk(rows: int = ROWS) -> Array:
    return sliding_window_view(normal(rows + 15).cumsum(), 16)


def patches() -> Array:
    from sklearn.datasets import load_sample_images  # type: ignore[import-untyped, import-not-found, unused-ignore]

    windows = [sliding_window_view(own, (5, 5, 3)) for own in load_sample_images().images]
    rows = np.concatenate([own.reshape(-1, 75) for own in windows])
    return np.random.default_rng(0).choice(rows, ROWS, replace=False)


def graph(points: Array, k: int) -> Any:
    return clknn.Index(points, device="host").graph(k)


def job(name: str, points: Array, target: float, k: int = K, peer: Any = None) -> Job:
    points = np.ascontiguousarray(points, np.float32)
    plain = partial(graph, normal(*points.shape).astype(np.float32), k)
    beside, theirs = ("cKDTree", partial(peer, points, k)) if peer else ("normal data", plain)

    def is_right() -> bool:
        exact = clknn.Index(points, device="host", strategy="exact").search(points[:CHECKED], k + 1)
        return bool(np.array_equal(graph(points, k).distances[:CHECKED], exact.distances[:, 1:]))

    return Job(name, partial(graph, points, k), beside, theirs, target, is_right, rests=True)


def made_up() -> Iterator[Job]:
    kinds: list[tuple[Callable[[], Array], float]] = [(blobs, 6), (sheet, 6), (random_walk, 1)]
    for make, target in kinds:
        yield job(make.__name__.replace("_", " "), make(), target)


def series() -> Iterator[Job]:
    from scipy.spatial import cKDTree  # type: ignore[import-untyped, import-not-found, unused-ignore]

    def by_tree(points: Array, k: int) -> object:
        return cKDTree(points).query(points, k + 1, workers=-1)

    yield job("lorenz", lorenz(), 2, 5, by_tree)


def photographs() -> Iterator[Job]:
    yield job("patches", patches(), 2)


def duplicates() -> Iterator[Job]:
    """CLKNN_SETS names a folder with embeddings of sentences."""
    points = real_set("text")[:SENTENCES]

    def pairs(**options: str) -> Any:
        return clknn.Index(points, metric="cosine", device="host", **options).pairs(0.1)

    whole, name = (
        partial(pairs, strategy="int8"),
        f"pairs of {SENTENCES} sentences at a cosine of 0.9",
    )
    yield Job(name, pairs, "whole rows", whole, 6, lambda: np.array_equal(pairs(), whole()))


def main() -> int:
    parts = [made_up, series, photographs, duplicates]
    return run_parts(__doc__, {part.__name__.replace("_", "-"): part for part in parts})
