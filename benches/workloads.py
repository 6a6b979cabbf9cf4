"""The workloads, which `clknn bench` defines."""

import json
import subprocess
from dataclasses import dataclass

import numpy as np

DTYPES = {"f32": "float32", "f16": "float16", "u8": "uint8", "bits": "uint8"}
MOST_CHECKED_CLOUDS = 16


@dataclass(frozen=True)
class Workload:
    """`n` and `m` count the rows of all clouds. A plain workload has no mask, labels or hook.

    In a self-search the queries are the points, and times include the build.
    """

    name: str
    sets: tuple[str, ...]
    n: int
    m: int
    d: int
    k: int
    metric: str
    element: str
    is_self_search: bool
    clouds: int | None
    is_plain: bool
    default_data: str

    @property
    def is_in_a_sweep(self) -> bool:
        return any(name.endswith("sweep") for name in self.sets)

    @property
    def cloud_size(self) -> int:
        return self.n // (self.clouds or 1)

    @property
    def queries_in_a_cloud(self) -> int:
        return self.m // (self.clouds or 1)

    @property
    def array_bytes(self) -> int:
        return (self.n + self.m) * self.d * np.dtype(DTYPES[self.element]).itemsize

    def checked(self, count: int) -> tuple[list[int], int]:
        """Some evenly spaced clouds, and how many first queries of each make about `count`."""
        total = self.clouds or 1
        chosen = min(total, MOST_CHECKED_CLOUDS)
        clouds = np.linspace(0, total - 1, chosen).round().astype(int).tolist()
        return clouds, min(self.queries_in_a_cloud, -(-count // chosen))

    def checked_rows(self, count: int) -> list[int]:
        clouds, each = self.checked(count)
        return [cloud * self.queries_in_a_cloud + row for cloud in clouds for row in range(each)]


def ask(program: str) -> dict[str, Workload]:
    """All workloads, by name."""
    listing = subprocess.check_output([program, "bench", "--list"], text=True)
    objects = map(json.loads, listing.splitlines())
    return {each["name"]: Workload(**each | {"sets": tuple(each["sets"])}) for each in objects}


def choose(known: dict[str, Workload], names: list[str]) -> list[Workload]:
    """The workloads and sets named. Those on the same points are put together, to make them once."""
    groups: dict[object, dict[Workload, None]] = {}
    for name in names:
        members = [each for each in known.values() if name == each.name or name in each.sets]
        if not members:
            raise LookupError(f"{name} is no workload or set; see clknn bench --help")
        for each in members:
            groups.setdefault((each.n, each.d, each.element, each.default_data), {})[each] = None
    return [each for group in groups.values() for each in group]
