"""Time clknn beside its peers on the same arrays, and judge all by float64 brute force.

On a CUDA GPU the peers are Faiss, torch, FlashLib, KeOps and cupy-knn; on a CPU, faiss-cpu, SciPy
and scikit-learn. The exit status is 1 if clknn fails, gets a set wrong, or leaves a workload out.
"""

import argparse
import contextlib
import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import on_cpu
import summary
import sweep
import table
import targets
import workloads
from contest import Repeats
from judge import count_wrong_sets
from program import Program
from referee import Referee, Remote
from workloads import Workload

PEERS = ["faiss", "torch", "flashlib", "keops", "cupy-knn", "scipy", "sklearn"]
DEFAULT_SETS = {"gpu": ["gpu", "variants"], "cpu": ["cpu"]}
# The program's own check takes the slowest strategy, so it gets fewer queries than the judge.
SELF_CHECKED_QUERIES = 200


def with_commas(text: str) -> list[str]:
    return [name for name in text.split(",") if name]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", type=with_commas, help="workloads or sets of `clknn bench`")
    add("--clknn", default="target/release/clknn", help="the program (default: %(default)s)")
    add("--device", help="clknn's selector (default: gpu if there is one, else host)")
    add("--strategies", type=with_commas, help="default: auto, and in the sweep the likely ones")
    add("--peers", type=with_commas, default=PEERS, help=f"{','.join(PEERS)} or ''")
    add("--peers-on", choices=["gpu", "cpu"], help="with no card, gpu tries torch on the CPU")
    add("--data", type=with_commas, help="kinds of points, as for `clknn bench`")
    add("--repeats", type=int, default=15, help="the most calls in a median (default: 15)")
    add(
        "--time-limit",
        type=int,
        metavar="MS",
        help="the time that ends them (default: 50; CPU 1000)",
    )
    add("--new-engines", action="store_true", help="one a row, for first calls and peak memory")
    add("--timeout", type=float, default=120, metavar="S", help="for one row (default: 120)")
    add("--stop-after", type=float, metavar="S", help="start no workload after so many seconds")
    add("--output", type=Path, help="write a line of JSON for each row to this file")
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    for name in set(arguments.peers) - set(PEERS):
        parser.error(f"{name} is not one of {', '.join(PEERS)}")
    if not shutil.which(arguments.clknn):
        parser.error(f"{arguments.clknn} is not a program; build it, or give --clknn")
    arguments.known = workloads.ask(arguments.clknn)
    arguments.workloads = [name for names in arguments.workloads for name in names]
    try:
        workloads.choose(arguments.known, arguments.workloads)
    except LookupError as error:
        parser.error(str(error))
    return arguments


@contextlib.contextmanager
def scratch_folder(size: int) -> Iterator[Path]:
    memory = Path("/dev/shm")
    has_room = memory.is_dir() and shutil.disk_usage(memory).free > 1.3 * size
    with tempfile.TemporaryDirectory(prefix="clknn-", dir=memory if has_room else None) as name:
        yield Path(name)


@dataclass
class Run:
    arguments: argparse.Namespace
    program: Program
    # None if there are no peers.
    referee: Remote | None
    checked_queries: int
    repeats: Repeats
    log: table.Log

    def workload(self, workload: Workload, data: str) -> None:
        rows = table.Rows(workload, data, self.log)
        referee = self.referee if workload.is_plain else None
        checked = workload.checked_rows(self.checked_queries) if referee else None
        truth: NDArray[np.int64] | None = None

        def judged(indices: NDArray[Any]) -> dict[str, int]:
            nonlocal truth
            assert referee
            truth = referee.call(Referee.truth, workload, data) if truth is None else truth
            return {"wrong_sets": count_wrong_sets(indices, truth), "checked_queries": len(truth)}

        def run_clknn(strategy: str, is_optional: bool = False) -> str | None:
            """Returns the strategy that ran."""
            try:
                row = self.program.row(workload, data, strategy, checked)
                row |= judged(self.program.indices(workload.k)) if referee else {}
            except RuntimeError as error:
                if not (is_optional and isinstance(error, NotImplementedError)):
                    rows.add_failure(f"clknn {strategy}", error)
                return None
            rows.add(f"clknn {strategy}", row)
            return str(row["strategy"])

        ran = [run_clknn(strategy) for strategy in self.arguments.strategies or ["auto"]]
        if workload.is_in_a_sweep and not self.arguments.strategies:
            for strategy in sweep.likely_strategies(self.log.labels["machine"], workload):
                if strategy not in ran:
                    run_clknn(strategy, is_optional=True)
        # Until a row of clknn's has succeeded, the folder may hold another workload's arrays.
        if not referee or truth is None:
            return
        for name in referee.call(Referee.peer_names, workload):
            if name in self.arguments.peers:
                try:
                    times, indices = referee.call(Referee.time, name, workload, data, self.repeats)
                    rows.add(name, times | judged(indices))
                except RuntimeError as error:
                    rows.add_failure(name, error)


