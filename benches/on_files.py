"""Time clknn beside Faiss on a GPU, on points and queries from .npy files of float32.

The exit status is 1 if clknn gets a set wrong.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import judge
from contest import Problem, Repeats, time_peer
from on_gpu import Gpu, faiss_peer
from table import figure, line, markdown
from workloads import Workload

REPEATS = Repeats(most=9, time_limit_ms=100)


def compare(program: str, points_file: Path, queries_file: Path, k: int) -> bool:
    machine, points, queries = Gpu(), np.load(points_file), np.load(queries_file)
    (n, d), name = points.shape, points_file.stem
    workload = Workload(name, (), n, len(queries), d, k, "euclidean", "f32", False, None, True, "")
    problem = Problem(workload, machine.put(points), machine.put(queries), points, queries)
    truth = judge.true_neighbours(machine, problem)
    theirs, their_indices = time_peer(machine, problem, faiss_peer(workload), REPEATS)

    with tempfile.TemporaryDirectory() as folder:
        found = Path(folder, "indices.npy")
        files = ["--points", points_file, "--queries", queries_file, "--indices", found]
        options = f"-k {k} --device gpu --check 0 --repeats {REPEATS.most} --json".split()
        command = [program, "bench", *map(str, files), *options]
        ours = json.loads(subprocess.check_output(command, env=os.environ))
        wrong = judge.count_wrong_sets(np.load(found)[: len(truth)], truth)

    cells = [name, ours["strategy"]]
    for time in ("on_device_ms", "host_to_host_ms"):
        cells += map(figure, (ours[time], theirs[time], theirs[time] / ours[time]))
    print(line([*cells, str(wrong), str(judge.count_wrong_sets(their_indices, truth))]), flush=True)
    return wrong == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="points, queries, points, queries, ...")
    parser.add_argument("-k", type=int, default=10)
    parser.add_argument("--clknn", default="target/release/clknn", help="the program")
    arguments = parser.parse_args()
    if len(arguments.files) % 2:
        parser.error("each file of points needs a file of queries after it")
    columns = ["points", "strategy", "ms", "Faiss", "speed-up", "host ms", "Faiss", "speed-up"]
    print(markdown([*columns, "wrong sets", "Faiss's"], []))
    pairs = zip(arguments.files[::2], arguments.files[1::2])
    return 0 if all([compare(arguments.clknn, *pair, arguments.k) for pair in pairs]) else 1  # noqa: C419
