"""Prints each row as it finishes, in Markdown and as JSON lines."""

import json
from typing import Any, TextIO

from contest import Machine, Result
from workloads import Workload

COLUMNS = ["workload", "data", "who", "ms", "ratio", "wrong sets", "host ms", "build ms", "notes"]


def line(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def markdown(columns: list[str], rows: list[list[str]]) -> str:
    return "\n".join(map(line, [columns, ["---"] * len(columns), *rows]))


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


class Log:
    """All rows of a run."""

    def __init__(self, machine: Machine, output: TextIO | None) -> None:
        self.labels = {"machine": machine.kind, "peers_on": machine.describe()}
        self.output = output
        self.rows: list[dict[str, Any]] = []

    def append(self, row: dict[str, Any]) -> None:
        self.rows.append(row | self.labels)
        if self.output:
            print(json.dumps(self.rows[-1]), file=self.output, flush=True)


class Rows:
    """One workload's rows. A ratio is a row's time over that of clknn's first row."""

    def __init__(self, workload: Workload, data: str, log: Log) -> None:
        self.workload, self.data, self.log = workload, data, log
        self.our_ms: float | None = None

    def add(self, who: str, result: Result, wrong: int, checked: int) -> None:
        if who.startswith("clknn ") and self.our_ms is None:
            self.our_ms = result.on_device_ms
        ratio = result.on_device_ms / self.our_ms if self.our_ms else None
        cells = [figure(result.on_device_ms), figure(ratio), f"{wrong}/{checked}"]
        cells += [figure(result.host_to_host_ms), figure(result.build_ms), notes(result.details)]
        fields = {
            "on_device_ms": result.on_device_ms,
            "host_to_host_ms": result.host_to_host_ms,
            "build_ms": result.build_ms,
            "ratio": ratio,
            "wrong_sets": wrong,
            "checked_queries": checked,
        }
        self.write(who, cells, result.details | fields)

    def add_failure(self, who: str, error: BaseException) -> None:
        reason = " ".join(f"{type(error).__name__}: {error}".replace("|", "/").split())
        self.write(who, [""] * 5 + [reason[:300]], {"error": reason})

    def write(self, who: str, cells: list[str], fields: dict[str, Any]) -> None:
        print(line([self.workload.name, self.data, who, *cells]), flush=True)
        shape = {name: getattr(self.workload, name) for name in ("n", "m", "d", "k", "metric")}
        labels = {"workload": self.workload.name, "data": self.data, "who": who, **shape}
        self.log.append(labels | fields | labels)
