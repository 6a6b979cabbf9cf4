"""Time filters and candidates, each beside what it should cost.

`--device` names the device, which is `host` unless it is given. The part `tensors` needs a CUDA card.
The exit status is 1 if a result is not that of a plain search of the allowed rows on `host`.
"""

import argparse
import itertools
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import clknn  # type: ignore[import-not-found, unused-ignore]
import numpy as np
from numpy.typing import NDArray

from jobs import Call, Job, run_parts
from on_cpu import load_faiss

Array = NDArray[Any]

ROWS, COLUMNS, TENANTS, K = 200_000, 384, 33, 10
QUERIES, CANDIDATES, THREADS = 2000, 100, 8
# So many calls earn the aids that a steady state has.
WARMING_CALLS = 100
CHECKED_QUERIES = 8
ON_ITS_OWN = "a collection of its own"


@cache
def problem() -> tuple[Array, Array, Array]:
    """The points, their tenants, and the queries."""
    random = np.random.default_rng(29)
    points, queries = (random.standard_normal((n, COLUMNS), np.float32) for n in (ROWS, QUERIES))
    return points, random.integers(TENANTS, size=ROWS), queries


def holding(device: str, rows: Array) -> Any:
    points, tenants, _ = problem()
    collection = clknn.Collection(COLUMNS, device=device)
    collection.add(points[rows], ids=rows, labels=tenants[rows])
    collection.prepare(1, K)
    return collection


@cache
def everyone(device: str) -> Any:
    return holding(device, np.arange(ROWS))


def is_among(search: Call, queries: Array, allowed: Callable[[int], Array]) -> Callable[[], bool]:
    """`allowed` gives a query's ascending rows."""

    def is_right() -> bool:
        found: Any = search()
        for nth, query in enumerate(queries[:CHECKED_QUERIES]):
            rows = allowed(nth)
            indices, distances = clknn.knn(problem()[0][rows], query, K, device="host")
            if (found[0][nth] != rows[indices]).any() or (found[1][nth] != distances).any():
                return False
        return True

    return is_right


def warmed(call: Call, calls: int = WARMING_CALLS) -> Call:
    for _ in range(calls):
        call()
    return call


@contextmanager
def one_thread() -> Iterator[None]:
    clknn.set_threads(1)
    yield
    clknn.set_threads(0)


def tenant(device: str) -> Iterator[Job]:
    _, labels, queries = problem()
    rows, query = np.flatnonzero(labels == 0), queries[:1]
    ours = partial(everyone(device).search, query, K, same_label=0)
    theirs = partial(holding(device, rows).search, query, K)
    name, is_right = f"one query by one of {TENANTS} tenants", is_among(ours, query, lambda _: rows)
    yield Job(name, ours, ON_ITS_OWN, theirs, 0.5, is_right)


