import os
import signal

import dask.array as da
import numpy as np
import pytest
from distributed import Client, WorkerPlugin
from support import assert_same, grid

import clknn
import clknn.dask


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "dot"])
@pytest.mark.parametrize("k", [1, 7, 60])
def test_uneven_blocks_merge_to_the_same_bits(random, metric, k):
    points, queries = grid(random, 60, 3) % 3 + 1, random.normal(size=(9, 3))
    blocks = da.from_array(points, chunks=((1, 0, 20, 4, 5, 5, 5, 17, 3), 2))
    options = {"metric": metric, "device": "host"}
    found = clknn.dask.knn(blocks, da.from_array(queries, chunks=(4, 1)), k, **options)
    assert found.indices.shape == (9, k)
    assert_same(found.compute(), clknn.knn(points, queries, k, **options))


@pytest.mark.parametrize("count", [0, 2])
def test_one_block_and_numpy_queries(random, count):
    points, queries = grid(random, 300, 12), grid(random, count, 12)
    assert_same(clknn.dask.knn(points, queries, 3).compute(), clknn.knn(points, queries, 3))


def test_a_lazy_result_ignores_later_changes_to_the_arrays():
    points, queries = np.array([[0.0], [10.0]]), np.array([[1.0]])
    found = clknn.dask.knn(points, queries, 1, device="host")
    points[0], queries[0] = 100, 9
    assert [each.tolist() for each in found.compute()] == [[[0]], [[1.0]]]


def test_errors_speak_of_the_whole_array():
    values = np.ones((10, 2))
    values[7, 1] = np.nan
    points = da.from_array(values, chunks=5)
    with pytest.raises(ValueError, match="number of points, 10"):
        clknn.dask.knn(points, [[0, 0]], 11)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        clknn.dask.knn(points[points[:, 0] > 0], [[0, 0]], 1)
    with pytest.raises(ValueError, match=r"row 2, column 1.*from point 5"):
        clknn.dask.knn(points, [[0, 0]], 1, device="host").compute()


class DieInSecondSearch(WorkerPlugin):
    """Gives each worker its own device, and kills the first once, as it starts its second block."""

    def __init__(self, folder):
        self.folder, self.started = folder, 0

    def setup(self, worker):
        self.worker = worker.name
        os.environ["CLKNN_DEVICE"] = ["cpu", "host"][worker.name]

    def transition(self, key, start, finish, **_):
        if finish == "executing" and "clknn-search" in str(key):
            (self.folder / f"searched on {self.worker}").touch()
            self.started += 1
            if (self.worker, self.started) == (0, 2) and not (self.folder / "killed").exists():
                (self.folder / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)


def test_a_cluster_that_loses_a_worker_gives_the_same_bits(random, tmp_path):
    points = da.random.default_rng(1).standard_normal((4000, 12), chunks=(250, 12))
    queries = random.normal(size=(50, 12))
    expected = clknn.knn(points.compute(), queries, 10)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=2, threads_per_worker=1, **loopback) as client:
        client.register_plugin(DieInSecondSearch(tmp_path))
        found = clknn.dask.knn(points.persist(), queries, 10).compute()
    events = {each.name for each in tmp_path.iterdir()}
    assert events == {"killed", "searched on 0", "searched on 1"}
    assert_same(found, expected)
