"""The CUDA peers: Faiss's flat index, torch, FlashLib, KeOps and cupy-knn."""

import functools
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch  # type: ignore[import-not-found, unused-ignore]
from numpy.typing import NDArray

from contest import Problem, Result, timed
from workloads import Workload

DEVICE = "cuda"
FAISS_MAX_K = 2048
# FlashLib keeps each query's best k in registers, which a large k overflows.
FLASHLIB_MAX_K = 128
# Entries of the distance matrix that torch holds at once.
TORCH_TILE = 2**30


def time_on_device(problem: Problem, search: Callable[[], Any]) -> Result:
    """`search` returns the indices, on the device, in any array that torch can view."""

    def search_and_wait() -> Any:
        indices = search()
        torch.cuda.synchronize()
        return indices

    indices = torch.as_tensor(search_and_wait(), device=DEVICE).reshape(-1, problem.k)
    return Result(indices[problem.checked_rows].cpu().numpy(), problem.median_ms(search_and_wait))


@functools.cache
def load_faiss() -> tuple[Any, Any]:
    """The module and its GPU resources. torch comes first, as it loads the CUDA libraries."""
    import faiss  # type: ignore[import-untyped, import-not-found, unused-ignore]
    import faiss.contrib.torch_utils  # type: ignore[import-untyped, import-not-found, unused-ignore]

    return faiss, faiss.StandardGpuResources()


def run_faiss(problem: Problem) -> Result:
    if problem.k > FAISS_MAX_K:
        raise NotImplementedError(f"k is capped at {FAISS_MAX_K}")
    faiss, resources = load_faiss()
    if problem.workload.metric == "manhattan":
        index = faiss.GpuIndexFlat(resources, problem.workload.d, faiss.METRIC_L1)
    else:
        index = faiss.GpuIndexFlatL2(resources, problem.workload.d)

    def build() -> None:
        index.add(problem.host_points)
        torch.cuda.synchronize()

    # As for clknn, the build that is timed is not the one that loads the kernels.
    index.add(problem.host_points[:1024])
    index.reset()
    build_ms, _ = timed(build)
    result = time_on_device(problem, lambda: index.search(problem.queries, problem.k)[1])
    result.build_ms = build_ms
    result.host_to_host_ms = problem.median_ms(
        lambda: index.search(problem.host_queries, problem.k)
    )
    return result


def torch_search(points: Any, k: int) -> Callable[[Any], Any]:
    """A function from queries to the indices of their neighbours."""
    torch.set_float32_matmul_precision("highest")  # no TF32
    norms = (points * points).sum(1)
    chunk_rows = 2 ** (TORCH_TILE // len(points)).bit_length() // 2

    def search(queries: Any) -> Any:
        found = [
            torch.addmm(norms, chunk, points.T, alpha=-2).topk(k, largest=False).indices
            for chunk in queries.split(chunk_rows)
        ]
        return found[0] if len(found) == 1 else torch.cat(found)

    return search


def run_torch(problem: Problem) -> Result:
    search = torch_search(problem.points, problem.k)
    return time_on_device(problem, lambda: search(problem.queries))


def in_clouds(problem: Problem, rows: Any) -> Any:
    """The shape (clouds, rows, d) for a batch."""
    clouds = problem.workload.clouds
    return rows.view(clouds, -1, problem.workload.d) if clouds else rows


def run_torch_batch(problem: Problem) -> Result:
    torch.set_float32_matmul_precision("highest")
    clouds = in_clouds(problem, problem.points)
    return time_on_device(
        problem, lambda: torch.cdist(clouds, clouds).topk(problem.k, largest=False).indices
    )


def run_keops(problem: Problem) -> Result:
    os.environ["PYKEOPS_VERBOSE"] = "0"
    from pykeops.torch import LazyTensor  # type: ignore[import-untyped, import-not-found, unused-ignore]

    clouds = in_clouds(problem, problem.points)

    def search() -> Any:
        differences = LazyTensor(clouds[:, :, None, :]) - LazyTensor(clouds[:, None, :, :])
        return (differences**2).sum(-1).argKmin(problem.k, dim=2)

    return time_on_device(problem, search)


def run_cupy_knn(problem: Problem) -> Result:
    import cupy  # type: ignore[import-untyped, import-not-found, unused-ignore]
    from cupy_knn import LBVHIndex  # type: ignore[import-untyped, import-not-found, unused-ignore]

    points, index = cupy.asarray(problem.points), LBVHIndex()
    # This compiles the query kernel, which later builds keep.
    index.prepare_knn_default(problem.k)

    def build_and_search() -> Any:
        index.build(points)
        # torch has few operations on uint32.
        return index.query_knn(points)[0].view(np.int32)

    return time_on_device(problem, build_and_search)


def run_flashlib(problem: Problem) -> Result:
    if problem.k > FLASHLIB_MAX_K:
        raise NotImplementedError(f"not tried above k = {FLASHLIB_MAX_K}")
    from flashlib import flash_knn  # type: ignore[import-untyped, import-not-found, unused-ignore]

    queries, points = in_clouds(problem, problem.queries), in_clouds(problem, problem.points)
    return time_on_device(problem, lambda: flash_knn(queries, points, problem.k)[1])


class Gpu:
    kind = "gpu"
    checked_queries = 1000

    @staticmethod
    def is_present() -> bool:
        return bool(torch.cuda.is_available())

    def peers(self, workload: Workload) -> Mapping[str, Callable[[Problem], Result]]:
        if workload.clouds:
            return {"torch": run_torch_batch, "flashlib": run_flashlib, "keops": run_keops}
        if workload.is_self_search:
            return {"cupy-knn": run_cupy_knn}
        if workload.metric != "euclidean":
            return {"faiss": run_faiss} if workload.metric == "manhattan" else {}
        return {"faiss": run_faiss, "torch": run_torch, "flashlib": run_flashlib}

    def describe(self) -> str:
        return f"{torch.cuda.get_device_name()}, torch {torch.__version__}"

    def normal(self, seed: int, rows: int, d: int) -> Any:
        torch.manual_seed(seed)
        return torch.randn(rows, d, dtype=torch.float32, device=DEVICE)

    def uniform(self, seed: int, rows: int, d: int) -> Any:
        torch.manual_seed(seed)
        return torch.rand(rows, d, dtype=torch.float32, device=DEVICE)

    def put(self, array: NDArray[Any]) -> Any:
        return torch.from_numpy(array).to(DEVICE)

    def fetch(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.cpu().numpy())

    def as_float64(self, array: Any) -> Any:
        return array.double()

    def kth_smallest(self, rows: Any, k: int) -> Any:
        return rows.topk(k, largest=False, sorted=False).values.amax(1)

    def positions(self, mask: Any) -> Any:
        return mask.nonzero()[:, 0]

    def stable_order(self, values: Any) -> Any:
        return torch.sort(values, stable=True).indices

    def release_memory(self) -> None:
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
