#!/usr/bin/env python3
"""Time clknn beside its peers on the same arrays, and judge all by float64 brute force.

On a CUDA GPU the peers are Faiss, torch, FlashLib, KeOps and cupy-knn; on a CPU, faiss-cpu and
SciPy. The exit status is 1 if clknn fails or gets a set wrong.
"""

import argparse
import contextlib
import functools
import importlib.util
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import data
import judge
import summary
import table
import targets
import workloads
from contest import Machine, Problem, Result
from on_cpu import Cpu
from workloads import Workload

PEERS = ["faiss", "torch", "flashlib", "keops", "cupy-knn", "scipy"]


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
    add("--peers", type=list_of(PEERS), default=PEERS, help=f"{','.join(PEERS)} or ''")
    add("--data", type=list_of(data.KINDS), help=",".join(data.KINDS))
    add("--repeats", type=int, default=5, help="timed calls behind each median (default: 5)")
    add("--output", type=Path, help="write a line of JSON for each row to this file")
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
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


@dataclass
class Run:
    arguments: argparse.Namespace
    machine: Machine
    log: table.Log

    def clknn(self, strategy: str, options: list[str]) -> Result:
        command = [self.arguments.clknn, "bench", "--json", "--device", self.arguments.device]
        command += ["--strategy", strategy, "--repeats", str(self.arguments.repeats), *options]
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        if finished.returncode != 0:
            raise RuntimeError(f"exit status {finished.returncode}: {finished.stderr}")
        sys.stderr.write(finished.stderr)
        row = json.loads(finished.stdout)
        del row["identical"]
        times = row["on_device_ms"], row["host_to_host_ms"], row["build_ms"]
        return Result(np.empty(0), *times, details=row)

    def clknn_on_files(self, strategy: str, folder: Path, problem: Problem) -> Result:
        workload = problem.workload
        options = ["--check", "0", "-k", str(workload.k), "--metric", workload.metric]
        for name in ["points", "indices"] + ([] if workload.is_self_search else ["queries"]):
            options += [f"--{name}", str(folder / f"{name}.npy")]
        if workload.clouds:
            options += ["--batch", str(workload.clouds)]
        result = self.clknn(strategy, options)
        indices = np.load(folder / "indices.npy", mmap_mode="r")
        result.indices = np.array(indices[problem.checked_rows])
        (folder / "indices.npy").unlink()
        return result

    def alone(self, workload: Workload, kind: str) -> None:
        rows = table.Rows(workload, kind, self.log)
        options = [workload.name, "--data", kind, "--check", str(self.machine.checked_queries)]
        for strategy in self.arguments.strategies.split(","):
            try:
                result = self.clknn(strategy, options)
            except RuntimeError as error:
                rows.add_failure(f"clknn {strategy}", error)
            else:
                check = result.details["wrong_sets"], result.details["checked_queries"]
                rows.add(f"clknn {strategy}", result, *check)

    def contest(self, problem: Problem, kind: str, folder: Path, truth: NDArray[np.int64]) -> None:
        contenders: dict[str, Callable[[Problem], Result]] = {
            f"clknn {strategy}": functools.partial(self.clknn_on_files, strategy, folder)
            for strategy in self.arguments.strategies.split(",")
        }
        peers = self.machine.peers(problem.workload)
        contenders |= {name: run for name, run in peers.items() if name in self.arguments.peers}
        rows = table.Rows(problem.workload, kind, self.log)
        for who, run in contenders.items():
            try:
                result = run(problem)
                rows.add(who, result, judge.count_wrong_sets(result.indices, truth), len(truth))
            except (Exception, SystemExit) as error:  # noqa: BLE001 (a peer may fail in any way)
                rows.add_failure(who, error)
            self.machine.release_memory()

    def group(self, group: list[Workload], kind: str) -> None:
        """Runs workloads that share their points. Each takes the first of the same queries."""
        machine = self.machine
        widest = replace(group[0], m=max(each.m for each in group), k=max(each.k for each in group))
        points, queries = data.for_workload(machine, kind, widest)
        host_points, host_queries = machine.fetch(points), machine.fetch(queries)
        truth = judge.true_neighbours(machine, widest, points, queries)
        machine.release_memory()

        size = host_points.nbytes + host_queries.nbytes + 8 * widest.m * widest.k
        with scratch_folder(size) as name:
            folder = Path(name)
            np.save(folder / "points.npy", host_points)
            for workload in group:
                m, checked = workload.m, judge.checked_rows(machine, workload)
                np.save(folder / "queries.npy", host_queries[:m])
                arrays = points, queries[:m], host_points, host_queries[:m]
                problem = Problem(workload, *arrays, checked, self.arguments.repeats)
                self.contest(problem, kind, folder, truth[:m, : workload.k])


def main() -> int:
    arguments = parse_arguments()
    machine = choose_machine(arguments.device)
    arguments.device = arguments.device or machine.kind
    named = [workloads.BY_NAME[name] for names in arguments.workloads for name in names]
    groups = workloads.in_groups(
        named or {"cpu": workloads.CPU, "gpu": workloads.GPU}[machine.kind]
    )

    print(f"clknn on --device {arguments.device}; peers on {machine.describe()}\n")
    print(table.markdown(table.COLUMNS, []), flush=True)
    with arguments.output.open("w") if arguments.output else contextlib.nullcontext() as output:
        run = Run(arguments, machine, table.Log(machine, output))
        for group in groups:
            for kind in arguments.data or [group[0].default_data]:
                if group[0].has_peers:
                    run.group(group, kind)
                else:
                    run.alone(group[0], kind)
    print(f"\n{summary.tables(targets.standings(run.log.rows))}")
    ours = [row for row in run.log.rows if row["who"].startswith("clknn ")]
    return 0 if all(row.get("wrong_sets") == 0 for row in ours) else 1


if __name__ == "__main__":
    sys.exit(main())
