"""Time a Collection as it changes, beside faiss-cpu, SQLite and a fresh Index.

The exit status is 1 if a target is missed, or an answer is not the fresh Index's. The row on memory
reads /proc, so it needs Linux. It counts the host's memory, and not a device's. The files go
in the folder for temporary files, so let TMPDIR name one on the disk that you mean to time.
"""

import argparse
import multiprocessing
import os
import sqlite3
import statistics
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import clknn  # type: ignore[import-not-found, unused-ignore]
import faiss  # type: ignore[import-untyped, import-not-found, unused-ignore]
import numpy as np
from numpy.typing import NDArray

from contest import timed
from figures import Figure
from table import figure, line, markdown

ADDED, QUERIES, K, THREADS, REPLACEMENTS = 10_000, 200, 10, 16, 10
DURABLY_ADDED = 2000
# The two sides take turns, so that both meet the same drift of the machine.
TURNS = 5

Call = Callable[[], object]


@dataclass(frozen=True)
class Problem:
    rows: int
    dimensions: int
    device: str

    def points(self, seed: int, rows: int) -> NDArray[np.float32]:
        return np.random.default_rng(seed).standard_normal((rows, self.dimensions), np.float32)

    def holding(self, points: NDArray[np.float32]) -> Any:
        collection = clknn.Collection(self.dimensions, device=self.device)
        collection.add(points)
        return collection


def verdict(name: str, ours: float, beside: str, theirs: float, most: float) -> bool:
    Figure(name.removesuffix(", ms"), ours, beside, theirs, 1 / most).record("all")
    is_met = ours <= most * theirs
    cells = [name, figure(ours), beside, figure(theirs), figure(ours / theirs), figure(most)]
    print(line([*cells, "met" if is_met else "missed"]), flush=True)
    return is_met


def compare(name: str, ours: Call, beside: str, theirs: Call, most: float, calls: int = 1) -> bool:
    # The first turn is left out, since an index packs its points then.
    turns = [(timed(ours)[0], timed(theirs)[0]) for _ in range(1 + TURNS)][1:]
    our_ms, their_ms = (statistics.median(times) / calls for times in zip(*turns))
    return verdict(f"{name}, ms", our_ms, beside, their_ms, most)


def singly(call: Callable[[NDArray[np.float32]], object], rows: NDArray[np.float32]) -> Call:
    def each_in_turn() -> None:
        for row in rows[:, None]:
            call(row)

    return each_in_turn


