"""Prints each row as it finishes, in Markdown and as JSON lines."""

import json
from dataclasses import asdict
from typing import Any, TextIO

from workloads import Workload

Row = dict[str, Any]

COLUMNS = ["workload", "data", "who", "ms", "ratio", "wrong sets", "host ms", "build ms", "notes"]


def line(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def markdown(columns: list[str], rows: list[list[str]]) -> str:
    return "\n".join(map(line, [columns, ["---"] * len(columns), *rows]))


def figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def shape(row: Row) -> str:
    """A row's workload in a few words."""
    clouds = row["clouds"]
    points = f"{clouds} x {row['n'] // clouds}" if clouds else f"n={row['n']}"
    queries = "self" if row["is_self_search"] else f"m={row['m']}"
    return f"{points} {queries} d={row['d']} k={row['k']} {row['metric']} {row['element']}"


def notes(row: Row) -> str:
    """The gist of a row of `clknn bench`, or how much of the work a peer was timed on."""
    if "kernel_ms" not in row:
        return f"timed on {row['timed_queries']} queries" if row["timed_queries"] < row["m"] else ""
    kernels = ", ".join(f"{name} {figure(ms)}" for name, ms in row["kernel_ms"].items())
    return (
        f"{row['strategy']}: {kernels}; {row['rescored'] / row['m']:.1f} finished, "
        f"{row['stepped_down']} stepped down, {row['scratch_bytes'] >> 20} MiB scratch"
    )


class Log:
    """All rows of a run. Each gets the `labels`."""

    def __init__(self, labels: Row, output: TextIO | None) -> None:
        self.labels, self.output = labels, output
        self.rows: list[Row] = []

    def append(self, row: Row) -> None:
        self.rows.append(row | self.labels)
        if self.output:
            print(json.dumps(self.rows[-1]), file=self.output, flush=True)


class Rows:
    """One workload's rows. A ratio is a row's time over that of clknn's first row."""

    def __init__(self, workload: Workload, data: str, log: Log) -> None:
        self.labels: Row = {"workload": workload.name, "data": data, **asdict(workload)}
        del self.labels["name"]
        self.title = workload.name + (f": {shape(self.labels)}" if "sweep" in workload.sets else "")
        self.log = log
        self.our_ms: float | None = None

    def add(self, who: str, row: Row) -> None:
        if who.startswith("clknn ") and self.our_ms is None:
            self.our_ms = row["on_device_ms"]
        ratio = row["on_device_ms"] / self.our_ms if self.our_ms else None
        cells = [figure(row["on_device_ms"]), figure(ratio)]
        cells += [f"{row['wrong_sets']}/{row['checked_queries']}", figure(row["host_to_host_ms"])]
        cells += [figure(row.get("build_ms")), notes(row | self.labels)]
        self.write(who, cells, row | {"ratio": ratio})

    def add_failure(self, who: str, error: BaseException) -> None:
        reason = " ".join(f"{type(error).__name__}: {error}".replace("|", "/").split())
        self.write(who, [""] * 5 + [reason[:300]], {"error": reason})

    def write(self, who: str, cells: list[str], fields: Row) -> None:
        print(line([self.title, self.labels["data"], who, *cells]), flush=True)
        self.log.append(self.labels | {"who": who} | fields)
