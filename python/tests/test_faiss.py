"""`clknn.faiss` beside Faiss itself."""

import copy
import dataclasses
import pickle

import faiss
import numpy as np
import pytest
from faiss_support import FLATS, MAPS, D, assert_indexes_agree, assert_searches_agree, indexes, rows
from numpy.testing import assert_allclose, assert_array_equal
from support import assert_same, run_python

import clknn
import clknn.faiss

BOTH = clknn.faiss, faiss


def add(index, points, ids):
    return index.add(points) if ids is None else index.add_with_ids(points, ids)


@pytest.mark.parametrize("ids_are", ["positions", "distinct", "any"])
@pytest.mark.parametrize("name", FLATS)
@pytest.mark.parametrize("seed", range(2))
def test_a_random_history_gets_faisss_answers(tmp_path, seed, name, ids_are):
    random, path = np.random.default_rng(seed), tmp_path / "index.clknn"
    with_ids, unused = ids_are != "positions", random.permutation(2000)
    ours, theirs = indexes(name, with_ids)
    steps = ["add", "add", "merge", "remove", "select", "file", "pickle"] * 2 + ["reset"]
    for nth, step in enumerate(["file", *random.permutation(steps)]):
        if step in ("add", "merge"):
            count = random.integers(1, 200)
            points, (ids, unused) = rows(random, name, count), np.split(unused, [count])
            ids = ids // 8 - 20 if ids_are == "any" and nth > 4 else ids if with_ids else None
            for index, other in zip((ours, theirs), indexes(name, with_ids), strict=True):
                index.train(points)
                # Faiss cannot merge indexes of bits.
                if step == "add" or (index is theirs and name == "bits"):
                    add(index, points, ids)
                else:
                    add(other, points, ids - 3 if with_ids else None)
                    index.merge_from(other, 3 * with_ids)
                    assert other.ntotal == 0
        elif step == "remove":
            ids = random.integers(-30, 1000, 300)
            assert ours.remove_ids(ids) == theirs.remove_ids(faiss.IDSelectorBatch(ids))
        elif step == "select":
            own, others = (each.IDSelectorRange(-5, 40) for each in BOTH)
            assert ours.remove_ids(own) == theirs.remove_ids(others)
        elif step == "file":
            clknn.faiss.write_index(ours, path)
            ours = clknn.faiss.read_index(path, device="host")
        elif step == "pickle":
            ours = pickle.loads(pickle.dumps(ours))
        else:
            ours.reset()
            theirs.reset()
        assert_indexes_agree(ours, theirs, rows(random, name, 4), ties_by_id=ids_are != "any")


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


BITMAP, LISTED = np.uint8([0b10110001, 0, 255, 7] * 3), np.int64([5, 700, 5, -1, 33, 18])
SELECTORS = {
    "all": lambda f, _: f.IDSelectorAll(),
    "none": lambda f, _: f.IDSelectorRange(9, 9),
    "batch": lambda f, _: f.IDSelectorBatch(LISTED),
    "array": lambda f, _: f.IDSelectorArray(3, f.swig_ptr(LISTED)),
    "bitmap": lambda f, _: f.IDSelectorBitmap(BITMAP),
    "part of a bitmap": lambda f, _: f.IDSelectorBitmap(3, f.swig_ptr(BITMAP)),
    "callback": lambda f, _: f.PyCallbackIDSelector(lambda id: id % 3 == 0),
    "not": lambda f, parts: f.IDSelectorNot(parts[0]),
    "and": lambda f, parts: f.IDSelectorAnd(*parts),
    "or": lambda f, parts: f.IDSelectorOr(*parts),
    "xor": lambda f, parts: f.IDSelectorXOr(*parts),
}


