"""Time one 3-D query from Python, and the graphs of your own point clouds, beside SciPy's cKDTree.

The exit status is 1 if clknn's distances are not cKDTree's.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import clknn  # type: ignore[import-not-found, unused-ignore]
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree  # type: ignore[import-untyped, import-not-found, unused-ignore]

from contest import timed
from table import figure, line, markdown

POINTS, QUERIES, K = 50_000, 2000, 16
# The two take turns, so that both meet the same drift of the machine.
TURNS = 9

Distances = Callable[[], NDArray[Any]]


def compare(name: str, ours: Distances, theirs: Distances, calls: int = 1) -> bool:
    turns = [(timed(ours)[0], timed(theirs)[0]) for _ in range(TURNS)]
    our_ms, their_ms = np.median(turns, axis=0) / calls
    print(line([name, figure(our_ms), figure(their_ms), figure(their_ms / our_ms)]), flush=True)
    return bool(np.allclose(ours(), theirs(), rtol=1e-12, atol=0))


def one_query() -> bool:
    random = np.random.default_rng(0)
    points, queries = random.random((POINTS, 3)), list(random.random((QUERIES, 1, 3)))
    index, tree = clknn.Index(points, device="host"), cKDTree(points)
    return compare(
        "one query",
        lambda: np.array([index.search(query, K).distances for query in queries]),
        lambda: np.array([tree.query(query, K)[0] for query in queries]),
        QUERIES,
    )


def graph(path: Path) -> bool:
    points = np.load(path)
    return compare(
        f"{path.name}, with the build",
        lambda: clknn.Index(points, device="host").graph(K, include_self=True).distances,
        lambda: cKDTree(points).query(points, K, workers=-1)[0],
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clouds", nargs="*", type=Path, help=".npy files")
    clouds = parser.parse_args().clouds
    print(markdown(["search", "clknn ms", "cKDTree ms", "speed-up"], []))
    verdicts = [one_query(), *map(graph, clouds)]
    return 0 if all(verdicts) else 1
