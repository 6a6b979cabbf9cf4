"""What the contenders share: the problem, the clock and the judge."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
SLOW_CALL_MS = 100


@dataclass(frozen=True)
class Problem:
    """`points` and `queries` are the machine's own arrays; the others are their NumPy copies."""

    points: Any
    queries: Any
    host_points: NDArray[np.float32]
    host_queries: NDArray[np.float32]
    k: int


@dataclass
class Result:
    """`indices` holds at least the checked queries' rows."""

    indices: NDArray[Any]
    on_device_ms: float
    host_to_host_ms: float | None = None
    build_ms: float | None = None
    details: dict[str, Any] = field(default_factory=dict)


class Machine(Protocol):
    """Where the data is made and the peers run: NumPy on a CPU, or torch on a GPU."""

    checked_queries: int

    def peers(self) -> Mapping[str, Callable[[Problem], Result]]: ...
    def describe(self) -> str: ...
    def normal(self, seed: int, rows: int, d: int) -> Any: ...
    def put(self, array: NDArray[Any]) -> Any: ...
    def fetch(self, array: Any) -> NDArray[Any]: ...
    def as_float64(self, array: Any) -> Any: ...
    def kth_smallest(self, rows: Any, k: int) -> Any: ...
    def positions(self, mask: Any) -> Any: ...
    def stable_order(self, values: Any) -> Any: ...
    def release_memory(self) -> None: ...


def timed(call: Callable[[], T]) -> tuple[float, T]:
    started = time.perf_counter()
    result = call()
    return (time.perf_counter() - started) * 1e3, result


def median_ms(call: Callable[[], object]) -> float:
    """The median of five calls, or of three slow ones. The caller has warmed `call` up."""
    times = [timed(call)[0] for _ in range(3)]
    if min(times) < SLOW_CALL_MS:
        times += [timed(call)[0] for _ in range(2)]
    return statistics.median(times)


def true_neighbours(machine: Machine, points: Any, queries: Any, k: int) -> NDArray[np.int64]:
    """Float64 brute force, best first, with ties going to the lower index.

    A matrix product rules out most points. Its rounding could split a tie, so all points within a
    wide margin of the k-th are then ranked by their direct differences.
    """
    points, queries = machine.as_float64(points), machine.as_float64(queries)
    norms = (points * points).sum(1)
    margin = 1e-10
    step = max(1, 2**26 // len(points))
    truth = np.empty((len(queries), k), np.int64)
    for first in range(0, len(queries), step):
        chunk = queries[first : first + step]
        scale = (chunk * chunk).sum(1)[:, None] + norms
        estimate = scale - 2 * (chunk @ points.T)
        threshold = machine.kth_smallest(estimate + margin * scale, k)
        possible = estimate - margin * scale <= threshold[:, None]
        for row in range(len(chunk)):
            candidates = machine.positions(possible[row])
            differences = points[candidates] - chunk[row]
            order = machine.stable_order((differences * differences).sum(1))
            truth[first + row] = machine.fetch(candidates[order[:k]])
    return truth


def count_wrong_sets(indices: NDArray[Any], truth: NDArray[np.int64]) -> int:
    return int((np.sort(indices[: len(truth)]) != np.sort(truth)).any(axis=1).sum())
