"""Prints each row as it finishes, in Markdown and as JSON lines."""

import json
from dataclasses import asdict
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from contest import Result, count_wrong_sets
from workloads import Workload

COLUMNS = ["workload", "data", "who", "ms", "ratio", "wrong sets", "host ms", "build ms", "notes"]


def print_cells(cells: list[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header() -> None:
    print_cells(COLUMNS)
    print_cells(["---"] * len(COLUMNS))


def figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def notes(details: dict[str, Any]) -> str:
    """The gist of a row of `clknn bench`."""
    if not details:
        return ""
    kernels = ", ".join(f"{name} {figure(ms)}" for name, ms in details["kernel_ms"].items())
    return (
        f"{details['strategy']}: {kernels}; {details['rescored'] / details['m']:.1f} re-scored, "
        f"{details['stepped_down']} stepped down, {details['scratch_bytes'] >> 20} MiB scratch"
    )


class Rows:
    """One workload's rows. A ratio is a row's time over that of clknn's first row."""

    def __init__(
        self, workload: Workload, data: str, truth: NDArray[np.int64], output: TextIO | None
    ) -> None:
        self.workload, self.data, self.truth, self.output = workload, data, truth, output
        self.our_ms: float | None = None

    def add(self, who: str, result: Result, *, ours: bool) -> int:
        """Returns the number of wrong sets."""
        if ours and self.our_ms is None:
            self.our_ms = result.on_device_ms
        ratio = result.on_device_ms / self.our_ms if self.our_ms else None
        wrong = count_wrong_sets(result.indices, self.truth)
        cells = [figure(result.on_device_ms), figure(ratio), f"{wrong}/{len(self.truth)}"]
        cells += [figure(result.host_to_host_ms), figure(result.build_ms), notes(result.details)]
        fields = {
            "on_device_ms": result.on_device_ms,
            "host_to_host_ms": result.host_to_host_ms,
            "build_ms": result.build_ms,
            "ratio": ratio,
            "wrong_sets": wrong,
            "checked_queries": len(self.truth),
        }
        self.write(who, cells, result.details | fields)
        return wrong

    def add_failure(self, who: str, error: Exception) -> None:
        reason = " ".join(f"{type(error).__name__}: {error}".replace("|", "/").split())
        self.write(who, [""] * 5 + [reason[:300]], {"error": reason})

    def write(self, who: str, cells: list[str], fields: dict[str, Any]) -> None:
        print_cells([self.workload.name, self.data, who, *cells])
        if self.output:
            shape = asdict(self.workload)
            labels = {"workload": shape.pop("name"), "data": self.data, "who": who, **shape}
            print(json.dumps(labels | fields | labels), file=self.output, flush=True)
