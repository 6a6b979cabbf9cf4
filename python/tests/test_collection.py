import json
import pickle
import re
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import all_distances, assert_same, best, grid, run_python

import clknn
from clknn import Collection

DTYPES = ["f2", "f4", "f8", "u1", "i1"]


def test_an_empty_collection_gives_padded_rows():
    collection = Collection(3, device="host")
    found = collection.search(np.zeros((2, 3)), 2)
    assert_same(found, (np.full((2, 2), -1), np.full((2, 2), np.inf)))
    assert collection.radius(np.zeros((2, 3)), 1).offsets.tolist() == [0, 0, 0]
    assert (len(collection), list(collection), collection.get([]).shape) == (0, [], (0, 3))
    assert (collection.add([]).tolist(), collection.remove([])) == ([], 0)
    assert collection.search([], 2).indices.shape == (0, 2)


@pytest.mark.parametrize("dtype", DTYPES)
def test_changes_and_filters_give_the_answer_of_brute_force(random, dtype):
    points, queries = grid(random, 700, 3, dtype=dtype), grid(random, 9, 3)
    labels, asked = random.integers(-1, 2, 700), random.integers(-1, 3, 9)
    collection = Collection(3, dtype=dtype, device="host")
    for ids in np.split(random.permutation(700), [500, 690]):
        assert_array_equal(collection.add(points[ids], ids, labels[ids]), ids, strict=True)
    points[::9] = grid(random, 78, 3)
    collection.upsert(points[::9], range(0, 700, 9))
    assert collection.remove({*range(0, 700, 7), 9999, -1}) == 100
    live = np.arange(700) % 7 != 0
    collection = pickle.loads(pickle.dumps(collection))

    assert_array_equal(collection.ids(), np.flatnonzero(live), strict=True)
    assert_array_equal(collection.get(collection.ids()), points[live], strict=True)
    assert_array_equal(collection.labels(collection.ids()), labels[live], strict=True)
    assert [id in collection for id in (1, 7, -1, 2**70)] == [True, False, False, False]
    distances = np.where(live, all_distances(points, queries), np.inf)
    assert_same(collection.search(queries, 650), best(distances, 650))
    listed = np.where(np.arange(700) < 50, distances, np.inf)
    assert_same(collection.search(queries, 5, only=range(-1, 50)), best(listed, 5))
    own = np.where((labels == asked[:, None]) & (distances <= 4), distances, np.inf)
    ids, nearest = best(own, 700)
    assert_same(collection.search(queries, 700, same_label=asked, max_distance=4), (ids, nearest))
    assert_array_equal(collection.radius(queries, 4, same_label=asked).indices, ids[ids >= 0])


@pytest.mark.parametrize("dtype", DTYPES)
def test_rounding_stores_the_values_that_numpy_rounds_to(random, dtype):
    points, collection = random.uniform(0, 127, (300, 3)), Collection(3, dtype=dtype, device="host")
    collection.add(points[:200].tolist(), round=True)
    collection.upsert(np.asfortranarray(points[100:]), range(100, 300), round=True)
    nearest = points if dtype[0] == "f" else points.round()
    assert_array_equal(collection.get(range(300)), nearest.astype(dtype), strict=True)


def test_results_have_the_shape_of_the_queries_and_of_the_ids(random):
    points, collection = grid(random, 30, 3), Collection(3, device="host")
    collection.add(points, labels=np.arange(30) % 2)
    index = clknn.Index(points, device="host")
    for queries in (points[4], points[:6].reshape(2, 3, 3)):
        assert_same(collection.search(queries, 2), index.search(queries, 2))
        assert_same(collection.radius(queries, 5), index.radius(queries, 5))
    ids = collection.search(points[:5], 2, same_label=1).indices
    assert_array_equal(collection.get(ids), points[ids], strict=True)
    assert collection.labels(ids).tolist() == [[1, 1]] * 5
    assert collection.remove(ids) == len(np.unique(ids))


def test_one_label_serves_all_rows_and_one_id_needs_no_list():
    collection = Collection(1, device="host")
    collection.add([[0], [1]], labels=5)
    assert collection.add([[2]], 2**63 - 1, np.int8(6)).tolist() == [2**63 - 1]
    assert collection.search([[0], [3]], 1, same_label=6).indices.tolist() == [[2**63 - 1]] * 2
    assert collection.remove([np.uint64(2**63 - 1), np.int64(-1)]) == 1
    assert (collection.remove(0), collection.labels(1).tolist()) == (1, [5])


