"""`clknn.faiss` beside Faiss itself."""

import copy
import pickle

import faiss
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import assert_same

import clknn
import clknn.faiss

FLATS = ["IndexFlatL2", "IndexFlatIP", "IndexBinaryFlat"]
D = 24


def rows(random, name, count):
    """Integers, whose distances float32 holds exactly. They tie often."""
    if name == "IndexBinaryFlat":
        return random.integers(0, 256, (count, D // 8), np.uint8)
    return random.integers(-2, 3, (count, D)).astype(np.float32)


def indexes(name, with_ids=False):
    ours, theirs = getattr(clknn.faiss, name)(D, device="host"), getattr(faiss, name)(D)
    if not with_ids:
        return ours, theirs
    their_map = faiss.IndexBinaryIDMap2 if name == "IndexBinaryFlat" else faiss.IndexIDMap2
    return clknn.faiss.IndexIDMap(ours), their_map(theirs)


def add(index, points, ids):
    return index.add(points) if ids is None else index.add_with_ids(points, ids)


def assert_searches_agree(ours, theirs, queries):
    for name in ("d", "ntotal", "is_trained", "metric_type"):
        assert getattr(ours, name) == getattr(theirs, name)

    # Faiss has an order of its own for ties, so ours is made from its whole ranking.
    distances, ids = theirs.search(queries, theirs.ntotal + 5)
    sign = -1 if theirs.metric_type == faiss.METRIC_INNER_PRODUCT else 1
    ids = np.take_along_axis(ids, np.lexsort((ids, sign * distances)), 1)
    for k in (1, 5, theirs.ntotal + 5):
        assert_same(ours.search(queries, k), (distances[:, :k], ids[:, :k]))

    # Some rows are at exactly the threshold.
    for threshold in (int(distances[0, theirs.ntotal // 3]) if theirs.ntotal else 1, 0, -3):
        limits, within, found = theirs.range_search(queries, threshold)
        query = np.arange(len(queries)).repeat(np.diff(limits).astype(int))
        order = np.lexsort((found, query))
        assert_same(ours.range_search(queries, threshold), (limits, within[order], found[order]))


@pytest.mark.parametrize("with_ids", [False, True])
@pytest.mark.parametrize("name", FLATS)
@pytest.mark.parametrize("seed", range(3))
def test_a_random_history_gets_faisss_answers(tmp_path, seed, name, with_ids):
    random, path = np.random.default_rng(seed), tmp_path / "index.clknn"
    ours, theirs = indexes(name, with_ids)
    kind, unused = type(ours), random.permutation(2000)
    steps = ["add", "remove", "file", "pickle"] * 3 + ["reset"]
    for step in ["file", *random.permutation(steps)]:
        if step == "add":
            count = random.integers(1, 300)
            points, (ids, unused) = rows(random, name, count), np.split(unused, [count])
            for index in (ours, theirs):
                index.train(points)
                add(index, points, ids if with_ids else None)
            key = int(ids[0]) if with_ids else theirs.ntotal - 1
            assert_array_equal(ours.reconstruct(key), theirs.reconstruct(key), strict=True)
        elif step == "remove":
            ids = random.integers(-1, 2000, 600)
            assert ours.remove_ids(ids) == theirs.remove_ids(faiss.IDSelectorBatch(ids))
        elif step == "file":
            clknn.faiss.write_index(ours, path)
            ours = clknn.faiss.read_index(path, device="host")
        elif step == "pickle":
            ours = pickle.loads(pickle.dumps(ours))
        else:
            ours.reset()
            theirs.reset()
        assert type(ours) is kind
        assert_searches_agree(ours, theirs, rows(random, name, 6))


@pytest.mark.parametrize("name", FLATS)
def test_a_flat_index_has_faisss_order_and_rows(random, name):
    ours, theirs = indexes(name)
    points = rows(random, name, 300)
    ours.add(points)
    theirs.add(points)
    threshold = int(np.median(theirs.search(points[:9], 100)[0]))
    assert_same(*(each.range_search(points[:9], threshold) for each in (ours, theirs)))
    assert_same(*(each.search(points[:0], 3) for each in (ours, theirs)))
    for span in [(), (7,), (7, 20)]:
        assert_array_equal(ours.reconstruct_n(*span), theirs.reconstruct_n(*span), strict=True)


@pytest.mark.parametrize("metric", ["METRIC_L2", "METRIC_INNER_PRODUCT"])
@pytest.mark.parametrize(("n", "device"), [(3, "host"), (2000, "host"), (300, None)])
def test_knn_of_real_numbers(random, metric, n, device):
    points, queries = random.normal(size=(n, 3)), random.normal(size=(30, 3))
    ours = clknn.faiss.knn(queries, points, 5, getattr(clknn.faiss, metric), device=device)
    distances, ids = faiss.knn(queries, points, 5, getattr(faiss, metric))
    assert_allclose(ours[0], distances, atol=1e-5, strict=True)
    assert_array_equal(ours[1], ids, strict=True)


def test_normalize_changes_the_rows_in_place(random):
    ours = random.normal(size=(50, D)).astype(np.float32)
    ours[3] = 0
    theirs = ours.copy()
    assert clknn.faiss.normalize_L2(ours) is faiss.normalize_L2(theirs)
    assert_allclose(ours, theirs, rtol=1e-6, strict=True)


def test_a_distance_that_rounds_to_the_threshold_is_left_out():
    index = clknn.faiss.IndexFlatIP(2, device="host")
    index.add([[1, 2**-30], [1, 2**-20]])
    assert index.range_search([[1, 1]], 1)[2].tolist() == [1]


def test_ids_that_count_from_zero_are_still_ids_in_a_file(random, tmp_path):
    index, path = indexes("IndexFlatL2", with_ids=True)[0], tmp_path / "index.clknn"
    points = rows(random, "IndexFlatL2", 4)
    index.add_with_ids(points, np.arange(4))
    clknn.faiss.write_index(index, path)
    assert type(clknn.faiss.read_index(path, device="host")) is clknn.faiss.IndexIDMap
    collection = clknn.Collection.load(path, device="host")
    assert (list(collection), collection.metric) == ([0, 1, 2, 3], "sqeuclidean")
    assert_array_equal(collection.get(range(4)), points)


@pytest.mark.parametrize(("ids", "name"), [(None, "IndexFlatIP"), ([9, 2**32], "IndexIDMap")])
def test_a_saved_collection_is_read(tmp_path, ids, name):
    collection = clknn.Collection(2, metric="dot", device="host")
    ids = collection.add([[1, 0], [2, 0]], ids)
    collection.save(tmp_path / "saved.clknn")
    index = clknn.faiss.read_index(tmp_path / "saved.clknn", device="host")
    assert type(index).__name__ == name
    assert_same(index.search([[3, 0]], 2), (np.float32([[6, 3]]), ids[None, ::-1]))


def test_other_files_are_refused(tmp_path):
    clknn.Collection(2, metric="cosine", device="host").save(tmp_path / "cosine.clknn")
    with pytest.raises(ValueError, match="cosine.clknn has float32 rows under cosine"):
        clknn.faiss.read_index(tmp_path / "cosine.clknn", device="host")
    faiss.write_index(faiss.IndexFlatL2(2), str(tmp_path / "theirs.index"))
    with pytest.raises(ValueError, match="theirs.index"):
        clknn.faiss.read_index(tmp_path / "theirs.index", device="host")


def test_the_index_inside_a_map_sends_its_caller_to_the_map():
    inner = clknn.faiss.IndexFlatL2(1, device="host")
    outer = clknn.faiss.IndexIDMap(inner)
    outer.add_with_ids([[1]], [7])
    for call in (
        lambda: inner.search([[1]], 1),
        lambda: inner.add([[2]]),
        lambda: inner.ntotal,
        inner.reconstruct_n,
        inner.reset,
    ):
        with pytest.raises(ValueError, match="inside an IndexIDMap"):
            call()
    assert outer.search([[1]], 1)[1].tolist() == [[7]]


def test_a_copy_changes_by_itself():
    index = clknn.faiss.IndexFlatL2(1, device="host")
    copy.deepcopy(index).add([[1]])
    assert index.ntotal == 0


def bits():
    return clknn.faiss.IndexBinaryFlat(8, device="host")


def add_ids(ids):
    clknn.faiss.IndexIDMap(bits()).add_with_ids(np.zeros((2, 1), np.uint8), ids)


@pytest.mark.parametrize(
    ("mistake", "exception", "words"),
    [
        (lambda index: index.add([[1, 2, 3]]), ValueError, "points have 3 dimensions"),
        (lambda index: index.add([1, 2]), ValueError, r"must be \(n, 2\)"),
        (lambda index: index.add([[1, np.nan]]), ValueError, "NaN"),
        (lambda index: index.add([[1, 2j]]), TypeError, "must be a dense array"),
        (lambda index: index.search([[1, 2]], 0), ValueError, "k is 0"),
        (lambda index: index.range_search([[1, 2]], np.nan), ValueError, "NaN"),
        (lambda index: index.reconstruct(1), KeyError, "the id 1"),
        (lambda index: clknn.faiss.IndexIDMap(index), ValueError, "must be empty"),
        (lambda index: clknn.faiss.IndexIDMap(faiss.IndexFlatL2(2)), TypeError, "clknn.faiss"),
        (lambda index: clknn.faiss.write_index(faiss.IndexFlatL2(2), ""), TypeError, "clknn.faiss"),
        (lambda index: clknn.faiss.IndexBinaryFlat(12), ValueError, "multiple of 8"),
        (lambda index: bits().add([[1.0]]), TypeError, "bits in uint8"),
        (lambda index: add_ids([4, 4]), ValueError, "id 4"),
        (lambda index: add_ids([4, -2]), ValueError, "-2 is negative"),
        (lambda index: add_ids(None), TypeError, "integers"),
        (lambda index: clknn.faiss.knn([[1]], [[1]], 1, faiss.METRIC_L1), ValueError, "METRIC_L2"),
        (lambda index: clknn.faiss.knn([[1]], [1], 1), ValueError, r"must be \(n, d\)"),
        (lambda index: clknn.faiss.normalize_L2(np.ones((1, 2))), TypeError, "float32"),
        (lambda index: clknn.faiss.normalize_L2(np.float32([1])), ValueError, r"\(n, d\)"),
    ],
)
def test_a_mistake_is_named(mistake, exception, words):
    index = clknn.faiss.IndexFlatL2(2, device="host")
    index.add([[0, 0]])
    with pytest.raises(exception, match=words):
        mistake(index)
    assert index.ntotal == 1
