"""What the contenders share: the problem and the clock."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from numpy.typing import NDArray

from workloads import Workload

T = TypeVar("T")
SLOW_CALL_MS = 100


@dataclass(frozen=True)
class Problem:
    """`points` and `queries` are the machine's own arrays; the others are their NumPy copies."""

    workload: Workload
    points: Any
    queries: Any
    host_points: NDArray[Any]
    host_queries: NDArray[Any]
    checked_rows: slice
    repeats: int

    @property
    def k(self) -> int:
        return self.workload.k

    def median_ms(self, call: Callable[[], object]) -> float:
        """The median call, of three at most if it is slow. The caller has warmed `call` up."""
        times = [timed(call)[0] for _ in range(min(self.repeats, 3))]
        if min(times) < SLOW_CALL_MS:
            times += [timed(call)[0] for _ in range(self.repeats - 3)]
        return statistics.median(times)


@dataclass
class Result:
    """`indices` holds the checked queries' rows."""

    indices: NDArray[Any]
    on_device_ms: float
    host_to_host_ms: float | None = None
    build_ms: float | None = None
    details: dict[str, Any] = field(default_factory=dict)


class Machine(Protocol):
    """Where the data is made and the peers run: NumPy on a CPU, or torch on a GPU."""

    kind: str
    checked_queries: int

    def peers(self, workload: Workload) -> Mapping[str, Callable[[Problem], Result]]: ...
    def describe(self) -> str: ...
    def normal(self, seed: int, rows: int, d: int) -> Any: ...
    def uniform(self, seed: int, rows: int, d: int) -> Any: ...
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
