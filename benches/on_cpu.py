"""The CPU peers: faiss-cpu's flat indexes, and SciPy's k-d tree."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contest import Problem, Result, timed
from workloads import Workload


def load_faiss() -> Any:
    """Faiss's OpenBLAS takes new processors for old ones unless told otherwise as it loads."""
    cpu_info = Path("/proc/cpuinfo")
    if cpu_info.exists() and "avx512bw" in cpu_info.read_text():
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    import faiss  # type: ignore[import-untyped, import-not-found, unused-ignore]

    return faiss


def run_faiss(problem: Problem) -> Result:
    faiss, d, metric = load_faiss(), problem.workload.d, problem.workload.metric
    if metric == "hamming":
        index = faiss.IndexBinaryFlat(8 * d)
    else:
        index = faiss.IndexFlat(d, faiss.METRIC_L1 if metric == "manhattan" else faiss.METRIC_L2)
    build_ms, _ = timed(lambda: index.add(problem.points))
    _, indices = index.search(problem.queries, problem.k)
    search_ms = problem.median_ms(lambda: index.search(problem.queries, problem.k))
    return Result(indices[problem.checked_rows], search_ms, search_ms, build_ms)


def run_scipy(problem: Problem) -> Result:
    from scipy.spatial import cKDTree  # type: ignore[import-untyped, import-not-found, unused-ignore]

    def build_and_search() -> Any:
        clouds = np.split(problem.points, problem.workload.clouds or 1)
        return [cKDTree(cloud).query(cloud, problem.k, workers=-1)[1] for cloud in clouds]

    indices = np.concatenate(build_and_search())[problem.checked_rows]
    total_ms = problem.median_ms(build_and_search)
    return Result(indices, total_ms, total_ms)


class Cpu:
    kind = "cpu"
    checked_queries = 200

    def peers(self, workload: Workload) -> Mapping[str, Callable[[Problem], Result]]:
        return {"scipy": run_scipy} if workload.is_self_search else {"faiss": run_faiss}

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

    def uniform(self, seed: int, rows: int, d: int) -> Any:
        return np.random.default_rng(seed).random((rows, d), np.float32)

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
