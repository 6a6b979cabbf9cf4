"""Time filters, awkward data and radius searches beside the searches that they should resemble.

The exit status is 1 if a sampled query's distances are not those of float64 brute force.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import clknn  # type: ignore[import-not-found, unused-ignore]
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree, distance  # type: ignore[import-untyped, import-not-found, unused-ignore]
from sklearn.neighbors import KDTree  # type: ignore[import-untyped, import-not-found, unused-ignore]

import twists
from contest import Repeats, timed
from figures import Figure
from table import figure, line, markdown

QUERIES, FEW_QUERIES, K, CHECKED = 10_000, 300, 10, 20
MOST_WARMING, MS_OF_WARMING = 40, 1000
# In the place of a device, for `data` and `sweep`.
TENSORS = "tensors"
REPEATS = Repeats(most=5, time_limit_ms=1000)
SCIPY_NAMES = {"manhattan": "cityblock"}

Array = NDArray[Any]


@dataclass
class Comparison:
    """A search, and others that it may take at most so many times as long as."""

    name: str
    ms: float
    is_right: bool
    baselines: list[tuple[str, float, float]]


@dataclass
class Search:
    points: Array
    queries: Array
    options: dict[str, Any] = field(default_factory=dict)
    metric: str = "euclidean"
    k: int = K
    strategy: str = "auto"

    def measure(self, device: str) -> tuple[float, bool]:
        """The index first has time to earn its aids. A call that compiles kernels does not use that up."""
        search = self.on_tensors() if device == TENSORS else self.on_arrays(device)
        times = []
        for nth in range(1, MOST_WARMING + 1):
            ms, distances = timed(search)
            times.append(ms)
            if nth >= 3 and nth * min(times[-3:]) > MS_OF_WARMING:
                break
        is_right = np.allclose(
            distances[:CHECKED], self.truth(), rtol=1e-9 if device != TENSORS else 1e-6, atol=1e-12
        )
        return REPEATS.median_ms(search), is_right

    def on_arrays(self, device: str) -> Callable[[], Array]:
        index = clknn.Index(self.points, device=device, metric=self.metric, strategy=self.strategy)
        return lambda: index.search(self.queries, self.k, **self.options).distances

    def on_tensors(self) -> Callable[[], Array]:
        import clknn.torch  # type: ignore[import-not-found, unused-ignore]
        import torch  # type: ignore[import-not-found, unused-ignore]

        def moved(own: Any) -> Any:
            return (
                torch.from_numpy(own).cuda()
                if isinstance(own, np.ndarray)
                else [moved(part.astype(int)) for part in own]
            )

        index, queries = (
            clknn.torch.Index(moved(self.points), metric=self.metric),
            moved(self.queries),
        )
        options = {name: moved(value) for name, value in self.options.items()}
        return lambda: index.search(queries, self.k, **options).distances[:CHECKED].cpu().numpy()

    def truth(self) -> Array:
        metric = SCIPY_NAMES.get(self.metric, self.metric)
        distances: Array = distance.cdist(self.queries[:CHECKED], self.points, metric)
        distances[:, ~self.options.get("filter", np.ones(len(self.points), bool))] = np.inf
        for name, is_left_out in [("same_label", np.not_equal), ("other_labels", np.equal)]:
            if name in self.options:
                theirs, own = self.options[name]
                distances[is_left_out(own[:CHECKED, None], theirs)] = np.inf
        return np.sort(np.partition(distances, self.k)[:, : self.k])

    def by_hand(self, device: str) -> None:
        """Gathers the allowed rows, builds their indexes and searches them."""
        if "filter" in self.options:
            groups = [(self.points[self.options["filter"]], self.queries)]
        else:
            theirs, own = self.options["same_label"]
            order, wanted = np.argsort(theirs, kind="stable"), np.unique(own)
            ends = [np.searchsorted(theirs[order], wanted + step) for step in (0, 1)]
            groups = [
                (self.points[order[start:end]], self.queries[own == label])
                for label, start, end in zip(wanted, *ends)
            ]
        for points, queries in groups:
            clknn.knn(points, queries, self.k, device=device, metric=self.metric, pad=True)


def filters(device: str, _: Path | None) -> Iterator[Comparison]:
    for n, d, most in [(500_000, 3, 3.0), (100_000, 64, 1.3)]:
        points, queries = twists.DATA["normal"](n, QUERIES, d)
        plain_ms = Search(points, queries).measure(device)[0]
        for name, make in twists.FILTERS.items():
            search = Search(points, queries, make(points, queries))
            baselines = [
                ("no filter", plain_ms, 10.0 if "other_labels" in search.options else most)
            ]
            if "other_labels" not in search.options:
                baselines += [("by hand", REPEATS.median_ms(lambda: search.by_hand(device)), 2.0)]  # noqa: B023
            yield Comparison(f"d={d}, {name}", *search.measure(device), baselines)

    points, queries = twists.DATA["normal"](100_000, 1, 384)
    search = Search(points, queries, twists.FILTERS["mask 1e-3"](points, queries), "cosine")
    by_hand = ("by hand", REPEATS.median_ms(lambda: search.by_hand(device)), 2.0)
    yield Comparison("d=384, one query, mask 1e-3", *search.measure(device), [by_hand])
    labels = [np.arange(len(rows)) % 1000 for rows in (points, queries)]
    as_integers = Search(points, queries, {"same_label": labels}, "cosine").measure(device)[0]
    search.options = {"same_label": [each.astype("U3") for each in labels]}
    baselines = [("integer labels", as_integers, 4.0)]
    yield Comparison("d=384, one query, text labels", *search.measure(device), baselines)


def data(device: str, _: Path | None) -> Iterator[Comparison]:
    for queries in (QUERIES, FEW_QUERIES):
        shape = 100_000, queries, 64
        plain_ms = Search(*twists.DATA["normal"](*shape)).measure(device)[0]
        for name in [name for name in twists.DATA if name not in ("normal", "sphere")]:
            search = Search(*twists.DATA[name](*shape))
            if name == "zeros":
                search.options = {"filter": np.arange(len(search.points)) > 0}
            label = f"d=64, {queries} queries, {name}"
            yield Comparison(label, *search.measure(device), [("plain data", plain_ms, 4.0)])
    if device == TENSORS:
        return
    rows = twists.DATA["sphere"](500_000, QUERIES, 3)
    scan_ms = Search(*rows, strategy="tiled" if device == "gpu" else "vector").measure(device)[0]
    measured = Search(*rows).measure(device)
    yield Comparison("d=3, sphere", *measured, [("a plain scan", scan_ms, 1.5)])


def radius(device: str, cloud: Path | None) -> Iterator[Comparison]:
    points = np.load(cloud) if cloud else np.random.default_rng(0).random((110_000, 3))
    queries = points[:: len(points) // QUERIES][:QUERIES]
    index, tree, sorting_tree = clknn.Index(points, device=device), cKDTree(points), KDTree(points)

    def compare(name: str, ours: Callable[[], Any], theirs: Callable[[], Any]) -> Comparison:
        is_right = np.array_equal(ours(), theirs())
        peer = (
            "KDTree, sorted" if name.startswith("radius") else "cKDTree",
            REPEATS.median_ms(theirs),
            1.0,
        )
        return Comparison(name, REPEATS.median_ms(ours), is_right, [peer])

    def at(matches: int, r: float) -> Iterator[Comparison]:
        def sorted_lengths() -> list[int]:
            found = sorting_tree.query_radius(queries, r, return_distance=True, sort_results=True)
            return [len(row) for row in found[0]]

        yield compare(
            f"radius, {matches}", lambda: np.diff(index.radius(queries, r).offsets), sorted_lengths
        )
        yield compare(
            f"counts, {matches}",
            lambda: index.count(queries, r),
            lambda: tree.query_ball_point(queries, r, return_length=True, workers=-1),
        )
        if matches < 1000:
            yield compare(
                f"pairs, {matches}",
                lambda: len(index.pairs(r)),
                lambda: len(tree.query_pairs(r, output_type="ndarray")),
            )

    for matches in (60, 400, 3000):
        yield from at(matches, 1.0001 * float(np.median(tree.query(queries[::50], [matches])[0])))


def periodic(device: str, _: Path | None) -> Iterator[Comparison]:
    points, found = np.random.default_rng(0).random((1_000_000, 3)), {}

    def ours() -> None:
        found["ours"] = (
            clknn.Index(points, device=device, box=1).graph(16, include_self=True).indices
        )

    def theirs() -> None:
        found["theirs"] = cKDTree(points, boxsize=1).query(points, 16, workers=-1)[1]

    ms, their_ms = REPEATS.median_ms(ours), REPEATS.median_ms(theirs)
    is_right = np.array_equal(found["ours"], found["theirs"])
    yield Comparison("periodic graph", ms, is_right, [("cKDTree", their_ms, 1 / 3)])


def sweep(device: str, _: Path | None) -> Iterator[Comparison]:
    """Seeded draws of data, filter, metric, d and k, with the slowest against plain data first."""
    random, comparisons = np.random.default_rng(0), []
    kinds = [list(twists.DATA), ["none"] * 3 + list(twists.FILTERS)]
    kinds += [
        ["euclidean", "euclidean", "cosine", "manhattan"],
        ["3", "8", "64"],
        ["1", "10", "100"],
        ["200", "2000"],
    ]
    for _nth in range(60):
        kind, name, metric, d, k, m = (str(random.choice(choices)) for choices in kinds)
        metric = "euclidean" if (kind, metric) == ("zeros", "cosine") else metric
        shape = 50_000, int(m), int(d)
        plain_ms = Search(*twists.DATA["normal"](*shape), {}, metric, int(k)).measure(device)[0]
        rows = twists.DATA[kind](*shape)
        options = {} if name == "none" else twists.FILTERS[name](*rows)
        measured = Search(*rows, options, metric, int(k)).measure(device)
        label = f"{kind}, {name}, {metric}, d={d}, k={k}, m={m}"
        comparisons.append(Comparison(label, *measured, [("plain data", plain_ms, 4.0)]))
    yield from sorted(comparisons, key=lambda each: each.baselines[0][1] / each.ms)


PARTS = {part.__name__: part for part in (filters, data, radius, periodic, sweep)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument(
        "--device", default="host", help="clknn's selector, or tensors (default: host)"
    )
    parser.add_argument("--cloud", type=Path, help="a .npy file of points for the radius searches")
    arguments = parser.parse_args()
    for name in set(arguments.parts) - set(PARTS):
        parser.error(f"{name} is not one of {', '.join(PARTS)}")
    names, given = arguments.parts or PARTS, (arguments.device, arguments.cloud)
    print(markdown(["search", "ms", "baseline", "its ms", "multiple", "target", "right"], []))
    are_right = True
    for part, each in ((name, each) for name in names for each in PARTS[name](*given)):
        are_right &= each.is_right
        for name, ms, most in each.baselines:
            Figure(each.name, each.ms, name, ms, 1 / most, None, bool(each.is_right)).record(part)
            verdict = f"{figure(most)}: {'met' if each.ms <= most * ms else 'missed'}"
            times = [figure(each.ms), name, figure(ms), figure(each.ms / ms)]
            print(line([each.name, *times, verdict, "yes" if each.is_right else "NO"]), flush=True)
    return 0 if are_right else 1
