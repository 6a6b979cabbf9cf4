#!/usr/bin/env python3
"""Time clknn beside its peers on the same arrays, and judge all by float64 brute force.

On a CUDA GPU the peers are Faiss, torch and FlashLib; on a CPU, faiss-cpu. The exit status is 1 if
clknn fails or gets a set wrong.
"""

import argparse
import contextlib
import importlib.util
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TextIO

import numpy as np

import table
import workloads
from contest import Machine, Problem, Result, true_neighbours
from on_cpu import Cpu
from workloads import Workload


def list_of(choices: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = [name for name in text.split(",") if name]
        for name in set(names) - set(choices):
            raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join(choices)}")
        return names

    return parse


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", type=list_of(workloads.BY_NAME), help=" ".join(workloads.BY_NAME))
    add("--clknn", default="target/release/clknn", help="the program (default: %(default)s)")
    add("--device", help="clknn's selector (default: gpu if torch finds one, else cpu)")
    add("--strategies", default="auto", help="clknn's strategies, with commas (default: auto)")
    add("--peers", type=list_of(["faiss", "torch", "flashlib"]), help="faiss,torch,flashlib or ''")
    add("--data", type=list_of(workloads.KINDS), default="normal", help=",".join(workloads.KINDS))
    add("--output", type=Path, help="write a line of JSON for each row to this file")
    arguments = parser.parse_args()
    if not shutil.which(arguments.clknn):
        parser.error(f"{arguments.clknn} is not a program; build it, or give --clknn")
    return arguments


def choose_machine(device: str | None) -> Machine:
    if device not in ("cpu", "host") and importlib.util.find_spec("torch"):
        from on_gpu import Gpu

        if Gpu.is_present():
            return Gpu()
    return Cpu()


def scratch_folder(size: int) -> "tempfile.TemporaryDirectory[str]":
    memory = Path("/dev/shm")
    has_room = memory.is_dir() and shutil.disk_usage(memory).free > 1.1 * size
    return tempfile.TemporaryDirectory(prefix="clknn-", dir=memory if has_room else None)


def run_clknn(arguments: argparse.Namespace, folder: Path, k: int, strategy: str) -> Result:
    command = [arguments.clknn, "bench", "--json", "--check", "0", "-k", str(k)]
    command += ["--device", arguments.device, "--strategy", strategy]
    for name in ("points", "queries", "indices"):
        command += [f"--{name}", str(folder / f"{name}.npy")]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    if finished.returncode != 0:
        raise RuntimeError(f"exit status {finished.returncode}: {finished.stderr}")
    sys.stderr.write(finished.stderr)
    row = json.loads(finished.stdout)
    del row["identical"]
    indices = np.load(folder / "indices.npy", mmap_mode="r")
    return Result(indices, row["on_device_ms"], row["host_to_host_ms"], row["build_ms"], row)


def run_ours(arguments: argparse.Namespace, folder: Path, k: int, rows: table.Rows) -> bool:
    passed = True
    for strategy in arguments.strategies.split(","):
        who = f"clknn {strategy}"
        try:
            passed &= rows.add(who, run_clknn(arguments, folder, k, strategy), ours=True) == 0
        except RuntimeError as error:
            rows.add_failure(who, error)
            passed = False
        (folder / "indices.npy").unlink(missing_ok=True)
    return passed


def run_peers(
    machine: Machine, chosen: list[str] | None, problem: Problem, rows: table.Rows
) -> None:
    for name, run in machine.peers().items():
        if chosen is None or name in chosen:
            try:
                rows.add(name, run(problem), ours=False)
            except Exception as error:  # noqa: BLE001 (a peer may fail in any way)
                rows.add_failure(name, error)
            machine.release_memory()


def run_group(
    arguments: argparse.Namespace,
    machine: Machine,
    data: str,
    group: list[Workload],
    output: TextIO | None,
) -> bool:
    """Runs workloads that share their points. Each takes the first of the same queries."""
    n, d = group[0].n, group[0].d
    m, k = max(workload.m for workload in group), max(workload.k for workload in group)
    points, queries = workloads.generate(machine, data, n, m, d)
    host_points, host_queries = machine.fetch(points), machine.fetch(queries)
    truth = true_neighbours(machine, points, queries[: machine.checked_queries], k)
    machine.release_memory()

    passed = True
    with scratch_folder(host_points.nbytes + host_queries.nbytes + 8 * m * k) as name:
        folder = Path(name)
        np.save(folder / "points.npy", host_points)
        for workload in group:
            m, k = workload.m, workload.k
            np.save(folder / "queries.npy", host_queries[:m])
            rows = table.Rows(workload, data, truth[:m, :k], output)
            passed &= run_ours(arguments, folder, k, rows)
            problem = Problem(points, queries[:m], host_points, host_queries[:m], k)
            run_peers(machine, arguments.peers, problem, rows)
    return passed


def main() -> int:
    arguments = parse_arguments()
    machine = choose_machine(arguments.device)
    on_cpu = isinstance(machine, Cpu)
    arguments.device = arguments.device or ("cpu" if on_cpu else "gpu")
    named = [workloads.BY_NAME[name] for names in arguments.workloads for name in names]
    groups: dict[tuple[int, int], list[Workload]] = {}
    for workload in named or (workloads.CPU if on_cpu else workloads.GPU):
        groups.setdefault((workload.n, workload.d), []).append(workload)

    print(f"clknn on --device {arguments.device}; peers on {machine.describe()}\n")
    table.print_header()
    with arguments.output.open("w") if arguments.output else contextlib.nullcontext() as output:
        passed = [
            run_group(arguments, machine, data, group, output)
            for data in arguments.data
            for group in groups.values()
        ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