def changes_and_searches(problem: Problem) -> list[bool]:
    points, queries = problem.points(0, problem.rows + ADDED), problem.points(1, QUERIES)
    collection, flat = problem.holding(points[:-ADDED]), faiss.IndexFlatL2(problem.dimensions)
    flat.add(points[:-ADDED])
    collection.search(queries, K)
    ours, theirs = (timed(singly(add, points[-ADDED:]))[0] for add in (collection.add, flat.add))
    verdicts = [verdict("add one row, ms", ours / ADDED, "Faiss", theirs / ADDED, 10)]

    random = np.random.default_rng(2)
    collection.remove(random.choice(len(points), len(points) // 10, replace=False))
    live = collection.ids()
    index = clknn.Index(points[live], device=problem.device)
    found, expected = collection.search(queries, K), index.search(queries, K)
    if (found.indices != live[expected.indices]).any():
        sys.exit("the collection's answer is not the fresh Index's")

    def search(rows: NDArray[np.float32]) -> object:
        return collection.search(rows, K)

    def search_fresh(rows: NDArray[np.float32]) -> object:
        return index.search(rows, K)

    at_once = (lambda: search(queries), "a fresh Index", lambda: search_fresh(queries))
    verdicts.append(compare(f"search, {QUERIES} queries", *at_once, 1.5))
    in_turn = (singly(search, queries), "a fresh Index", singly(search_fresh, queries))
    verdicts.append(compare("search, one query", *in_turn, 1.5, QUERIES))

    allowed = random.choice(live, len(live) // 1000, replace=False)

    def only(rows: NDArray[np.float32]) -> object:
        return collection.search(rows, K, only=allowed)

    # Faiss is spared the making of its selector.
    selector = faiss.IDSelectorBatch(allowed)
    parameters = faiss.SearchParameters(sel=selector)

    def selected(rows: NDArray[np.float32]) -> object:
        return flat.search(rows, K, params=parameters)

    at_once = (lambda: only(queries), "Faiss", lambda: selected(queries))
    verdicts.append(compare(f"0.1% of the ids, {QUERIES} queries", *at_once, 1))
    in_turn = (singly(only, queries), "Faiss", singly(selected, queries))
    verdicts.append(compare("0.1% of the ids, one query", *in_turn, 1, QUERIES))

    with ThreadPoolExecutor(THREADS) as pool:
        # These divide evenly among the threads.
        twice = np.concatenate([queries, queries])
        shares = [singly(search, share) for share in np.split(twice, THREADS)]
        threaded = (lambda: list(pool.map(timed, shares)), "one thread", singly(search, twice))
        verdicts.append(compare(f"a query among {THREADS} threads", *threaded, 0.25, len(twice)))
    return verdicts


def loading(problem: Problem) -> bool:
    points = problem.points(0, problem.rows)
    with tempfile.TemporaryDirectory() as folder:
        saved, array = Path(folder, "points.clknn"), Path(folder, "points.npy")
        problem.holding(points).save(saved)
        np.save(array, points)
        return compare(
            "load",
            lambda: clknn.Collection.load(saved, device=problem.device),
            "an Index of a .npy",
            lambda: clknn.Index(np.load(array), device=problem.device),
            2,
        )


def opening(problem: Problem) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "points.clknn")
        problem.holding(problem.points(0, problem.rows)).save(path)
        return compare(
            "opening to read",
            lambda: clknn.Collection.open(path, read_only=True, device=problem.device),
            "load",
            lambda: clknn.Collection.load(path, device=problem.device),
            0.25,
        )


def durable_adds(problem: Problem) -> list[bool]:
    """Both sides start with all the rows, and each call is one transaction."""
    points, added = problem.points(0, problem.rows), problem.points(1, DURABLY_ADDED)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(THREADS) as pool:
        path = Path(folder, "points.clknn")
        problem.holding(points).save(path)
        database = sqlite3.connect(Path(folder, "points.db"), isolation_level=None)
        with closing(database), clknn.Collection.open(path, device=problem.device) as collection:
            database.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
                "CREATE TABLE points (id INTEGER PRIMARY KEY, label INTEGER, row BLOB)"
            )
            insert = "INSERT INTO points (label, row) VALUES (0, ?)"
            database.execute("BEGIN")
            database.executemany(insert, ([row.data] for row in points))
            database.execute("COMMIT")
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            ours = singly(collection.add, added)
            theirs = singly(lambda row: database.execute(insert, [row.data]), added)
            shares = [singly(collection.add, share) for share in np.split(added, THREADS)]
            threaded = (lambda: list(pool.map(timed, shares)), "one thread", ours)
            return [
                compare("a durable add of one row", ours, "SQLite", theirs, 1, len(added)),
                compare(f"a durable add among {THREADS} threads", *threaded, 0.5, len(added)),
            ]


def resident_mib() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def growth_in_mib(problem: Problem, replacements: int) -> float:
    """The most that the process has grown by, between changes of the last round. It is searched too."""
    random, spare = np.random.default_rng(3), problem.points(0, problem.rows)
    queries, before = problem.points(1, 50), resident_mib()
    collection = problem.holding(spare)
    collection.search(queries, K)
    sizes = [resident_mib()]
    for _ in range(replacements):
        sizes.clear()
        for nth, ids in enumerate(np.array_split(random.permutation(problem.rows), 100)):
            collection.upsert(spare[: len(ids)], ids)
            if nth % 10 == 9:
                collection.search(queries, K)
            sizes.append(resident_mib())
    return max(sizes) - before


def memory(problem: Problem) -> bool:
    """Each figure comes from a new process, whose allocator has no memory left over."""
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        used, fresh = pool.map(growth_in_mib, [problem] * 2, [REPLACEMENTS, 0])
    return verdict(f"memory, every row replaced {REPLACEMENTS} times, MiB", used, "fresh", fresh, 2)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--dimensions", type=int, default=384)
    parser.add_argument("--device", default="host")
    problem = Problem(**vars(parser.parse_args()))
    print(markdown(["what", "clknn", "beside", "its figure", "ratio", "at most", "target"], []))
    verdicts = [*changes_and_searches(problem), loading(problem), memory(problem)]
    verdicts += [opening(problem), *durable_adds(problem)]
    return 0 if all(verdicts) else 1
