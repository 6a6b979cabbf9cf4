"""Times a job beside the best other tool for it, and prints a row for each."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from table import figure, line, markdown

# Both sides take turns, so that both meet the same drift of the machine.
TURNS, SECONDS_IN_A_TURN = 3, 0.05

Call = Callable[[], object]


@dataclass
class Job:
    """Each call waits for its result. `target` is the least that the peer's time over ours may be."""

    name: str
    ours: Call
    peer: str
    theirs: Call
    target: float
    is_right: Callable[[], bool]
    rest: float = 0
    """The seconds before each turn, in which the threads of the last can stop spinning."""


def milliseconds(call: Call) -> float:
    started = time.perf_counter()
    call()
    return 1e3 * (time.perf_counter() - started)


def medians(*calls: Call, turns: int = TURNS, rest: float = 0) -> list[float]:
    times: list[list[float]] = [[] for _ in calls]
    for call, own in list(zip(calls, times, strict=True)) * turns:
        time.sleep(rest)
        end = time.perf_counter() + SECONDS_IN_A_TURN
        while time.perf_counter() < end:
            own.append(milliseconds(call))
    return [statistics.median(own) for own in times]


def run(job: Job) -> bool:
    first = ", ".join(figure(milliseconds(job.ours)) for _ in range(2))
    job.theirs()
    ours, theirs = medians(job.ours, job.theirs, rest=job.rest)
    is_right = job.is_right()
    verdict = f"{job.target:.2g}: {'met' if theirs >= job.target * ours else 'missed'}"
    cells = [
        job.name,
        figure(ours),
        first,
        job.peer,
        figure(theirs),
        figure(theirs / ours),
        verdict,
    ]
    print(line([*cells, "yes" if is_right else "NO"]), flush=True)
    return is_right


def run_parts(description: str | None, parts: Mapping[str, Callable[[], Iterator[Job]]]) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="+", choices=parts)
    names = parser.parse_args().parts
    columns = ["job", "ms", "first calls", "beside", "its ms", "speed-up", "target", "right"]
    print(markdown(columns, []))
    verdicts = [run(job) for name in names for job in parts[name]()]
    return 0 if all(verdicts) else 1
