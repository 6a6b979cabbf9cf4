"""Time the Python package on a CUDA machine, NumPy in and NumPy out, on dense-128.

Beside it run the Rust program, Faiss, torch and FlashLib, each with its points already on the GPU.
The last rows are single calls on CUDA tensors. The exit status is 1 if clknn gets a set wrong.
"""

import argparse
import contextlib
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import clknn  # type: ignore[import-not-found, unused-ignore]
import clknn.torch  # type: ignore[import-not-found, unused-ignore]
import numpy as np
from numpy.typing import NDArray

import judge
import on_gpu
import workloads
from contest import Problem, timed
from program import Program
from referee import Referee
from table import figure, line, markdown

Search = Callable[[], NDArray[Any]]

# The package and the program take turns, so that both meet the same drift of the machine.
TURNS, CALLS_IN_A_TURN = 5, 21
PEER_CALLS, TIMEOUT_S = 5, 120


def median_ms(search: Search, calls: int) -> float:
    search()
    return statistics.median(timed(search)[0] for _ in range(calls))


def other_searches(gpu: on_gpu.Gpu, problem: Problem) -> dict[str, Search]:
    from flashlib import flash_knn  # type: ignore[import-untyped, import-not-found, unused-ignore]

    points, queries, k = problem.points, problem.host_queries, problem.workload.k
    by_faiss = on_gpu.faiss_peer(problem.workload).build(points)
    by_torch = on_gpu.torch_peer(problem.workload).build(points)

    def by_flashlib() -> NDArray[Any]:
        distances, indices = flash_knn(gpu.put(queries), points, k)
        gpu.fetch(distances)
        return gpu.fetch(indices)

    def on_tensors() -> NDArray[Any]:
        return gpu.fetch(clknn.torch.knn(points, problem.queries, k).indices)

    return {
        "Faiss": lambda: by_faiss(queries)[1],
        "torch": lambda: gpu.fetch(by_torch(gpu.put(queries))[1]),
        "FlashLib": by_flashlib,
        "clknn.knn, with the build": lambda: clknn.knn(problem.host_points, queries, k).indices,
        "clknn.torch.knn on CUDA tensors, with the build": on_tensors,
    }


def compare(program: Program, workload: workloads.Workload) -> bool:
    """Whether clknn got every set right."""
    gpu, data = on_gpu.Gpu(), workload.default_data
    checked = workload.checked_rows(gpu.checked_queries)

    def rust_ms() -> float:
        return float(program.row(workload, data, "auto", checked)["host_to_host_ms"])

    # The first row also makes the arrays.
    rust_ms()
    problem = Referee(gpu, program.folder).problem(workload, data)
    truth = judge.true_neighbours(gpu, problem)
    index = clknn.Index(problem.host_points, device="gpu")

    def search() -> NDArray[Any]:
        return np.asarray(index.search(problem.host_queries, workload.k).indices)

    turns = [(rust_ms(), median_ms(search, CALLS_IN_A_TURN)) for _ in range(TURNS)]
    rust, ours = (statistics.median(times) for times in zip(*turns))

    def report(who: str, ms: float, search: Search) -> bool:
        wrong = judge.count_wrong_sets(search()[checked], truth)
        print(line([who, figure(ms), figure(ms / rust), f"{wrong}/{len(truth)}"]), flush=True)
        return wrong == 0 or not who.startswith("clknn")

    print(f"{gpu.describe()}\n")
    print(markdown(["who", "ms", "ratio", "wrong sets"], [["Rust", figure(rust), "1", ""]]))
    verdicts = [report("clknn.Index.search", ours, search)]
    for who, other in other_searches(gpu, problem).items():
        verdicts.append(report(who, median_ms(other, PEER_CALLS), other))
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clknn", default="target/release/clknn", help="the Rust program")
    path = parser.parse_args().clknn
    options = ["--device", "gpu", "--repeats", str(CALLS_IN_A_TURN)]
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Program(path, Path(folder), options, TIMEOUT_S)) as program,
    ):
        return 0 if compare(program, workloads.ask(path)["dense-128"]) else 1
