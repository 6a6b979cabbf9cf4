"""Time searches that are used once, and training steps, on CUDA tensors beside the best tool for each.

The exit status is 1 if a result is not that of `host`.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import clknn.torch  # type: ignore[import-not-found, unused-ignore]
import numpy as np
import torch  # type: ignore[import-not-found, unused-ignore]

from jobs import Call, Job, run_parts
from on_tensors import CHUNK_ENTRIES, by_torch, waited
from within_on_host import atoms

MILLION = 1_000_000
# `host` answers so many of the queries again.
CHECKED = 64

# Queries, centres, columns and the target.
ASSIGNMENTS = [
    (MILLION, 256, 128, 1),
    (MILLION, 1024, 32, 1.5),
    (MILLION, 1024, 128, 1.5),
    (MILLION, 16_384, 128, 1.5),
    (MILLION, 4096, 768, 1.2),
    (65_536, 8192, 256, 1.2),
    (16_384, 1024, 64, 1.2),
]


def normal(*shape: int, dtype: Any = torch.float32) -> Any:
    return torch.randn(shape, device="cuda", dtype=dtype)


def is_as_on_host(found: Any, points: Any, queries: Any, k: int, **options: Any) -> bool:
    rows = torch.linspace(0, queries.shape[-2] - 1, CHECKED, dtype=torch.float64).long().cuda()
    for name in ("same_label", "other_labels"):
        if name in options:
            options[name] = options[name][0], options[name][1][rows]
    expected = clknn.torch.knn(points, queries[..., rows, :], k, device="host", **options)
    return all(map(torch.equal, [part[..., rows, :] for part in found], expected))


def search(
    name: str,
    problem: tuple[Any, Any, int],
    peer: tuple[str, Call, float],
    index: Any = None,
    **options: Any,
) -> Job:
    """`peer` has its name, its call and the target. An `index` of the points has the metric."""
    points, queries, k = problem
    filters = {name: value for name, value in options.items() if name != "metric"}
    ours = (
        partial(index.search, queries, k, **filters)
        if index
        else partial(clknn.torch.knn, *problem, **options)
    )
    is_right = lambda: is_as_on_host(ours(), points, queries, k, **options)
    return Job(name, waited(ours), peer[0], waited(peer[1]), peer[2], is_right)


def by_products(points: Any, queries: Any, k: int, metric: str) -> list[Any]:
    """In the rows' own type. `cdist` takes no 16-bit one."""
    if metric == "cosine":
        points = torch.nn.functional.normalize(points, dim=-1)
    biases = points.square().sum(-1).mul_(-0.5).unsqueeze(-2) if metric == "euclidean" else None
    product = torch.addmm if points.ndim == 2 else torch.baddbmm

    def best(chunk: Any) -> Any:
        scores = chunk @ points.mT if biases is None else product(biases, chunk, points.mT)
        return scores.max(-1) if k == 1 else scores.topk(k)

    rows = max(1, CHUNK_ENTRIES // points[..., 0].numel())
    return [
        best(chunk)
        for chunk in ([queries] if rows >= queries.shape[-2] else queries.split(rows, -2))
    ]


def assignments() -> Iterator[Job]:
    from flash_kmeans.assign_euclid_triton import (  # type: ignore[import-not-found, unused-ignore]
        euclid_assign_triton,
    )

    for count, centres, columns, target in ASSIGNMENTS:
        points, queries = (normal(own, columns, dtype=torch.float16) for own in (centres, count))
        squares = queries.square().sum(-1)
        theirs = partial(euclid_assign_triton, queries[None], points[None], squares[None])
        yield search(
            f"{count} x {centres} x {columns}",
            (points, queries, 1),
            ("Flash-KMeans", theirs, target),
        )


def few_queries() -> Iterator[Job]:
    unit = torch.nn.functional.normalize(normal(MILLION + 10_000, 768), dim=1)
    for dtype in (torch.bfloat16, torch.float16):
        points, queries = unit.to(dtype).split(MILLION)
        problem = points, queries[:32], 10
        yield search(
            f"32 queries, {dtype}",
            problem,
            ("torch", partial(by_products, *problem, "dot"), 1.2),
            metric="dot",
        )
    index = clknn.torch.Index(points, metric="dot")
    for count, target in [(10_000, 7), (32, 2), (1, 2)]:
        problem = points, queries[:count], 10
        index.prepare(count, 10)
        peer = "torch", partial(by_products, *problem, "dot"), target
        yield search(f"kept, {count} queries", problem, peer, index, metric="dot")
    problem = normal(MILLION, 128), normal(1, 128), 10
    peer = "torch", partial(by_products, *problem, "dot"), 3
    yield search("kept, one-128", problem, peer, clknn.torch.Index(problem[0]))


def steps() -> Iterator[Job]:
    sizes = np.random.default_rng(0).integers(10, 61, 256)
    x = torch.from_numpy(np.concatenate([atoms(size, seed)[0] for seed, size in enumerate(sizes)]))
    x, batch = x.cuda(), torch.repeat_interleave(torch.from_numpy(sizes).cuda())
    table = torch.nn.utils.rnn.pad_sequence(x.split(sizes.tolist()), True, 1e6)
    graph = partial(clknn.torch.knn_graph, x, 8, batch)
    theirs = waited(partial(by_torch, table, table, 9))
    yield Job(
        "knn_graph of 256 molecules",
        waited(graph),
        "torch, padded",
        theirs,
        1.5,
        lambda: torch.equal(graph(), graph(device="host")),
    )

    clouds = [torch.rand(32, 2048, 3, device="cuda", requires_grad=True) for _ in range(2)]

    def chamfer(device: str | None = None) -> Any:
        ways = [clknn.torch.knn(*own, 1, device=device).distances for own in (clouds, clouds[::-1])]
        return torch.autograd.grad(ways[0].mean() + ways[1].mean(), clouds)

    def by_cdist() -> Any:
        distances = torch.cdist(*clouds)
        return torch.autograd.grad(
            distances.min(1).values.mean() + distances.min(2).values.mean(), clouds
        )

    is_right = lambda: all(map(partial(torch.allclose, atol=1e-10), chamfer(), chamfer("host")))
    yield Job(
        "chamfer, with its backward pass", waited(chamfer), "cdist", waited(by_cdist), 4, is_right
    )

    rows, labels = normal(4096, 512), torch.randint(512, (4096,), device="cuda")
    mined = lambda: (
        torch.cdist(rows, rows)
        .masked_fill_(labels[:, None] == labels, math.inf)
        .topk(5, largest=False)
    )
    yield search(
        "5 hard negatives", (rows, rows, 5), ("torch", mined, 2), other_labels=(labels, labels)
    )


def labelled() -> Iterator[Job]:
    problem = points, queries, k = normal(MILLION, 128), normal(10_000, 128), 10
    index = clknn.torch.Index(points)
    labels = tuple(torch.randint(1000, (len(own),), device="cuda") for own in (points, queries))
    for name, target in [("other_labels", 1 / 1.2), ("same_label", 2)]:
        peer = "no filter", partial(index.search, queries, k), target
        yield search(f"kept, dense-128, {name}", problem, peer, index, **{name: labels})


def batches() -> Iterator[Job]:
    from flashlib import flash_knn  # type: ignore[import-untyped, import-not-found, unused-ignore]

    x = torch.rand(32, 2048, 64, device="cuda")
    yield search("batch-64", (x, x, 20), ("FlashLib", partial(flash_knn, x, x, 20), 4))


def sweep(seed: int = 270104, count: int = 100) -> Iterator[Job]:
    """Random shapes, of which half have 16 bits, beside torch in the same type."""
    random = np.random.default_rng(seed)

    def drawn(least: int, most: int) -> int:
        return int(math.exp(random.uniform(math.log(least), math.log(most + 1))))

    while count:
        size, queries, columns = drawn(1, MILLION), drawn(1, MILLION), drawn(2, 8192)
        k, clouds = drawn(1, min(size, 1024)), (drawn(2, 1024),) if random.random() < 0.15 else ()
        metric = str(random.choice(["euclidean", "cosine", "dot"], p=[0.7, 0.15, 0.15]))
        times, queries = math.prod(clouds), size if clouds else queries
        is_held = times * max(size, queries) * max(columns, k) <= 2**30
        if times * size > MILLION or times * size * queries * columns > 1e13 or not is_held:
            continue
        count -= 1
        dtype = (torch.float32, torch.float16, torch.float32, torch.bfloat16)[count % 4]
        points, asking = (normal(*clouds, own, columns, dtype=dtype) for own in (size, queries))
        problem = points, asking, k
        is_cdist = metric == "euclidean" and dtype == torch.float32
        theirs: Callable[[], Any] = (
            partial(by_torch, *problem) if is_cdist else partial(by_products, *problem, metric)
        )
        name = f"{times} x {queries} x {size} x {columns}, k={k}, {metric}, {str(dtype)[6:]}"
        yield search(name, problem, ("torch", theirs, 0.9), metric=metric)


def main() -> int:
    torch.manual_seed(0)
    parts = [assignments, few_queries, steps, labelled, batches, sweep]
    return run_parts(__doc__, {part.__name__.replace("_", "-"): part for part in parts})