@pytest.mark.parametrize(
    ("mistake", "exception", "cause"),
    [
        (
            lambda c: c.add([[1, 2], [3, np.nan]]),
            ValueError,
            "row 1, column 1 of the points is NaN",
        ),
        (lambda c: c.add([[1, 0.1]]), ValueError, "0.1, which the collection's float32 cannot"),
        (lambda c: c.add([[1, 1e300]]), ValueError, "float32 cannot hold"),
        (lambda c: c.upsert([[1, 0.1]], [0]), ValueError, "give round=True"),
        (lambda c: c.add([[1, 1e300]], round=True), ValueError, "beyond the range of f32"),
        (lambda c: c.add([1, 2]), ValueError, "it must be (n, 2)"),
        (lambda c: c.add([[1, 2], [3, 4]], [9, 0]), ValueError, "the id 0 exists"),
        (lambda c: c.add([[1, 2]], [-4]), ValueError, "the id -4 is negative"),
        (lambda c: c.add([[1, 2]], [2**63]), ValueError, "int64 cannot hold"),
        (lambda c: c.add([[1, 2]], [1.0]), TypeError, "must be integers"),
        (lambda c: c.add([[1, 2]], labels=["a"]), TypeError, "must be integers"),
        (lambda c: c.add([[1, 2], [3, 4]], labels=[1]), ValueError, "1 labels for 2"),
        (lambda c: c.upsert([[1, 2]], None), ValueError, "needs the ids"),
        (lambda c: c.add([[1, 2]], [[4]]), ValueError, "must be 1-D"),
        (lambda c: c.remove([5, False]), TypeError, "the type bool"),
        (lambda c: c.remove([np.int64(5), np.False_]), TypeError, "the type bool"),
        (lambda c: c.search(5, 1), ValueError, "one number"),
        (lambda c: c.search([[1, 2]], 1, only=[True]), TypeError, "the type bool"),
        (lambda c: c.search([[1, 2]], 0), ValueError, "k is 0"),
        (lambda c: c.search([[1, 2]], 1, progress=3), TypeError, "progress must be a function"),
        (lambda c: c.get([0, -1]), KeyError, "no row has the id -1"),
        (lambda c: Collection(2, dtype=int), TypeError, "the dtype is int64"),
        (lambda c: Collection(2, dtype="u1").add([[1, 256]]), ValueError, "uint8 cannot hold"),
        (lambda c: Collection.load("missing.clknn"), FileNotFoundError, "missing.clknn"),
        (lambda c: Collection.load(__file__), ValueError, "not a clknn collection"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(mistake, exception, cause):
    collection = Collection(2, device="host")
    collection.add([[5, 5]])
    before = pickle.dumps(collection)
    with pytest.raises(exception, match=re.escape(cause)):
        mistake(collection)
    assert pickle.dumps(collection) == before


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_file_is_as_the_manual_describes_it(random, tmp_path, dtype):
    points, path = grid(random, 3, 5, dtype=dtype), tmp_path / "saved.clknn"
    collection = Collection(5, dtype=dtype, metric="dot", device="host")
    collection.add(points, [8, 2, 4], [1, 2, 3])
    collection.save(path)

    file = path.read_bytes()
    start = 8 + int.from_bytes(file[:8], "little")
    header = json.loads(file[8:start])
    assert header.pop("__metadata__") == {"clknn_format": "1", "metric": "dot", "next_id": "9"}
    arrays = {}
    for name, facts in header.items():
        own_type = f"<{facts['dtype'][0].lower()}{int(facts['dtype'][1:]) // 8}"
        data = file[start:][slice(*facts["data_offsets"])]
        arrays[name] = np.frombuffer(data, own_type).reshape(facts["shape"])
    assert (arrays["ids"].tolist(), arrays["labels"].tolist()) == ([2, 4, 8], [2, 3, 1])
    assert_array_equal(arrays["rows"], points[[1, 2, 0]], strict=True)
    assert arrays["checksum"].view("<u4") == zlib.crc32(file[:-4])

    loaded = Collection.load(path, device="host")
    assert (loaded.dimensions, loaded.dtype, loaded.metric) == (5, np.dtype(dtype), "dot")
    assert_same(loaded.search(points, 4), collection.search(points, 4))


def test_a_disk_with_no_room_leaves_the_old_file(tmp_path):
    script = """
        import errno, os, resource, numpy, clknn
        path, collection = os.environ["SAVE_TO"], clknn.Collection(100, device="host")
        collection.add(numpy.zeros((1, 100)))
        collection.save(path)
        collection.add(numpy.zeros((5000, 100)))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        try:
            collection.save(path)
        except OSError as error:
            print(errno.errorcode[error.errno])
    """
    assert run_python(script, SAVE_TO=str(tmp_path / "a.clknn")).stdout == "EFBIG\n"
    assert [len(Collection.load(path, device="host")) for path in tmp_path.iterdir()] == [1]


def test_threads_add_and_find_their_own_rows():
    collection = Collection(1, device="host")

    def add_and_find(value):
        (id,) = collection.add([[value]])
        return collection.search([[value]], 1).indices[0, 0] == id

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(add_and_find, range(600)))
    assert list(collection) == list(range(600))


def test_the_manual_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/collection.md").read_text()
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)  # noqa: S102
    assert isinstance(names["documents"], clknn.Collection)
    assert names["ids"].tolist() == [[12, 13, -1]]
    assert names["urls"] == ["/rolls", "/tyres"]
    names["vectors"].close()
    names["records"].close()
