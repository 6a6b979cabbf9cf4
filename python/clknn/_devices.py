"""Lists the devices, and keeps an engine for each that is in use."""

import functools
import os
import warnings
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


def engine_for(device: DeviceChoice, memory_limit: int | None) -> _native.Engine:
    if device is None:
        device = os.environ.get("CLKNN_DEVICE", "").strip() or "auto"
    selector = device.selector if isinstance(device, Device) else str(device)
    limit = None if memory_limit is None else as_count(memory_limit, "memory_limit")
    return open_engine(selector.strip().lower(), limit)


# An engine holds its compiled kernels. In a forked child, one that uses OpenCL raises an error.
@functools.lru_cache(maxsize=32)
def open_engine(selector: str, memory_limit: int | None) -> _native.Engine:
    engine = _native.Engine(selector, memory_limit)
    if selector == "auto" and engine.is_host_only():
        lines = ["clknn found no usable OpenCL device, and searches on the host, which is slower."]
        warnings.warn("\n".join(lines + _native.device_hints()), RuntimeWarning, stacklevel=4)
    return engine