def has_gpu(program: str) -> bool:
    listing = subprocess.run([program, "devices", "--json"], capture_output=True, check=True)
    return any(device["kind"].endswith("gpu") for device in json.loads(listing.stdout))


def prepare(
    arguments: argparse.Namespace, cleanup: contextlib.ExitStack
) -> tuple[Run, list[Workload]]:
    names = arguments.workloads or [name for sets in DEFAULT_SETS.values() for name in sets]
    size = max(each.array_bytes for each in workloads.choose(arguments.known, names))
    folder = cleanup.enter_context(scratch_folder(size))

    kind = arguments.peers_on or ("cpu" if arguments.device in ("cpu", "host") else None)
    referee, peers_on, checked_queries = None, "nothing", SELF_CHECKED_QUERIES
    if arguments.peers:
        referee = Remote(kind, folder, arguments.timeout)
        cleanup.callback(referee.close)
        kind, peers_on, checked_queries = referee.call(Referee.describe)
    kind = kind or ("gpu" if has_gpu(arguments.clknn) else "cpu")
    device = arguments.device or {"gpu": "gpu", "cpu": "host"}[kind]
    print(f"clknn on --device {device}; peers on {peers_on}\n")

    # A processor's calls are longer and less steady than a card's.
    time_limit = (
        {"gpu": 50, "cpu": 1000}[kind] if arguments.time_limit is None else arguments.time_limit
    )
    repeats = Repeats(arguments.repeats, time_limit)
    options = ["--device", device, "--check", str(SELF_CHECKED_QUERIES)]
    options += ["--repeats", str(repeats.most), "--time-limit", str(time_limit)]
    options += [] if arguments.new_engines else ["--one-engine"]
    program = Program(arguments.clknn, folder, options, arguments.timeout)
    cleanup.callback(program.close)

    output = cleanup.enter_context(arguments.output.open("w")) if arguments.output else None
    log = table.Log({"machine": kind, "peers_on": peers_on, "has_vnni": on_cpu.has_vnni()}, output)
    chosen = workloads.choose(arguments.known, arguments.workloads or DEFAULT_SETS[kind])
    baselines = [targets.BASELINES[each.name] for each in chosen if each.name in targets.BASELINES]
    chosen = workloads.choose(arguments.known, [each.name for each in chosen] + baselines)
    return Run(arguments, program, referee, checked_queries, repeats, log), chosen


def main() -> int:
    started, arguments = time.monotonic(), parse_arguments()
    left_out = []
    with contextlib.ExitStack() as cleanup:
        run, chosen = prepare(arguments, cleanup)
        print(table.markdown(table.COLUMNS, []), flush=True)
        for data in arguments.data or [None]:
            for workload in chosen:
                if arguments.stop_after and time.monotonic() - started > arguments.stop_after:
                    left_out.append(workload.name)
                else:
                    run.workload(workload, data or workload.default_data)
    standings = targets.standings(run.log.rows)
    for each in standings:
        summary.record(each)
    print(f"\n{summary.tables(standings)}")
    print(f"\nThe run took {time.monotonic() - started:.0f} s.")
    if left_out:
        print(f"Left out for want of time: {' '.join(left_out)}")
    ours = [row for row in run.log.rows if row["who"].startswith("clknn ")]
    return 0 if all(row.get("wrong_sets") == 0 for row in ours) and not left_out else 1
