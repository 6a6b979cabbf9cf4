"""Time `auto` beside the host and the GPU that it chooses between, with NumPy arrays in and out.

The figures of `src/plan/link.rs` are right if `auto` is never far behind the faster of the two.
"""

import argparse
import functools
import itertools

import clknn  # type: ignore[import-not-found, unused-ignore]
import numpy as np

from contest import Repeats
from table import figure, line, markdown

POINTS, QUERIES, DIMENSIONS, K = (1000, 30_000, 500_000), (1, 30, 3000), (3, 32, 384), 10
DEVICES = ("host", "gpu", "auto")


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    random, repeats = np.random.default_rng(0), Repeats(15, 100)
    # What `auto` loses until its GPU starts is not timed here.
    clknn.Index(random.random((100_000, 128), np.float32), device="auto").prepare(10_000, K)
    print(markdown(["n, m, d", "index", *DEVICES, "auto ran on", "over the best"], []))
    for n, d in itertools.product(POINTS, DIMENSIONS):
        points = random.standard_normal((n, d), np.float32)
        indexes = [clknn.Index(points, device=device, copy=False) for device in DEVICES]
        for m in QUERIES:
            queries = random.standard_normal((m, d), np.float32)
            for index in indexes:
                index.prepare(m, K)
            kept = [functools.partial(index.search, queries, K) for index in indexes]
            once = [functools.partial(clknn.knn, points, queries, K, device=on) for on in DEVICES]
            for name, calls in ("kept", kept), ("used once", once):
                side = [call().report.device for call in calls][-1].split()[0]
                times = [repeats.median_ms(call) for call in calls]
                cells = [*map(figure, times), side, figure(times[-1] / min(times[:-1]))]
                print(line([f"{n}, {m}, {d}", name, *cells]), flush=True)
    return 0
