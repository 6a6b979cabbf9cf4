"""How a peer is timed: the same calls, by the same clock, as `clknn bench` makes."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from numpy.typing import NDArray

from workloads import Workload

T = TypeVar("T")

# From queries to some arrays, of which the last holds the indices.
Search = Callable[[Any], Sequence[Any]]

# What brute force spends on a pair besides its products, and on a result, each in products.
PAIR_COST, RESULT_COST = 200, 100_000
LEAST_SLICE = 1024


@dataclass(frozen=True)
class Peer:
    """Points and queries have the shape (rows, d), or in a batch (clouds, rows, d)."""

    build: Callable[[Any], Search]
    # Whether it moves NumPy's arrays to the device and back by itself.
    takes_host_arrays: bool = False
    # Whether its time is so nearly in proportion to the queries that a slice of them tells it.
    is_sliced: bool = True


class Machine(Protocol):
    """Where the peers and the judge run: NumPy on a CPU, or torch on a GPU."""

    kind: str
    checked_queries: int
    # The work, in products, past which brute force is timed on a slice of the queries.
    slice_work: float

    def peers(self, workload: Workload) -> Mapping[str, Callable[[Workload], Peer]]: ...
    def describe(self) -> str: ...
    def put(self, array: NDArray[Any]) -> Any: ...
    def fetch(self, array: Any) -> NDArray[Any]: ...
    def wait(self) -> None: ...
    def as_float64(self, array: Any) -> Any: ...
    def side_by_side(self, arrays: list[Any]) -> Any: ...
    def kth_smallest(self, rows: Any, k: int) -> Any: ...
    def positions(self, mask: Any) -> tuple[Any, ...]: ...
    def stable_order(self, values: Any) -> Any: ...
    def release_memory(self) -> None: ...


@dataclass(frozen=True)
class Problem:
    """`points` and `queries` are the machine's own arrays; the others are NumPy's."""

    workload: Workload
    points: Any
    queries: Any
    host_points: NDArray[Any]
    host_queries: NDArray[Any]


@dataclass(frozen=True)
class Repeats:
    """A call is timed once, and then again until either limit is reached."""

    most: int
    time_limit_ms: int

    def median_ms(self, call: Callable[[], object]) -> float:
        times = [timed(call)[0]]
        while len(times) < self.most and sum(times) < self.time_limit_ms:
            times.append(timed(call)[0])
        return statistics.median_high(times)


def timed(call: Callable[[], T]) -> tuple[float, T]:
    started = time.perf_counter()
    result = call()
    return (time.perf_counter() - started) * 1e3, result


def slice_length(machine: Machine, workload: Workload) -> int:
    """The queries of each cloud to time brute force on: all, or a power of two that fills tiles."""
    cost = workload.n * (workload.d + PAIR_COST) + (workload.clouds or 1) * workload.k * RESULT_COST
    affordable = max(LEAST_SLICE, int(machine.slice_work / cost))
    if workload.queries_in_a_cloud <= affordable:
        return workload.queries_in_a_cloud
    return 1 << (affordable.bit_length() - 1)


def time_peer(
    machine: Machine, problem: Problem, peer: Peer, repeats: Repeats
) -> tuple[dict[str, Any], NDArray[Any]]:
    """The times, scaled to all the queries, and the indices found for the checked ones."""
    workload = problem.workload
    total = workload.queries_in_a_cloud
    length = slice_length(machine, workload) if peer.is_sliced else total
    queries, host_queries = problem.queries[..., :length, :], problem.host_queries[..., :length, :]

    def waited(result: T) -> T:
        machine.wait()
        return result

    def put(array: NDArray[Any]) -> Any:
        return array if peer.takes_host_arrays else machine.put(array)

    def fetch(found: Sequence[Any]) -> Sequence[Any]:
        return found if peer.takes_host_arrays else [machine.fetch(array) for array in found]

    def scaled_ms(call: Callable[[], object], build: Callable[[], object] | None = None) -> float:
        call_ms = repeats.median_ms(call)
        build_ms = repeats.median_ms(build) if build and length < total else 0.0
        return build_ms + (call_ms - build_ms) * total / length

    def self_search_from_host() -> Sequence[Any]:
        points = put(problem.host_points)
        return fetch(peer.build(points)(points[..., :length, :]))

    # This call also warms the peer up.
    search = peer.build(problem.points)
    clouds, each = workload.checked(machine.checked_queries)
    found = waited(search(queries))[-1].reshape(-1, length, workload.k)
    indices = machine.fetch(found[clouds, :each]).reshape(-1, workload.k)
    del found

    times: dict[str, Any] = {"timed_queries": length * (workload.clouds or 1)}
    if workload.is_self_search:
        times["on_device_ms"] = scaled_ms(
            lambda: waited(peer.build(problem.points)(queries)),
            lambda: waited(peer.build(problem.points)),
        )
        times["host_to_host_ms"] = scaled_ms(
            self_search_from_host, lambda: waited(peer.build(put(problem.host_points)))
        )
        return times, indices

    times["on_device_ms"] = scaled_ms(lambda: waited(search(queries)))
    times["host_to_host_ms"] = scaled_ms(lambda: fetch(search(put(host_queries))))
    if machine.kind == "cpu":
        # The two are then the same call, and a peer's threads can take a while to settle.
        times["on_device_ms"] = times["host_to_host_ms"] = min(
            times["on_device_ms"], times["host_to_host_ms"]
        )
    if peer.takes_host_arrays:
        times["build_ms"] = timed(lambda: waited(peer.build(problem.host_points)))[0]
    return times, indices
