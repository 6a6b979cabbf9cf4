"""Time data with structure on an NVIDIA GPU: graphs of a million rows, far clusters, thresholds and bits.

The exit status is 1 if a result is not that of `host`. CLKNN_SETS names a folder with the real sets.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import clknn  # type: ignore[import-not-found, unused-ignore]
import clknn.torch  # type: ignore[import-not-found, unused-ignore]
import numpy as np
import torch  # type: ignore[import-not-found, unused-ignore]

import twists
import with_structure
from jobs import Job, run_parts
from on_tensors import waited
from once_on_gpu import MILLION, normal, search
from with_structure import Array, K, real_set

CHECKED = 64


def on_card(rows: Array) -> Any:
    return torch.from_numpy(np.ascontiguousarray(rows, np.float32)).cuda()


def graph(points: Any) -> Any:
    return clknn.torch.Index(points).graph(K)


def graph_job(name: str, rows: Array, most_ms: float) -> Job:
    points = on_card(rows)

    def is_right() -> bool:
        some = slice(None, None, len(points) // CHECKED)
        expected = clknn.torch.knn(points, points[some], K + 1, device="host").distances[:, 1:]
        return bool(torch.equal(graph(points).distances[some], expected))

    ours, plain = (waited(partial(graph, own)) for own in (points, normal(*points.shape)))
    return Job(
        f"{name}, d={points.shape[1]}", ours, "normal data", plain, None, is_right, most_ms=most_ms
    )


def made_up() -> Iterator[Job]:
    yield graph_job("200 blobs", with_structure.blobs(MILLION), 25)
    yield graph_job("a sheet", with_structure.sheet(MILLION), 25)
    yield graph_job("delays of Lorenz's x", with_structure.lorenz(MILLION), 25)
    yield graph_job("delays of a random walk", with_structure.random_walk(MILLION), 30)
    yield graph_job("normal", with_structure.normal(MILLION, 8), 60)
    yield graph_job("normal", with_structure.normal(MILLION, 50), 168)


def real() -> Iterator[Job]:
    for name, most_ms in [("patches", 150), ("sift", 300), ("pca50", 170), ("text", 379)]:
        yield graph_job(name, real_set(name), most_ms)


def far_clusters() -> Iterator[Job]:
    points, queries = map(on_card, twists.far_clusters(MILLION, 10_000, 128))
    plain = partial(clknn.torch.Index(normal(MILLION, 128)).search, normal(10_000, 128), 10)
    name, index = "kept, dense-128 in 10 far clusters", clknn.torch.Index(points)
    yield search(name, (points, queries, 10), ("plain data", plain, 0.5), index)


def thresholds() -> Iterator[Job]:
    points = on_card(real_set("text"))
    index = clknn.torch.Index(points, metric="cosine")
    ours, theirs = partial(index.pairs, 0.1), partial(index.graph, 1)

    def is_right() -> bool:
        pairs, on_host = ours(), clknn.torch.Index(points, metric="cosine", device="host")
        counts = torch.bincount(pairs.ravel(), minlength=len(points))[: 16 * CHECKED]
        return bool(torch.equal(counts + 1, on_host.count(points[: 16 * CHECKED], 0.1)))

    name = "kept: pairs of the text set at a cosine of 0.9"
    yield Job(name, waited(ours), "its graph(1)", waited(theirs), None, is_right, most_ms=200)


def bits() -> Iterator[Job]:
    for metric, count, share, most_ms in [("hamming", 1024, 0.5, 1.2), ("jaccard", 2048, 0.025, 2)]:
        weights = 2 ** torch.arange(8, device="cuda", dtype=torch.uint8)
        are_set = torch.rand(MILLION + 2000, count // 8, 8, device="cuda") < share
        rows = (are_set * weights).sum(-1, dtype=torch.uint8).cpu().numpy()
        ours, theirs = (
            partial(
                clknn.Index(rows[:MILLION], metric=metric, device=device).search, rows[MILLION:], 10
            )
            for device in ("gpu", "host")
        )
        name = f"kept, NumPy: 2000 queries in a million rows of {count} bits, {metric}"
        yield Job(name, ours, "host", theirs, None, partial(agree, ours, theirs), most_ms=most_ms)


def agree(ours: Any, theirs: Any) -> bool:
    return all(map(np.array_equal, ours(), theirs()))


def main() -> int:
    parts = [made_up, real, far_clusters, thresholds, bits]
    return run_parts(__doc__, {part.__name__.replace("_", "-"): part for part in parts})
