"""A brute-force oracle, and a way to run a script in a process of its own."""

import os
import subprocess
import sys
import textwrap

import numpy as np
from numpy.testing import assert_array_equal


def grid(random, *shape, dtype=np.float32):
    """Small integers: they tie often, and NumPy's float64 sums of them are exact."""
    return random.integers(0, 16, shape).astype(dtype)


def all_distances(points, queries):
    differences = queries[..., None, :].astype(float) - points[..., None, :, :].astype(float)
    return np.sqrt((differences**2).sum(-1))


def best(distances, k):
    """Infinite distances stand for pairs that are left out."""
    indices = np.argsort(distances, kind="stable")[..., :k]
    kept = np.take_along_axis(distances, indices, -1)
    return np.where(np.isinf(kept), -1, indices), kept


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert_array_equal(ours, theirs, strict=True)


def run_python(script, **environment):
    finished = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert finished.returncode == 0, finished.stderr
    return finished
