"""The CPU peers: faiss-cpu's flat indexes, SciPy's k-d tree and scikit-learn's brute force."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contest import Peer, Search
from workloads import Workload

MOST_TREE_DIMENSIONS = 12


def processor_flags() -> set[str]:
    """`FAISS_OPT_LEVEL=avx2` holds the peer, and so the targets, to AVX2."""
    cpu_info = Path("/proc/cpuinfo")
    flags = set(cpu_info.read_text().split()) if cpu_info.exists() else set()
    return flags & {"avx2"} if os.environ.get("FAISS_OPT_LEVEL") == "avx2" else flags


def has_vnni() -> bool:
    return bool(processor_flags() & {"avx512_vnni", "avx_vnni"})


def load_faiss() -> Any:
    """Faiss's OpenBLAS takes new processors for old ones unless told otherwise as it loads."""
    flags = processor_flags()
    if "avx2" in flags:
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX" if "avx512bw" in flags else "Haswell"
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    import faiss  # type: ignore[import-untyped, import-not-found, unused-ignore]

    return faiss


def cloud_by_cloud(workload: Workload, build_one: Callable[[Any], Callable[[Any], Any]]) -> Peer:
    """`build_one` gives a function from the queries of one cloud to their indices."""

    def build(points: Any) -> Search:
        if not workload.clouds:
            search = build_one(points)
            return lambda queries: [search(queries)]
        searches = [build_one(cloud) for cloud in points]
        return lambda queries: [np.concatenate([each(own) for each, own in zip(searches, queries)])]

    return Peer(build, takes_host_arrays=True)


def faiss_peer(workload: Workload) -> Peer:
    faiss = load_faiss()
    metrics = {"euclidean": faiss.METRIC_L2, "manhattan": faiss.METRIC_L1}

    def build_one(points: Any) -> Callable[[Any], Any]:
        index = faiss.IndexFlat(
            workload.d, metrics.get(workload.metric, faiss.METRIC_INNER_PRODUCT)
        )
        if workload.metric == "hamming":
            index = faiss.IndexBinaryFlat(8 * workload.d)
        if workload.metric == "cosine":
            points = points.astype(np.float32)
            faiss.normalize_L2(points)
        index.add(points)
        return lambda queries: index.search(queries, workload.k)[1]

    return cloud_by_cloud(workload, build_one)


def scipy_peer(workload: Workload) -> Peer:
    if workload.metric != "euclidean" or workload.d > MOST_TREE_DIMENSIONS:
        raise NotImplementedError("a k-d tree does not suit it")
    from scipy.spatial import cKDTree  # type: ignore[import-untyped, import-not-found, unused-ignore]

    def build_one(points: Any) -> Callable[[Any], Any]:
        # Its threads start anew in each call, which only a large one repays.
        tree, workers = cKDTree(points), -1 if workload.queries_in_a_cloud >= 1000 else 1
        return lambda queries: tree.query(queries, workload.k, workers=workers)[1]

    return dataclasses.replace(cloud_by_cloud(workload, build_one), is_sliced=workload.d > 4)


def sklearn_peer(workload: Workload) -> Peer:
    if workload.metric == "dot":
        raise NotImplementedError("it has no such metric")
    load_faiss()
    from sklearn import neighbors  # type: ignore[import-untyped, import-not-found, unused-ignore]

    def build_one(points: Any) -> Callable[[Any], Any]:
        options = {"n_neighbors": workload.k, "algorithm": "brute", "metric": workload.metric}
        fitted = neighbors.NearestNeighbors(**options).fit(as_floats(points))
        return lambda queries: fitted.kneighbors(as_floats(queries))[1]

    return cloud_by_cloud(workload, build_one)


def as_floats(rows: NDArray[Any]) -> NDArray[np.float32]:
    """scikit-learn's fast route takes no smaller type."""
    return rows.astype(np.float32, copy=False)


class Cpu:
    kind = "cpu"
    checked_queries = 200
    slice_work = 2e11

    def peers(self, workload: Workload) -> Mapping[str, Callable[[Workload], Peer]]:
        if workload.is_in_a_sweep:
            return {"faiss": faiss_peer, "sklearn": sklearn_peer, "scipy": scipy_peer}
        suits_a_tree = workload.metric == "euclidean" and workload.d <= MOST_TREE_DIMENSIONS
        if workload.is_self_search and suits_a_tree:
            return {"scipy": scipy_peer}
        return {"faiss": faiss_peer}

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

    def put(self, array: NDArray[Any]) -> Any:
        return array

    def fetch(self, array: Any) -> NDArray[Any]:
        return np.asarray(array)

    def wait(self) -> None:
        """Every call here returns only when it is done."""

    def as_float64(self, array: Any) -> Any:
        return array.astype(np.float64)

    def side_by_side(self, arrays: list[Any]) -> Any:
        return np.concatenate(arrays, -1)

    def kth_smallest(self, rows: Any, k: int) -> Any:
        return np.partition(rows, k - 1)[:, k - 1]

    def positions(self, mask: Any) -> tuple[Any, ...]:
        return np.nonzero(mask)

    def stable_order(self, values: Any) -> Any:
        return np.argsort(values, kind="stable")

    def release_memory(self) -> None:
        """NumPy keeps no cache of large arrays."""
