"""Threads, signals, forks, and machines that lack something."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support import all_distances, assert_same, best, grid, run_python

import clknn


def test_threads_share_an_index(random):
    points, queries = grid(random, 300, 12), grid(random, 20, 12)
    index, ks = clknn.Index(points), range(1, 9)
    with ThreadPoolExecutor(4) as pool:
        for k, found in zip(ks, pool.map(lambda k: index.search(queries[k:], k), ks), strict=True):
            assert_same(found, best(all_distances(points, queries[k:]), k))


@pytest.mark.parametrize("device", ["cpu", "host"])
def test_ctrl_c_ends_a_search_that_would_take_hours(device):
    # The timer's thread needs the GIL to send the signal.
    script = """
        import os, signal, threading
        import numpy as np
        import clknn

        signal.signal(signal.SIGINT, signal.default_int_handler)
        points = np.random.default_rng(0).random((50_000, 64), np.float32)
        index = clknn.Index(points, strategy="exact")
        index.search(points[:1], 1)
        queries = np.broadcast_to(np.zeros(64, np.uint8), (2_000_000, 64))
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            index.search(queries, 1)
        except KeyboardInterrupt:
            print("then", index.search(points[7:8], 1).indices)
    """
    assert run_python(script, CLKNN_DEVICE=device).stdout == "then [[7]]\n"


def test_a_forked_child_gets_an_error_or_uses_the_host():
    script = """
        import os
        import clknn

        rows = [[0.0], [1.0]]
        index = clknn.Index(rows)
        if os.fork() == 0:
            for search in (lambda: index.graph(1), lambda: clknn.knn(rows, rows, 1)):
                try:
                    search()
                except RuntimeError as error:
                    print("forked" in str(error))
            print(clknn.knn(rows, rows, 1, device="host").indices.tolist())
        else:
            assert os.wait()[1] == 0
    """
    assert run_python(script, CLKNN_DEVICE="cpu").stdout == "True\nTrue\n[[0], [1]]\n"


def test_without_a_driver_it_searches_quietly_and_needs_no_extras(tmp_path):
    script = """
        import sys
        import clknn

        print(clknn.knn([[0.0], [3.0]], [[2.0]], 1).indices, [d.kind for d in clknn.devices()])
        assert not {"torch", "sklearn", "scipy", "dask"} & sys.modules.keys()
    """
    finished = run_python(script, CLKNN_DEVICE="", OCL_ICD_VENDORS=str(tmp_path))
    assert (finished.stdout, finished.stderr) == ("[[1]] ['host']\n", "")


def test_the_number_of_threads_can_be_set():
    script = """
        import os
        import numpy as np
        import clknn

        rows, before = np.random.default_rng(0).random((3000, 64)), len(os.listdir("/proc/self/task"))
        for count in (0, 5):
            clknn.set_threads(count)
            assert (clknn.knn(rows, rows, 1).indices.ravel() == np.arange(3000)).all()
            print(len(os.listdir("/proc/self/task")) - before + 1)
    """
    assert run_python(script, CLKNN_DEVICE="host", CLKNN_THREADS="3").stdout == "3\n5\n"
    with pytest.raises(ValueError, match="4096"):
        clknn.set_threads(10**6)