def tenants(device: str) -> Iterator[Job]:
    (_, labels, queries), shared = problem(), everyone(device)
    rows = [np.flatnonzero(labels == label) for label in range(TENANTS)]
    own, query, peer = [holding(device, each) for each in rows], queries[:1], ON_ITS_OWN

    def in_turn(first: int = 0) -> Any:
        turns = np.roll(np.arange(TENANTS), -first).tolist()
        return [shared.search(query, K, same_label=label) for label in turns][-1]

    def each_its_own(first: int = 0) -> Any:
        return [each.search(query, K) for each in own[first:] + own[:first]]

    is_right = is_among(warmed(in_turn), query, lambda _: rows[-1])
    yield Job("one by each tenant in turn", in_turn, peer, each_its_own, 0.5, is_right)

    with ThreadPoolExecutor(THREADS) as pool:
        firsts = [nth * TENANTS // THREADS for nth in range(THREADS)]
        ours: Call = lambda: list(pool.map(in_turn, reversed(firsts)))[-1]
        theirs: Call = lambda: list(map(in_turn, firsts))
        is_right = is_among(ours, query, lambda _: rows[-1])
        yield Job(f"that from each of {THREADS} threads", ours, "one thread", theirs, 0.9, is_right)

    ours = partial(shared.search, query, K, same_label={0, 1, 2})
    three = np.flatnonzero(labels < 3)
    theirs = partial(holding(device, three).search, query, K)
    yield Job(
        "one query by 3 tenants", ours, peer, theirs, 0.5, is_among(ours, query, lambda _: three)
    )

    asking = np.arange(QUERIES) % TENANTS
    ours = partial(shared.search, queries, K, same_label=asking)
    is_right = is_among(ours, queries, lambda nth: rows[asking[nth]])
    theirs = lambda: [each.search(queries[nth::TENANTS], K) for nth, each in enumerate(own)]
    yield Job(f"{QUERIES} queries by all tenants", ours, peer, theirs, 0.5, is_right)


def exclusions(device: str) -> Iterator[Job]:
    shared, query = everyone(device), problem()[2][:1]
    theirs = partial(shared.search, query, K)
    with one_thread():
        for count in (3, 1000):
            ids = shared.search(query, count).indices[0].tolist()
            ours = partial(shared.search, query, K, exclude=ids)
            is_right = is_among(ours, query, lambda _: np.setdiff1d(np.arange(ROWS), ids))  # noqa: B023
            name = f"one query that leaves out {count} ids, one thread"
            yield Job(name, ours, "no filter", theirs, 1 / 1.2, is_right)


def shares(device: str) -> Iterator[Job]:
    """A mask that comes again should cost by its share. A new one has its rows read whole, and not packed."""
    (points, _, queries), random = problem(), np.random.default_rng(1)
    index, query = clknn.Index(points, device=device), queries[:1]
    index.prepare(1, K)
    plain = partial(index.search, query, K)
    for share in (0.001, 0.03, 0.1, 0.3, 0.9):
        masks = random.random((2, ROWS)) < share
        again: Call = partial(index.search, query, K, filter=masks[0])
        is_right = is_among(again, query, lambda _: np.flatnonzero(masks[0]))  # noqa: B023
        turns = itertools.cycle(masks)
        anew: Call = lambda: index.search(query, K, filter=next(turns))  # noqa: B023
        for name, call, calls, cost in [("a new", anew, 0, 8), ("the same", again, 200, 2)]:
            target = 1 / min(cost * share + 0.1, 1.3)
            name = f"one query, {name} mask of {share:.1%}"
            yield Job(name, warmed(call, calls), "no filter", plain, target, is_right)


def candidates(device: str) -> Iterator[Job]:
    points, _, queries = problem()
    table = np.random.default_rng(2).integers(ROWS, size=(QUERIES, CANDIDATES))
    peer, theirs = by_faiss(table) if device == "host" else by_host(table)
    with one_thread():
        for name, held in [
            ("Index", clknn.Index(points, device=device)),
            ("collection", everyone(device)),
        ]:
            ours = partial(held.search, queries, K, candidates=table)
            is_right = is_among(ours, queries, lambda nth: np.unique(table[nth]))
            name = f"{CANDIDATES} candidates for each of {QUERIES} queries, {name}, one thread"
            yield Job(name, ours, peer, theirs, 1, is_right)


def by_faiss(table: Array) -> tuple[str, Call]:
    """It is spared the ranking."""
    (points, _, queries), faiss = problem(), load_faiss()
    faiss.omp_set_num_threads(1)
    flat, distances = faiss.IndexFlatL2(COLUMNS), np.empty(table.shape, np.float32)
    flat.add(points)

    def measure() -> None:
        rows, to, listed = map(faiss.swig_ptr, (queries, distances, table))
        flat.compute_distance_subset(QUERIES, rows, CANDIDATES, to, listed)

    return "Faiss", measure


def by_host(table: Array) -> tuple[str, Call]:
    points, _, queries = problem()
    return "host", partial(clknn.Index(points, device="host").search, queries, K, candidates=table)


def tensors(_device: str) -> Iterator[Job]:
    import clknn.torch  # type: ignore[import-not-found, unused-ignore]
    import torch  # type: ignore[import-not-found, unused-ignore]

    from on_tensors import waited

    def is_as_on_host(call: Callable[[], Any], rows: Any, asking: Any, **options: Any) -> bool:
        expected = clknn.torch.knn(rows, asking[:CHECKED_QUERIES], K, device="host", **options)
        return all(map(torch.equal, (part[:CHECKED_QUERIES] for part in call()), expected))

    points, queries = (torch.from_numpy(problem()[at]).to("cuda") for at in (0, 2))
    table = torch.randint(ROWS, (QUERIES, CANDIDATES), device="cuda")
    ours = partial(clknn.torch.Index(points).search, queries, K, candidates=table)
    theirs = lambda: (points[table] - queries[:, None]).square().sum(-1).topk(K, largest=False)
    is_right = partial(is_as_on_host, ours, points, queries, candidates=table[:CHECKED_QUERIES])
    name = f"{CANDIDATES} candidates for each of {QUERIES} queries, tensors"
    yield Job(name, waited(ours), "torch", waited(theirs), 1, is_right)

    dense, asking = (torch.randn(count, 128, device="cuda") for count in (1_000_000, 10_000))
    labels = tuple(torch.randint(1000, (len(own),), device="cuda") for own in (dense, asking))
    plain = partial(clknn.torch.Index(dense).search, asking, K)
    ours, checked = partial(plain, same_label=labels), (labels[0], labels[1][:CHECKED_QUERIES])
    is_right = partial(is_as_on_host, ours, dense, asking, same_label=checked)
    name = "kept, dense-128, same_label of 1000, tensors"
    yield Job(name, warmed(waited(ours), 30), "no filter", waited(plain), 2, is_right)


def main() -> int:
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--device", default="host")
    given, sys.argv[1:] = parser.parse_known_args()
    parts = tenant, tenants, exclusions, shares, candidates, tensors
    return run_parts(__doc__, {part.__name__: partial(part, given.device) for part in parts})
