"""The CUDA peers: Faiss's flat index, torch, FlashLib, KeOps and cupy-knn."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch  # type: ignore[import-not-found, unused-ignore]
from numpy.typing import NDArray

from contest import Peer, Search
from workloads import Workload

FAISS_MAX_K = 2048
# FlashLib keeps each query's best k in registers, which a large k overflows.
FLASHLIB_MAX_K = 128
# Entries of the distance matrix that torch holds at once.
TORCH_TILE = 2**30


@functools.cache
def load_faiss() -> tuple[Any, Any]:
    """The module and its GPU resources. torch comes first, as it loads the CUDA libraries."""
    import faiss  # type: ignore[import-untyped, import-not-found, unused-ignore]
    import faiss.contrib.torch_utils  # type: ignore[import-untyped, import-not-found, unused-ignore]

    return faiss, faiss.StandardGpuResources() if torch.cuda.is_available() else None


def comparable(workload: Workload, points: Any) -> Any:
    """Points in f32, and for cosine of unit length. A query's own length changes no order."""
    points = points.float()
    return torch.nn.functional.normalize(points, dim=-1) if workload.metric == "cosine" else points


def faiss_peer(workload: Workload) -> Peer:
    if workload.k > FAISS_MAX_K:
        raise NotImplementedError(f"k is capped at {FAISS_MAX_K}")
    faiss, resources = load_faiss()
    metrics = {"euclidean": faiss.METRIC_L2, "manhattan": faiss.METRIC_L1}
    shape = workload.d, metrics.get(workload.metric, faiss.METRIC_INNER_PRODUCT)
    index = faiss.GpuIndexFlat(resources, *shape) if resources else faiss.IndexFlat(*shape)
    # Other rows are converted first, which is far quicker on the device.
    is_ready = workload.element == "f32" and workload.metric != "cosine"

    def build(points: Any) -> Search:
        index.reset()
        index.add(points if is_ready else comparable(workload, points))
        return lambda queries: index.search(queries if is_ready else queries.float(), workload.k)

    return Peer(build, takes_host_arrays=is_ready)


def torch_peer(workload: Workload) -> Peer:
    """Plain torch: a matrix of scores for a chunk of queries, and then the best of each row."""
    torch.set_float32_matmul_precision("highest")  # no TF32
    is_euclidean = workload.metric == "euclidean"
    chunk_rows = 2 ** (TORCH_TILE // workload.n).bit_length() // 2

    def best(scores: Any) -> Any:
        if workload.k > 1:
            return scores.topk(workload.k, largest=not is_euclidean)
        return scores.min(-1, keepdim=True) if is_euclidean else scores.max(-1, keepdim=True)

    def scorer(points: Any) -> Callable[[Any], Any]:
        columns = points.mT
        if not is_euclidean:
            return lambda chunk: chunk @ columns
        if workload.clouds:
            return lambda chunk: torch.cdist(chunk, points)
        squares = (points * points).sum(1)
        return lambda chunk: torch.addmm(squares, chunk, columns, alpha=-2)

    def build(points: Any) -> Search:
        score = scorer(comparable(workload, points))

        def search(queries: Any) -> Sequence[Any]:
            queries = queries.float()
            if queries.shape[-2] <= chunk_rows:
                return tuple(best(score(queries)))
            found = [best(score(chunk)) for chunk in queries.split(chunk_rows, -2)]
            return [torch.cat(parts, -2) for parts in zip(*found)]

        return search

    return Peer(build)


def keops_peer(workload: Workload) -> Peer:
    os.environ["PYKEOPS_VERBOSE"] = "0"
    from pykeops.torch import LazyTensor  # type: ignore[import-untyped, import-not-found, unused-ignore]

    def search(points: Any, queries: Any) -> Sequence[Any]:
        differences = LazyTensor(queries[:, :, None, :]) - LazyTensor(points[:, None, :, :])
        return [(differences**2).sum(-1).argKmin(workload.k, dim=2)]

    return Peer(lambda points: functools.partial(search, points), is_sliced=False)


def cupy_knn_peer(workload: Workload) -> Peer:
    import cupy  # type: ignore[import-untyped, import-not-found, unused-ignore]
    from cupy_knn import LBVHIndex  # type: ignore[import-untyped, import-not-found, unused-ignore]

    index = LBVHIndex()
    # This compiles the query kernel, which later builds keep.
    index.prepare_knn_default(workload.k)

    def search(queries: Any) -> Sequence[Any]:
        indices, distances, *_ = index.query_knn(cupy.asarray(queries))
        # torch has few operations on uint32.
        return [
            torch.as_tensor(each, device="cuda") for each in (distances, indices.view(np.int32))
        ]

    def build(points: Any) -> Search:
        index.build(cupy.asarray(points))
        return search

    return Peer(build, is_sliced=False)


def flashlib_peer(workload: Workload) -> Peer:
    if workload.k > FLASHLIB_MAX_K:
        raise NotImplementedError(f"not tried above k = {FLASHLIB_MAX_K}")
    from flashlib import flash_knn  # type: ignore[import-untyped, import-not-found, unused-ignore]

    def build(points: Any) -> Search:
        return lambda queries: flash_knn(queries, points, workload.k)

    return Peer(build, is_sliced=False)


class Gpu:
    """With no card, torch's CPU device stands in for one, so that this code can be tried."""

    kind = "gpu"
    checked_queries = 1000

    def __init__(self) -> None:
        self.is_present = bool(torch.cuda.is_available())
        self.device = "cuda" if self.is_present else "cpu"
        self.slice_work = 4e12 if self.is_present else 1e10

    def peers(self, workload: Workload) -> Mapping[str, Callable[[Workload], Peer]]:
        peers: dict[str, Callable[[Workload], Peer]] = {}
        if not workload.clouds and workload.element != "bits":
            peers["faiss"] = faiss_peer
        if workload.metric in ("euclidean", "cosine", "dot"):
            peers["torch"] = torch_peer
        # These take seconds to compile for each shape, so they run on the headline workloads alone.
        if "gpu" in workload.sets:
            if workload.clouds:
                peers |= {"flashlib": flashlib_peer, "keops": keops_peer}
            elif workload.is_self_search:
                peers["cupy-knn"] = cupy_knn_peer
            else:
                peers["flashlib"] = flashlib_peer
        return peers

    def describe(self) -> str:
        name = torch.cuda.get_device_name() if self.is_present else "no GPU"
        return f"{name}, torch {torch.__version__}"

    def put(self, array: NDArray[Any]) -> Any:
        return torch.from_numpy(array).to(self.device)

    def fetch(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.cpu().numpy())

    def wait(self) -> None:
        if self.is_present:
            torch.cuda.synchronize()

    def as_float64(self, array: Any) -> Any:
        return array.double()

    def side_by_side(self, arrays: list[Any]) -> Any:
        return torch.cat(arrays, -1)

    def kth_smallest(self, rows: Any, k: int) -> Any:
        return rows.topk(k, largest=False, sorted=False).values.amax(1)

    def positions(self, mask: Any) -> tuple[Any, ...]:
        return tuple(mask.nonzero(as_tuple=True))

    def stable_order(self, values: Any) -> Any:
        return torch.sort(values, stable=True).indices

    def release_memory(self) -> None:
        self.wait()
        torch.cuda.empty_cache()
