"""Time radius searches, neighbour lists and clusters on the processor, beside the best tool for each.

The exit status is 1 if a result is not the other tool's. The real scans are read from CLKNN_DATA.
"""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import clknn  # type: ignore[import-not-found, unused-ignore]
import clknn.scipy  # type: ignore[import-not-found, unused-ignore]
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree  # type: ignore[import-untyped, import-not-found, unused-ignore]
from sklearn.cluster import DBSCAN  # type: ignore[import-untyped, import-not-found, unused-ignore]

from jobs import Job, run_parts

# An atom then has about 52 neighbours.
DENSITY, CUTOFF = 0.1, 5.0

Array = NDArray[Any]


def atoms(count: int, seed: int = 0) -> tuple[Array, float]:
    """Their positions, and the side of their cube."""
    side = (count / DENSITY) ** (1 / 3)
    return side * np.random.default_rng(seed).random((count, 3)), side


def radius_for(points: Array, matches: int) -> float:
    found = clknn.knn(points, points[:: len(points) // 200], matches, device="host")
    return float(np.median(found.distances[:, -1]))


def real_scans() -> Iterator[tuple[str, Array]]:
    folder = Path(os.environ["CLKNN_DATA"])
    yield "Autzen", np.load(folder / "autzen_xyz_f64.npy")
    body = (folder / "lidar_source.ply").read_bytes().split(b"end_header\n", 1)[1]
    yield "the LiDAR sweep", np.frombuffer(body, "<f4").reshape(-1, 4)[:, :3].astype(np.float64)


def beside_vesin(count: int, radius: float, target: float) -> Job:
    import vesin  # type: ignore[import-untyped, import-not-found, unused-ignore]

    (points, side), peer = atoms(count), vesin.NeighborList(cutoff=radius, full_list=False)

    def ours() -> Any:
        return clknn.Index(points, box=side, device="host").pairs(radius)

    def theirs() -> Any:
        return peer.compute(points, side * np.eye(3), True, "P")[0]

    def is_right() -> bool:
        return np.array_equal(ours(), np.unique(np.sort(theirs(), axis=1), axis=0))

    return Job(
        f"periodic pairs of {count} atoms, r = {radius:g}", ours, "vesin", theirs, target, is_right
    )


def pairs() -> Iterator[Job]:
    for count, radius, target in [(512, CUTOFF, 1), (32_768, CUTOFF, 1.5), (20_000, 10, 1.5)]:
        yield beside_vesin(count, radius, target)


def crystal(count: int, is_sheared: bool, seed: int = 0) -> tuple[Array, Array]:
    """The positions of atoms, and their cell."""
    points, side = atoms(count, seed)
    shear = np.eye(3) + is_sheared * np.array([[0, 0, 0], [0.4, 0, 0], [-0.3, 0.45, 0]])
    return points @ shear, side * shear


def list_beside_vesin(count: int, is_sheared: bool, target: float) -> Job:
    import vesin  # type: ignore[import-untyped, import-not-found, unused-ignore]

    (points, cell), peer = (
        crystal(count, is_sheared),
        vesin.NeighborList(cutoff=CUTOFF, full_list=False),
    )

    def ours() -> Any:
        return clknn.neighbour_list(points, CUTOFF, cell, half=True, device="host")

    def theirs() -> Any:
        return peer.compute(points, cell, True, "PS")

    def is_right() -> bool:
        rows = np.hstack([part.astype(np.int64) for part in theirs()])
        turned = rows[:, [1, 0, 2, 3, 4]] * [1, 1, -1, -1, -1]
        expected = np.unique(np.where(rows[:, :1] < rows[:, 1:2], rows, turned), axis=0)
        return np.array_equal(np.hstack(ours()[:2]), expected)

    name = f"neighbour list of {count} atoms, {'sheared' if is_sheared else 'cubic'}"
    return Job(name, ours, "vesin", theirs, target, is_right)


def lists() -> Iterator[Job]:
    for count, target in [(512, 1), (32_768, 1.5)]:
        yield from (list_beside_vesin(count, is_sheared, target) for is_sheared in (False, True))


def beside_scipy(name: str, search: Any, target: float) -> Job:
    ours, theirs = partial(search, clknn.scipy.KDTree), partial(search, cKDTree)
    return Job(name, ours, "SciPy", theirs, target, lambda: np.array_equal(ours(), theirs()))


def counts() -> Iterator[Job]:
    points = np.random.default_rng(0).random((20_000, 3))

    def in_bins(kind: Any) -> Any:
        tree = kind(points[:10_000], boxsize=1)
        return tree.count_neighbors(tree, np.linspace(0.01, 0.2, 20))

    yield beside_scipy("count_neighbors in 20 bins", in_bins, 3)
    yield beside_scipy(
        "a count that holds all",
        lambda kind: kind(points).query_ball_point(points, 2.0, return_length=True),
        1,
    )


def labels() -> Iterator[Job]:
    random = np.random.default_rng(0)
    points, groups = random.random((30_000, 3)), random.permutation(30_000) // 10
    index = clknn.Index(points, device="host")

    def ours() -> Any:
        return index.radius_graph(2.0, same_label=(groups, groups))

    def theirs() -> Any:
        return index.graph(9, same_label=(groups, groups))

    def is_right() -> bool:
        return np.array_equal(ours().indices, theirs().indices.ravel())

    yield Job("radius_graph in groups of 10", ours, "graph(9)", theirs, 0.5, is_right)


def beside_dbscan(name: str, points: Array) -> Job:
    radius = radius_for(points, 50) * (1 + 1e-9)

    def ours() -> Any:
        return clknn.Index(points, device="host").clusters(radius, min_points=10)

    def theirs() -> Any:
        return DBSCAN(radius, min_samples=10, n_jobs=-1).fit(points)

    def is_right() -> bool:
        # A point on the border of two clusters goes to whichever DBSCAN reaches first.
        own, other = ours(), theirs()
        cores = other.core_sample_indices_
        has_same_cores = np.array_equal(
            np.unique(own[cores], return_inverse=True)[1], other.labels_[cores]
        )
        return has_same_cores and np.array_equal(own < 0, other.labels_ < 0)

    return Job(f"clusters of {name}", ours, "DBSCAN", theirs, 10, is_right)


def clusters() -> Iterator[Job]:
    return (beside_dbscan(name, points) for name, points in real_scans())


PARTS = {part.__name__: part for part in (pairs, lists, counts, labels, clusters)}


def main() -> int:
    return run_parts(__doc__, PARTS)
