"""Faiss's calls for GPUs, which here only choose a `device`. Every device gives the same answer."""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from numpy.typing import ArrayLike

from clknn._arrays import as_count
from clknn._devices import DeviceChoice, devices
from clknn.faiss._functions import search_once
from clknn.faiss._indexes import (
    AnyIndex,
    AnyMap,
    Found,
    IndexFlat,
    checked_index,
    flat_of,
    no_rows,
    public_class,
)
from clknn.faiss._kinds import METRIC_INNER_PRODUCT, METRIC_L2, kind_for

__all__ = [
    "GpuClonerOptions",
    "GpuIndexFlat",
    "GpuIndexFlatConfig",
    "GpuIndexFlatIP",
    "GpuIndexFlatL2",
    "GpuMultipleClonerOptions",
    "StandardGpuResources",
    "get_num_gpus",
    "index_cpu_to_all_gpus",
    "index_cpu_to_gpu",
    "index_cpu_to_gpu_multiple_py",
    "index_cpu_to_gpus_list",
    "index_gpu_to_cpu",
    "knn_gpu",
]


def _gpus() -> list[str]:
    """The selectors of the usable ones. An integrated one counts only where there is no other."""
    usable = [each for each in devices() if each.unusable_reason is None]
    discrete, integrated = (
        [each.selector for each in usable if each.kind == kind]
        for kind in ("discrete-gpu", "integrated-gpu")
    )
    return discrete or integrated


def _device_for(numbers: Iterable[int] | None) -> DeviceChoice:
    """`None` is all of them. Without a GPU, the search goes to the default device."""
    gpus = _gpus()
    chosen = range(len(gpus)) if numbers is None else [as_count(n, "the GPU") for n in numbers]
    if not gpus:
        return None
    if max(chosen, default=0) >= len(gpus):
        raise ValueError(f"there is no GPU {max(chosen)}; there are {len(gpus)}, counted from 0")
    return ",".join(gpus[number] for number in chosen)


def _copy_on(device: DeviceChoice, index: AnyIndex) -> AnyIndex:
    copy = flat_of(no_rows(checked_index(index)._kind, index.d, device))
    if issubclass(kind := public_class(index), AnyMap):
        copy = kind(copy)
    copy._append(index, 0)
    return copy


class StandardGpuResources:
    """clknn looks after a GPU's memory and queues itself, so these settings have no effect."""

    def _ignore(self, *_: object) -> None:
        """Has no effect."""

    noTempMemory = setTempMemory = setPinnedMemory = _ignore
    setDefaultNullStreamAllDevices = setDefaultStream = syncDefaultStreamCurrentDevice = _ignore


class GpuIndexFlatConfig(SimpleNamespace):
    """`device` is the number of a GPU. Other settings, such as `useFloat16`, have no effect."""

    device = 0
    useFloat16 = False


class GpuClonerOptions(SimpleNamespace):
    """Its settings have no effect."""

    useFloat16 = False


class GpuMultipleClonerOptions(GpuClonerOptions):
    """Its settings have no effect."""

    shard = False


class GpuIndexFlat(IndexFlat):
    """An `IndexFlat` on the GPU that `config` names."""

    def __init__(
        self, res: object, dims: int, metric: int, config: GpuIndexFlatConfig | None = None
    ) -> None:
        super().__init__(dims, metric, device=_device_for([config.device if config else 0]))


class GpuIndexFlatL2(GpuIndexFlat):
    """An `IndexFlatL2` on the GPU that `config` names."""

    def __init__(self, res: object, dims: int, config: GpuIndexFlatConfig | None = None) -> None:
        super().__init__(res, dims, METRIC_L2, config)


class GpuIndexFlatIP(GpuIndexFlat):
    """An `IndexFlatIP` on the GPU that `config` names."""

    def __init__(self, res: object, dims: int, config: GpuIndexFlatConfig | None = None) -> None:
        super().__init__(res, dims, METRIC_INNER_PRODUCT, config)


def get_num_gpus() -> int:
    """The number of GPUs that clknn can use."""
    return len(_gpus())


def index_cpu_to_gpu(provider: object, device: int, index: AnyIndex, options: object = None) -> Any:
    """A copy on the GPU with this number."""
    return _copy_on(_device_for([device]), index)


def index_cpu_to_gpus_list(
    index: AnyIndex, co: object = None, gpus: Iterable[int] | None = None, ngpu: int = -1
) -> Any:
    """A copy whose searches these GPUs share, or else the first `ngpu`, or else all."""
    return _copy_on(_device_for(range(ngpu) if gpus is None and ngpu > 0 else gpus), index)


def index_cpu_to_all_gpus(index: AnyIndex, co: object = None, ngpu: int = -1) -> Any:
    """A copy whose searches the first `ngpu` GPUs share, or else all."""
    return index_cpu_to_gpus_list(index, ngpu=ngpu)


def index_cpu_to_gpu_multiple_py(
    resources: list[object], index: AnyIndex, co: object = None, gpus: Iterable[int] | None = None
) -> Any:
    """A copy whose searches these GPUs share, or else one for each of the `resources`."""
    return index_cpu_to_gpus_list(index, gpus=gpus, ngpu=len(resources))


def index_gpu_to_cpu(index: AnyIndex) -> Any:
    """A copy on the host."""
    return _copy_on("host", index)


def knn_gpu(
    res: object,
    xq: ArrayLike,
    xb: ArrayLike,
    k: int,
    D: Any = None,
    I: Any = None,
    metric: int = METRIC_L2,
    device: int = -1,
) -> Found:
    """`knn` on the GPU with this number, or on the first."""
    return search_once(kind_for(metric), xq, xb, k, _device_for([max(device, 0)]), D, I)
