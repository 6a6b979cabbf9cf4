"""Times a job beside the best other tool for it, and prints a row for each."""

import argparse
import json
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from table import figure, line, markdown

# Both sides take turns, so that both meet the same drift of the machine.
TURNS, SECONDS_IN_A_TURN = 3, 0.05
MOST_NAPS, SECONDS_IN_A_NAP = 50, 0.02

COLUMNS = ["job", "clknn", "beside", "its time", "speed-up", "target"]

Call = Callable[[], object]


@dataclass
class Job:
    """Each call waits for its result. `target` is the least that the peer's time over ours may be."""

    name: str
    ours: Call
    peer: str
    theirs: Call
    target: float | None
    is_right: Callable[[], bool]
    rests: bool = False
    """Whether each turn waits until the threads of the last have stopped."""
    most_ms: float | None = None
    """The target, where that is a time."""


def milliseconds(call: Call) -> float:
    started = time.perf_counter()
    call()
    return 1e3 * (time.perf_counter() - started)


def rest() -> None:
    """The threads of BLAS and OpenMP spin for a while after a call, on the cores that the next needs."""
    for _ in range(MOST_NAPS):
        used = time.process_time()
        time.sleep(SECONDS_IN_A_NAP)
        if time.process_time() - used < SECONDS_IN_A_NAP / 10:
            return


def medians(*calls: Call, turns: int = TURNS, rests: bool = False) -> list[float]:
    times: list[list[float]] = [[] for _ in calls]
    for call, own in list(zip(calls, times, strict=True)) * turns:
        if rests:
            rest()
        end = time.perf_counter() + SECONDS_IN_A_TURN
        while time.perf_counter() < end:
            own.append(milliseconds(call))
    return [statistics.median(own) for own in times]


def run(job: Job) -> dict[str, Any]:
    first = [milliseconds(job.ours) for _ in range(2)]
    job.theirs()
    ours, theirs = medians(job.ours, job.theirs, rests=job.rests)
    row = {"job": job.name, "ms": ours, "first_ms": first, "peer": job.peer, "peer_ms": theirs}
    row |= {"target": job.target, "most_ms": job.most_ms, "is_right": bool(job.is_right())}
    calls = ", ".join(map(figure, first))
    print(line([*cells(row), calls, "yes" if row["is_right"] else "NO"]), flush=True)
    return row


def cells(row: Mapping[str, Any]) -> list[str]:
    ours, theirs = row["ms"], row["peer_ms"]
    if row["most_ms"]:
        target, is_met = f"{row['most_ms']:g} ms", ours <= row["most_ms"]
    else:
        target, is_met = f"{row['target']:.2g}", theirs >= row["target"] * ours
    times = [figure(ours), row["peer"], figure(theirs), figure(theirs / ours)]
    return [row["job"], *times, target if is_met else f"{target}, missed"]


def run_parts(description: str | None, parts: Mapping[str, Callable[[], Iterator[Job]]]) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--output", type=Path, help="add a line of JSON for each job to this file")
    arguments, are_right = parser.parse_args(), True
    print(markdown([*COLUMNS, "first calls", "right"], []))
    for name in arguments.parts:
        for job in parts[name]():
            row = run(job) | {"benchmark": parser.prog.split()[-1], "part": name}
            are_right &= row["is_right"]
            if arguments.output:
                with arguments.output.open("a") as file:
                    print(json.dumps(row), file=file)
    return 0 if are_right else 1
