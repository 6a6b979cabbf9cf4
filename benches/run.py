#!/usr/bin/env python3
"""Runs one of the benchmarks. Each has its own --help."""

import argparse
import importlib
import os
import sys
from pathlib import Path

from figures import RECORDING

BENCHMARKS = {
    "peers": ("peers", "the named workloads and random shapes, beside other libraries"),
    "files": ("on_files", "your own arrays, beside Faiss on a GPU"),
    "numpy": ("from_python", "the Python package on a GPU, with NumPy in and out"),
    "tensors": ("on_tensors", "CUDA tensors, beside torch.cdist"),
    "trees": ("beside_scipy", "one query and 3-D graphs, beside cKDTree"),
    "cliffs": ("cliffs", "filters, awkward data and radius searches"),
    "within-host": (
        "within_on_host",
        "radii and clusters on the processor, beside their specialists",
    ),
    "once-host": ("once_on_host", "arrays that are used once and small calls, on the processor"),
    "within-gpu": ("within_on_gpu", "the same on a GPU, with periodic graphs"),
    "once-gpu": ("once_on_gpu", "nearest centres, few queries and training steps, on tensors"),
    "structure": ("with_structure", "graphs of clusters, sheets and series, on the processor"),
    "structure-gpu": ("structure_on_gpu", "the same on a GPU, with far clusters"),
    "collection": ("changing", "a Collection as it changes"),
    "filters": ("filtering", "tenants, ids to leave out and candidates, on any device"),
    "stand-ins": ("standing_in", "clknn.faiss beside Faiss, and each stand-in beside an Index"),
    "routes": ("routes", "the choice between the host and a GPU"),
    "publish": ("publish", "the tables of the manual's page, from files of figures"),
}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name:14}{topic}" for name, (_, topic) in BENCHMARKS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--figures", type=Path, help="add the figures to this file, for publish")
    parser.add_argument("benchmark", choices=BENCHMARKS, metavar="BENCHMARK")
    parser.add_argument("own", nargs=argparse.REMAINDER, help="its own arguments")
    arguments = parser.parse_args()
    name = arguments.benchmark
    disabled = os.environ.get("CLKNN_DISABLE")
    RECORDING.path = arguments.figures
    RECORDING.benchmark = f"{name} without {disabled}" if disabled else name
    sys.argv = [f"{sys.argv[0]} {name}", *arguments.own]
    # Each needs libraries of its own, so only the one that is asked for is imported.
    status: int = importlib.import_module(BENCHMARKS[name][0]).main()
    return status


if __name__ == "__main__":
    sys.exit(main())
