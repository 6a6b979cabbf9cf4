"""Time the stand-ins: `clknn.faiss` beside Faiss, and each one's search beside an `Index`'s.

`--device` names the device, which is `host` unless it is given. The part `faiss` gives each side one
thread. The exit status is 1 if a result differs from the other side's.
"""

import argparse
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import clknn  # type: ignore[import-not-found, unused-ignore]
import clknn.faiss  # type: ignore[import-not-found, unused-ignore]
import numpy as np
from numpy.typing import NDArray

from jobs import Call, Job, run_parts
from on_cpu import load_faiss

Array = NDArray[Any]

ROWS, COLUMNS, K = 200_000, 384, 10
# The points, the queries and the dimensions. The second has so little work for each query that the
# handling of the arrays shows.
SHAPES = [(100_000, 1000, 128), (100_000, 100_000, 3)]
MOST_COST = 1.5


def normal(count: int, columns: int, seed: int) -> Array:
    return np.random.default_rng(seed).standard_normal((count, columns), np.float32)


def faiss(device: str) -> Iterator[Job]:
    real, points, query = load_faiss(), normal(ROWS, COLUMNS, 0), normal(1, COLUMNS, 1)
    threads = real.omp_get_max_threads()
    for each in clknn.faiss, real:
        each.omp_set_num_threads(1)

    ours = partial(clknn.faiss.knn, query, points, K, device=device)
    theirs = partial(real.knn, query, points, K)
    is_right = lambda: np.array_equal(ours()[1], theirs()[1])
    yield Job("knn of one query", ours, "Faiss", theirs, 1, is_right)

    own, other = points.copy(), points.copy()
    scale, their_scale = partial(clknn.faiss.normalize_L2, own), partial(real.normalize_L2, other)
    is_right = lambda: np.allclose(own, other, atol=1e-5)
    yield Job("normalize_L2", scale, "Faiss", their_scale, 1, is_right)

    indexes = clknn.faiss.IndexFlatL2(COLUMNS, device=device), real.IndexFlatL2(COLUMNS)
    middle = np.array([ROWS // 2])

    def removing(index: Any, searches: bool) -> object:
        return index.remove_ids(middle) and searches and index.search(query, K)

    def agree() -> bool:
        # The faster side has made more calls.
        fewer, more = sorted(indexes, key=lambda index: index.ntotal)
        more.remove_ids(ROWS // 2 + np.arange(more.ntotal - fewer.ntotal))
        rows = [index.reconstruct(ROWS // 2) for index in indexes]
        return np.array_equal(*rows) and np.array_equal(*(i.search(query, K)[1] for i in indexes))

    for index in indexes:
        index.add(points)
    for name, searches in ("remove_ids of one row", False), ("that, and one query", True):
        remove, their_remove = (partial(removing, index, searches) for index in indexes)
        yield Job(name, remove, "Faiss", their_remove, 1, agree)
    real.omp_set_num_threads(threads)
    clknn.set_threads(0)


def stand_ins(points: Array, queries: Array, device: str) -> Iterator[tuple[str, Call]]:
    """Each call gives the indices."""
    from clknn.scipy import KDTree  # type: ignore[import-not-found, unused-ignore]
    from clknn.sklearn import NearestNeighbors  # type: ignore[import-not-found, unused-ignore]

    flat = clknn.faiss.IndexFlatL2(points.shape[1], device=device)
    flat.add(points)
    yield "clknn.faiss", lambda: flat.search(queries, K)[1]
    estimator = NearestNeighbors(n_neighbors=K, device=device).fit(points)
    yield "clknn.sklearn", lambda: estimator.kneighbors(queries)[1]
    tree = KDTree(points, device=device)
    yield "clknn.scipy", lambda: tree.query(queries, K)[1]


def agreeing(ours: Any, theirs: Any) -> bool:
    return np.array_equal(ours(), theirs().indices)


def searches(device: str) -> Iterator[Job]:
    for n, m, d in SHAPES:
        points, queries = normal(n, d, 0), normal(m, d, 1)
        theirs = partial(clknn.Index(points, device=device).search, queries, K)
        for name, ours in stand_ins(points, queries, device):
            # A stand-in has no `prepare`, so both sides earn their aids.
            for call in (ours, theirs) * 5:
                call()
            is_right = partial(agreeing, ours, theirs)
            yield Job(f"{name}, n={n} m={m} d={d}", ours, "Index", theirs, 1 / MOST_COST, is_right)


def main() -> int:
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--device", default="host")
    given, sys.argv[1:] = parser.parse_known_args()
    parts = {part.__name__: partial(part, given.device) for part in (faiss, searches)}
    return run_parts(__doc__, parts)
