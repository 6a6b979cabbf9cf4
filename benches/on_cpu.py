"""The CPU peer: faiss-cpu's flat index."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contest import Problem, Result, median_ms, timed


def load_faiss() -> Any:
    """Faiss's OpenBLAS takes new processors for old ones unless told otherwise as it loads."""
    cpu_info = Path("/proc/cpuinfo")
    if cpu_info.exists() and "avx512bw" in cpu_info.read_text():
        os.environ.setdefault("OPENBLAS_CORETYPE", "SkylakeX")
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    import faiss  # type: ignore[import-untyped, import-not-found, unused-ignore]

    return faiss


def run_faiss(problem: Problem) -> Result:
    index = load_faiss().IndexFlatL2(problem.points.shape[1])
    build_ms, _ = timed(lambda: index.add(problem.points))
    _, indices = index.search(problem.queries, problem.k)
    search_ms = median_ms(lambda: index.search(problem.queries, problem.k))
    return Result(indices, search_ms, search_ms, build_ms)


class Cpu:
    checked_queries = 200

    def peers(self) -> Mapping[str, Callable[[Problem], Result]]:
        return {"faiss": run_faiss}

    def describe(self) -> str:
        try:
            version = load_faiss().__version__
            import threadpoolctl  # type: ignore[import-untyped, import-not-found, unused-ignore]
        except ImportError as error:
            return f"CPU; {error}"
        pools = [
            f"{Path(pool['filepath']).parent.name}: {pool['internal_api']} "
            f"{pool.get('architecture', '')} x{pool['num_threads']}"
            for pool in threadpoolctl.threadpool_info()
        ]
        return "; ".join([f"CPU, faiss-cpu {version}", *pools])

    def normal(self, seed: int, rows: int, d: int) -> Any:
        return np.random.default_rng(seed).standard_normal((rows, d), np.float32)

    def put(self, array: NDArray[Any]) -> Any:
        return array

    def fetch(self, array: Any) -> NDArray[Any]:
        return np.asarray(array)

    def as_float64(self, array: Any) -> Any:
        return array.astype(np.float64)

    def kth_smallest(self, rows: Any, k: int) -> Any:
        return np.partition(rows, k - 1)[:, k - 1]

    def positions(self, mask: Any) -> Any:
        return np.flatnonzero(mask)

    def stable_order(self, values: Any) -> Any:
        return np.argsort(values, kind="stable")

    def release_memory(self) -> None:
        """NumPy keeps no cache of large arrays."""
