"""Lists the devices, and keeps an engine for each that is in use."""

import functools
import os
from dataclasses import dataclass

from clknn import _native
from clknn._arrays import as_count


@dataclass(frozen=True)
class Device:
    """Something to search on. Pass it, or its `selector`, as `device`."""

    selector: str
    name: str
    platform: str
    kind: str
    """`discrete-gpu`, `integrated-gpu`, `cpu`, `other` or `host`."""
    memory_bytes: int
    compute_units: int
    driver: str
    version: str
    fp64: bool
    uuid: str | None
    pci_address: str | None
    unusable_reason: str | None


DeviceChoice = str | int | Device | None


def devices() -> list[Device]:
    """Every OpenCL device, usable or not, and then `host`, which needs no OpenCL."""
    return [Device(**fields) for fields in _native.devices()]


def set_threads(count: int) -> None:
    """Sets how many threads each search may use on the host, for the whole process.

    Zero restores the default, which is `CLKNN_THREADS`, or else one for each processor.
    """
    _native.set_threads(as_count(count, "the number of threads"))


def selector_for(device: DeviceChoice) -> str:
    if device is None:
        device = os.environ.get("CLKNN_DEVICE", "").strip() or "auto"
    selector = device.selector if isinstance(device, Device) else str(device)
    return selector.strip().lower()


def engine_for(device: DeviceChoice, memory_limit: int | None) -> _native.Engine:
    # Going through the steps below takes a tenth as long as a small search.
    if memory_limit is None and device in ("host", "auto"):
        return open_engine(device, None)
    limit = None if memory_limit is None else as_count(memory_limit, "memory_limit")
    return open_engine(selector_for(device), limit)


# An engine holds its compiled kernels. In a forked child, one that uses OpenCL raises an error.
@functools.lru_cache(maxsize=32)
def open_engine(selector: str, memory_limit: int | None) -> _native.Engine:
    return _native.Engine(selector, memory_limit)
