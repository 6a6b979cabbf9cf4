"""Times a job beside the best other tool for it, and prints a row for each."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from figures import COLUMNS, Figure
from table import figure, line, markdown

# Both sides take turns, so that both meet the same drift of the machine.
TURNS, SECONDS_IN_A_TURN = 3, 0.05
MOST_NAPS, SECONDS_IN_A_NAP = 50, 0.02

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


def run(job: Job, part: str) -> bool:
    first = ", ".join(figure(milliseconds(job.ours)) for _ in range(2))
    job.theirs()
    ours, theirs = medians(job.ours, job.theirs, rests=job.rests)
    own = Figure(job.name, ours, job.peer, theirs, job.target, job.most_ms, bool(job.is_right()))
    own.record(part)
    print(line([*own.cells(), first, "yes" if own.is_right else "NO"]), flush=True)
    return own.is_right


def run_parts(description: str | None, parts: Mapping[str, Callable[[], Iterator[Job]]]) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="+", choices=parts)
    names = parser.parse_args().parts
    print(markdown([*COLUMNS, "first calls", "right"], []))
    verdicts = [run(job, name) for name in names for job in parts[name]()]
    return 0 if all(verdicts) else 1
