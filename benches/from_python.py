#!/usr/bin/env python3
"""Time the Python package on a CUDA machine, NumPy in and NumPy out, on dense-128.

Beside it run the Rust program, Faiss, torch and FlashLib, each with its points already on the GPU.
The last rows are single calls on CUDA tensors. The exit status is 1 if clknn gets a set wrong.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import clknn  # type: ignore[import-not-found, unused-ignore]
import clknn.torch  # type: ignore[import-not-found, unused-ignore]
import numpy as np
from numpy.typing import NDArray

import data
import judge
import on_gpu
from contest import Problem, timed
from table import figure, line, markdown
from workloads import DENSE_128

Search = Callable[[], NDArray[Any]]

# The package and the program take turns, so that both meet the same drift of the machine.
TURNS, CALLS_IN_A_TURN = 5, 21


def median_ms(search: Search, calls: int) -> float:
    search()
    return statistics.median(timed(search)[0] for _ in range(calls))


def rust_ms(program: str, folder: Path, k: int) -> float:
    command = [program, "bench", "--json", "--device", "gpu", "--check", "0", "-k", str(k)]
    command += ["--points", f"{folder}/points.npy", "--queries", f"{folder}/queries.npy"]
    command += ["--repeats", str(CALLS_IN_A_TURN)]
    # Some OpenCL loaders cut OCL_ICD_FILENAMES short as they read it, and Python's copy is whole.
    output = subprocess.check_output(command, env=os.environ)
    return float(json.loads(output)["host_to_host_ms"])


def beside_rust(program: str, problem: Problem, search: Search) -> tuple[float, float]:
    """The package's time and the program's."""
    ours, rust = [], []
    with tempfile.TemporaryDirectory() as name:
        np.save(Path(name, "points.npy"), problem.host_points)
        np.save(Path(name, "queries.npy"), problem.host_queries)
        for _ in range(TURNS):
            rust.append(rust_ms(program, Path(name), problem.k))
            ours.append(median_ms(search, CALLS_IN_A_TURN))
    return statistics.median(ours), statistics.median(rust)


def other_searches(gpu: on_gpu.Gpu, problem: Problem) -> dict[str, Search]:
    from flashlib import flash_knn  # type: ignore[import-untyped, import-not-found, unused-ignore]

    points, queries, k = problem.points, problem.host_queries, problem.k
    faiss, resources = on_gpu.load_faiss()
    flat = faiss.GpuIndexFlatL2(resources, problem.workload.d)
    flat.add(problem.host_points)
    by_torch = on_gpu.torch_search(points, k)

    def by_flashlib() -> NDArray[Any]:
        distances, indices = flash_knn(gpu.put(queries), points, k)
        gpu.fetch(distances)
        return gpu.fetch(indices)

    def on_tensors() -> NDArray[Any]:
        return gpu.fetch(clknn.torch.knn(points, problem.queries, k).indices)

    return {
        "Faiss": lambda: flat.search(queries, k)[1],
        "torch": lambda: gpu.fetch(by_torch(gpu.put(queries))),
        "FlashLib": by_flashlib,
        "clknn.knn, with the build": lambda: clknn.knn(problem.host_points, queries, k).indices,
        "clknn.torch.knn on CUDA tensors, with the build": on_tensors,
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clknn", default="target/release/clknn", help="the Rust program")
    program = parser.parse_args().clknn

    gpu = on_gpu.Gpu()
    points, queries = data.for_workload(gpu, "normal", DENSE_128)
    checked = judge.checked_rows(gpu, DENSE_128)
    truth = judge.true_neighbours(gpu, DENSE_128, points, queries)
    problem = Problem(DENSE_128, points, queries, gpu.fetch(points), gpu.fetch(queries), checked, 5)
    index = clknn.Index(problem.host_points, device="gpu")

    def search() -> NDArray[Any]:
        return np.asarray(index.search(problem.host_queries, problem.k).indices)

    def report(who: str, ms: float, search: Search) -> bool:
        wrong = judge.count_wrong_sets(search()[checked], truth)
        print(line([who, figure(ms), figure(ms / rust), f"{wrong}/{len(truth)}"]), flush=True)
        return wrong == 0 or not who.startswith("clknn")

    ours, rust = beside_rust(program, problem, search)
    print(f"{gpu.describe()}\n")
    print(markdown(["who", "ms", "ratio", "wrong sets"], [["Rust", figure(rust), "1", ""]]))
    verdicts = [report("clknn.Index.search", ours, search)]
    for who, other in other_searches(gpu, problem).items():
        verdicts.append(report(who, median_ms(other, problem.repeats), other))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