@pytest.mark.parametrize("selector", SELECTORS.values(), ids=SELECTORS)
@pytest.mark.parametrize("ids", [None, np.arange(120)[::-1], np.arange(120) // 2])
def test_a_selector_limits_searches_and_removals(random, selector, ids):
    both, points = indexes("L2", ids is not None), rows(random, "L2", 120)
    parts = [(f.IDSelectorRange(10, 30), f.IDSelectorBatch(LISTED)) for f in BOTH]
    selectors = [selector(f, own) for f, own in zip(BOTH, parts, strict=True)]
    for index in both:
        add(index, points, ids)
        index.remove_ids(np.int64([2, 17]))
    params = [f.SearchParameters(sel=own) for f, own in zip(BOTH, selectors, strict=True)]
    assert_searches_agree(*both, points[:3], params, ties_by_id=True)
    assert [selectors[0].is_member(id) for id in range(40)] == [
        selectors[1].is_member(id) for id in range(40)
    ]
    assert both[0].remove_ids(selectors[0]) == both[1].remove_ids(selectors[1])
    assert_indexes_agree(*both, points[:3])


def test_results_go_where_the_caller_says(random):
    points = random.normal(size=(6, D)).astype(np.float32)
    results = []
    for index in indexes("L2"):
        index.add(points)
        distances, ids = np.empty((2, 8), np.float32), np.empty((2, 8), np.int64)
        found, row = index.search(points[:2], 8, D=distances, I=ids), np.empty(D, np.float32)
        assert found[0] is distances and found[1] is ids and index.reconstruct(3, row) is row
        rest = index.assign(points, 2), *index.search_and_reconstruct(points[:2], 8)
        results.append([distances, ids, row, index.reconstruct_batch([4, 0, 4]), *rest])
    for ours, theirs in zip(*results, strict=True):
        assert_allclose(ours, theirs, atol=1e-4, rtol=1e-5, strict=True)


@pytest.mark.parametrize(
    "metric", ["METRIC_L2", "METRIC_INNER_PRODUCT", "METRIC_L1", "METRIC_Linf"]
)
@pytest.mark.parametrize(("n", "device"), [(0, "host"), (3, "host"), (2000, "host")])
def test_knn_of_real_numbers(random, metric, n, device):
    points, queries = random.normal(size=(n, 3)), random.normal(size=(30, 3))
    ours = clknn.faiss.knn(queries, points, 5, getattr(clknn.faiss, metric), device=device)
    distances, ids = faiss.knn(queries, points, 5, getattr(faiss, metric))
    assert_allclose(ours[0], distances, atol=1e-5, strict=True)
    assert_array_equal(ours[1], ids, strict=True)


def test_knn_of_bits(random):
    points, queries = rows(random, "bits", 6), rows(random, "bits", 3)
    ours = clknn.faiss.knn_hamming(queries, points, 8, device="host")
    assert_same(ours, faiss.knn_hamming(queries, points, 8))


@pytest.mark.parametrize("shape", [(50, 3), (50, 16), (9000, 45), (0, 4), (4, 0)])
@pytest.mark.parametrize("order", "CF")
def test_normalize_changes_the_rows_in_place(random, shape, order):
    ours = random.normal(size=shape).astype(np.float32, order)
    ours[3:4] = 0
    theirs = ours.copy()
    assert clknn.faiss.normalize_L2(ours) is faiss.normalize_L2(theirs)
    assert_allclose(ours, theirs, rtol=1e-6, strict=True)


def test_normalize_takes_any_scale():
    scaled = np.float32([[3, 4]]) * np.float32([[2.0**125], [2.0**-140]])
    clknn.faiss.normalize_L2(scaled)
    assert_array_equal(scaled, np.float32([[0.6, 0.8]] * 2))


def test_a_distance_that_rounds_to_the_threshold_is_left_out():
    index = clknn.faiss.IndexFlatIP(2, device="host")
    index.add([[1, 2**-30], [1, 2**-20]])
    assert index.range_search([[1, 1]], 1)[2].tolist() == [1]


def test_ids_from_end_to_end_of_int64():
    index, ids = indexes("L2", True)[0], [2**63 - 1, 7, -(2**63), 7]
    for part in ids[:2], ids[2:]:
        index.add_with_ids(np.zeros((2, D)), part)
    assert index.search(np.zeros((1, D)), 4)[1].tolist() == [ids]
    assert index.range_search(np.zeros((2, D)), 1)[2].tolist() == sorted(ids) * 2


def test_a_map_and_the_index_within_it_share_their_rows():
    inner = clknn.faiss.IndexFlatL2(1, device="host")
    outer, second = clknn.faiss.IndexIDMap(inner), clknn.faiss.IndexIDMap(inner)
    outer.add_with_ids([[1], [5]], [9, 7])
    assert outer.index is inner and inner.search([[4]], 2)[1].tolist() == [[1, 0]]
    assert (outer.id_map.size(), outer.id_map.at(1), second.ntotal) == (2, 7, 0)
    with pytest.raises(RuntimeError, match="add_with_ids"):
        inner.add([[2]])


@pytest.mark.parametrize("make", [copy.deepcopy, clknn.faiss.clone_index])
def test_a_copy_changes_by_itself(make):
    index = indexes("L2", True)[0]
    own = make(index)
    own.add_with_ids(np.ones((1, D)), [4])
    assert (index.ntotal, own.ntotal, own.index.ntotal, type(own)) == (0, 1, 1, type(index))


@pytest.mark.parametrize("description", ["{}", "IDMap,{}", "IDMap2,{}", "{},IDMap2"])
def test_a_factory_makes_faisss_class(description):
    ours, theirs = (f.index_factory(8, description.format("Flat"), f.METRIC_L1) for f in BOTH)
    assert (type(ours).__name__, ours.metric_type) == (type(theirs).__name__, theirs.metric_type)
    ours, theirs = (f.index_binary_factory(8, description.format("BFlat")) for f in BOTH)
    assert (type(ours).__name__, ours.code_size) == (type(theirs).__name__, theirs.code_size)


def test_constants_and_classes_are_related_as_in_faiss():
    shared = {name for name in clknn.faiss.__all__ if hasattr(faiss, name)}
    assert all("gpu" in name.lower() for name in set(clknn.faiss.__all__) - shared)
    for name in shared:
        if name.startswith(("METRIC_", "IO_FLAG_")):
            assert getattr(clknn.faiss, name) == getattr(faiss, name)
    for name in ["IndexFlatL2", "IndexFlatIP", "IndexBinaryFlat", *MAPS]:
        for base in ("Index", "IndexFlat", "IndexBinary", "IndexIDMap"):
            assert len({issubclass(getattr(f, name), getattr(f, base)) for f in BOTH}) == 1


def test_the_calls_for_threads():
    before = clknn.faiss.omp_get_max_threads()
    clknn.faiss.omp_set_num_threads(before + 1)
    raised = clknn.faiss.omp_get_max_threads()
    clknn.set_threads(0)
    assert (raised, clknn.faiss.omp_get_max_threads()) == (before + 1, before)


@pytest.mark.parametrize("gpus", [0, 2])
def test_the_calls_for_gpus_choose_a_device(random, monkeypatch, gpus):
    """The host stands in for each GPU."""
    ours, host = clknn.faiss, clknn.devices()[-1]
    listed = [dataclasses.replace(host, kind="discrete-gpu")] * gpus
    monkeypatch.setattr(ours._gpus, "devices", lambda: [*listed, host])
    monkeypatch.setenv("CLKNN_DEVICE", "host")
    index, points = indexes("IP", True)[0], rows(random, "IP", 9)
    index.add_with_ids(points, np.arange(9) * 2)
    resources, expected = ours.StandardGpuResources(), index.search(points, 3)
    resources.setTempMemory(2**20)
    moved = ours.index_cpu_to_gpu(resources, 1, index), ours.index_cpu_to_all_gpus(index, ngpu=1)
    for each in (*moved, ours.index_gpu_to_cpu(moved[0])):
        assert type(each) is type(index) and each.remove_ids([-7]) == 0
        assert_same(each.search(points, 3), expected)
    flat = ours.GpuIndexFlatIP(resources, D, ours.GpuIndexFlatConfig())
    flat.add(points)
    once = ours.knn_gpu(resources, points, points, 3, metric=ours.METRIC_INNER_PRODUCT)
    for found in flat.search(points, 3), once:
        assert_same(found, (expected[0], expected[1] // 2))
    assert ours.get_num_gpus() == gpus
    assert ours._gpus._device_for(None) == ("host,host" if gpus else None)
    if gpus:
        with pytest.raises(ValueError, match="no GPU 2"):
            ours.index_cpu_to_gpus_list(index, gpus=[0, 2])


def test_it_stands_in_for_another_librarys_import_and_then_takes_tensors():
    script = """
        import sys, clknn.faiss
        sys.modules["faiss"] = clknn.faiss

        import faiss, numpy, torch
        index, x = faiss.IndexFlatL2(1), torch.tensor([[0.0], [3.0]], requires_grad=True)
        index.add(x)
        assert type(index.search(x, 1)[0]) is type(index.reconstruct(0)) is numpy.ndarray

        import faiss.contrib.torch_utils
        ids = torch.empty((2, 2), dtype=torch.int64)
        results = *index.search(x, 2, I=ids), *index.range_search(x, 9), *faiss.knn(x, x, 1)
        results += index.reconstruct(1), index.reconstruct_n(0, 1)
        assert results[1] is ids and type(index.search(numpy.ones((1, 1)), 1)[1]) is numpy.ndarray
        print([(str(each.dtype)[6:], each.flatten().tolist()) for each in results])
    """
    floats, integers = "float32", "int64"
    expected = [(floats, [0.0, 9.0, 0.0, 9.0]), (integers, [0, 1, 1, 0]), (integers, [0, 1, 2])]
    expected += [(floats, [0.0, 0.0]), (integers, [0, 1])] * 2 + [(floats, [3.0]), (floats, [0.0])]
    assert run_python(script, CLKNN_DEVICE="host").stdout.strip() == str(expected)


@pytest.mark.parametrize(
    "name", ["IndexIVFFlat", "IndexHNSWFlat", "IndexPQ", "Kmeans", "PCAMatrix"]
)
def test_what_is_not_exact_search_says_so(name):
    refused = getattr(clknn.faiss, name)
    assert not isinstance(indexes("L2")[0], refused) and not hasattr(clknn.faiss, "IndexFlatL3")
    with pytest.raises(NotImplementedError, match=f"{name} .* no approximate indexes, k-means"):
        refused(8, 2)


def bits():
    return clknn.faiss.IndexBinaryFlat(8, device="host")


def add_ids(ids):
    clknn.faiss.IndexIDMap(bits()).add_with_ids(np.zeros((2, 1), np.uint8), ids)


def search(index, **options):
    return index.search([[1, 2]], 1, **options)


@pytest.mark.parametrize(
    ("mistake", "exception", "words"),
    [
        (lambda index: index.add([[1, 2, 3]]), ValueError, "points have 3 dimensions"),
        (lambda index: index.add([1, 2]), ValueError, r"must be \(n, d\)"),
        (lambda index: index.add([[1, np.nan]]), ValueError, "NaN"),
        (lambda index: index.add([[1, 2j]]), TypeError, "must be a dense array"),
        (lambda index: index.add_with_ids([[1, 2]], [3]), RuntimeError, "IndexIDMap"),
        (lambda index: index.search([[1, 2]], 0), ValueError, "k is 0"),
        (lambda index: search(index, D=np.empty((1, 1))), TypeError, "D has the type float64"),
        (lambda index: search(index, I=np.int64([0])), ValueError, r"I .* must be \(1, 1\)"),
        (lambda index: search(index, params=faiss.SearchParameters()), TypeError, "params"),
        (lambda index: setattr(clknn.faiss.SearchParameters(), "sal", 1), AttributeError, "sal"),
        (lambda index: index.range_search([[1, 2]], np.nan), ValueError, "NaN"),
        (lambda index: index.reconstruct(1), KeyError, "the id 1"),
        (lambda index: index.remove_ids([0, False]), TypeError, "bool"),
        (lambda index: index.merge_from(index), ValueError, "itself"),
        (lambda index: bits().merge_from(index), ValueError, "sqeuclidean cannot be merged"),
        (lambda index: clknn.faiss.IndexFlatL2(2).merge_from(index, 1), ValueError, "add_id"),
        (lambda index: clknn.faiss.IndexIDMap(index), ValueError, "must be empty"),
        (lambda index: clknn.faiss.IndexIDMap(faiss.IndexFlatL2(2)), TypeError, "clknn.faiss"),
        (lambda index: clknn.faiss.write_index(faiss.IndexFlatL2(2), ""), TypeError, "clknn.faiss"),
        (lambda index: clknn.faiss.index_factory(2, "IVF9,Flat"), RuntimeError, "approximate"),
        (lambda index: clknn.faiss.IndexBinaryFlat(12), ValueError, "multiple of 8"),
        (lambda index: clknn.faiss.IDSelectorBatch(7, LISTED), ValueError, "has 6 values"),
        (lambda index: bits().add([[1.0]]), TypeError, "bits in uint8"),
        (lambda index: add_ids([4]), ValueError, "ids"),
        (lambda index: add_ids([4, 4, 4]), ValueError, "3 ids"),
        (lambda index: add_ids(None), TypeError, "integers"),
        (lambda index: clknn.faiss.knn([[1]], [[1]], 1, faiss.METRIC_Lp), ValueError, "METRIC_L2"),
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
