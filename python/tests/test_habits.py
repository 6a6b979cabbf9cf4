"""What Python programs expect of an index and a collection: pickles, len, with, and progress."""

import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
from support import assert_same, grid

import clknn


def collection_of(points, **settings):
    collection = clknn.Collection(points.shape[1], **settings)
    collection.add(points)
    return collection


BOTH = pytest.mark.parametrize("make", [clknn.Index, collection_of])


@BOTH
@pytest.mark.parametrize("device", ["host", "cpu"])
def test_a_pickle_answers_the_same_on_the_same_device(random, make, device):
    points = grid(random, 300, 3)
    original = make(points, device=device)
    original.note = "mine"
    again = pickle.loads(pickle.dumps(original))
    assert (len(again), again.device, again.note) == (300, device, "mine")
    assert_same(again.search(points, 4), original.search(points, 4))
    assert (again.search(points, 4).report.device.startswith("host")) == (device == "host")


def test_a_pickled_index_keeps_its_clouds_its_degrees_and_its_columns(random):
    points = grid(random, 12, 2, dtype=np.float16)
    for index in (
        clknn.Index(points.reshape(3, 4, 2), device="host"),
        clknn.Index(points, offsets=[0, 5, 12], metric="haversine", device="host"),
    ):
        again = pickle.loads(pickle.dumps(index))
        assert (len(again), again.shape, again.metric) == (12, index.shape, index.metric)
        assert_same(again.graph(2), index.graph(2))
    frame = pd.DataFrame({"x": [0.0, 9.0], "y": [9.0, 0.0]})
    again = pickle.loads(pickle.dumps(clknn.Index(frame, device="host")))
    assert again.search(frame[["y", "x"]], 1).indices.tolist() == [[0], [1]]


@BOTH
def test_with_closes_it(random, make):
    points = grid(random, 5, 2)
    with make(points, device="host") as held:
        assert held.search(points, 1).distances.max() == 0
    held.close()
    assert "euclidean" in repr(held)
    for call in (lambda: held.search(points, 1), lambda: pickle.dumps(held)):
        with pytest.raises(ValueError, match="is closed"):
            call()


@BOTH
def test_progress_is_told_and_can_stop_a_search(random, make):
    points = grid(random, 5000, 20)
    held, shares = make(points, device="host"), []
    held.search(points[:600], 3, progress=shares.append)
    assert shares == sorted(shares) and shares[0] < 1 and shares.count(1) == 1
    with pytest.raises(ZeroDivisionError):
        held.radius(points[:600], 1, progress=lambda share: share / 0)


def test_progress_follows_a_save_and_a_load(random, tmp_path):
    collection, path = collection_of(grid(random, 5000, 64), device="host"), tmp_path / "a.clknn"
    with pytest.raises(ZeroDivisionError):
        collection.save(path, progress=lambda share: share / 0)
    assert not list(tmp_path.iterdir())
    saving, loading = [], []
    collection.save(path, progress=saving.append)
    clknn.Collection.load(path, device="host", progress=loading.append)
    assert saving[0] < saving[-1] == 1 and loading[0] < loading[-1] == 1


def test_an_index_keeps_a_mapped_array_until_it_is_closed(random, tmp_path):
    points = grid(random, 400, 6)
    np.save(tmp_path / "points.npy", points)
    mapped = np.load(tmp_path / "points.npy", mmap_mode="r")
    index, alive = clknn.Index(mapped[::2], device="host", copy=False), weakref.ref(mapped)
    del mapped
    gc.collect()
    assert alive() is not None
    assert_same(index.graph(3), clknn.Index(points[::2], device="host").graph(3))
    index.close()
    assert alive() is None


@pytest.mark.parametrize(
    "points", [[[1.0]], np.ones((2, 2), int), np.ones((2, 2), ">f4"), np.ones((2, 3, 2))[:, :2]]
)
def test_an_array_that_needs_a_copy_is_refused(points):
    with pytest.raises(ValueError, match="with copy=False"):
        clknn.Index(points, device="host", copy=False)
