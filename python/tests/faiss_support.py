"""Makes the same index in `clknn.faiss` and in Faiss, and compares the two."""

import faiss
import numpy as np
from numpy.testing import assert_array_equal
from support import assert_same

import clknn.faiss

# On a busy machine, its threads would spend these small searches waiting for each other.
faiss.omp_set_num_threads(1)

D = 24
FLATS = {
    "L2": ("IndexFlatL2", D),
    "IP": ("IndexFlatIP", D),
    "L1": ("IndexFlat", D, faiss.METRIC_L1),
    "bits": ("IndexBinaryFlat", D),
}
MAPS = ["IndexIDMap", "IndexIDMap2", "IndexBinaryIDMap", "IndexBinaryIDMap2"]


def rows(random, name, count):
    """Integers, whose distances float32 holds exactly. They tie often."""
    if name == "bits":
        return random.integers(0, 256, (count, D // 8), np.uint8)
    return random.integers(-2, 3, (count, D)).astype(np.float32)


def indexes(name, with_ids=False, suffix="2"):
    flat, *arguments = FLATS[name]
    ours = getattr(clknn.faiss, flat)(*arguments, device="host")
    theirs = getattr(faiss, flat)(*arguments)
    if not with_ids:
        return ours, theirs
    outer = ("IndexBinaryIDMap" if name == "bits" else "IndexIDMap") + suffix
    return getattr(clknn.faiss, outer)(ours), getattr(faiss, outer)(theirs)


def assert_searches_agree(ours, theirs, queries, params=(None, None), ties_by_id=True):
    # Faiss has an order of its own for ties, so ours is made from its whole ranking.
    distances, ids = theirs.search(queries, theirs.ntotal + 5, params=params[1])
    sign = -1 if theirs.metric_type == faiss.METRIC_INNER_PRODUCT else 1
    ids = np.take_along_axis(ids, np.lexsort((ids, sign * distances)), 1)
    for k in (1, 5, theirs.ntotal + 5) if ties_by_id else (theirs.ntotal + 5,):
        own, found = ours.search(queries, k, params=params[0])
        if not ties_by_id:
            found = np.take_along_axis(found, np.lexsort((found, sign * own)), 1)
        assert_same((own, found), (distances[:, :k], ids[:, :k]))

    # Some rows are at exactly the threshold.
    middle = min(max(int(distances[0, theirs.ntotal // 3]), -1000), 1000)
    for threshold in (middle, 0, -3):
        limits, within, found = theirs.range_search(queries, threshold, params=params[1])
        own_limits, own, own_ids = ours.range_search(queries, threshold, params=params[0])
        query = np.arange(len(queries)).repeat(np.diff(limits).astype(int))
        order, own_order = np.lexsort((within, found, query)), np.lexsort((own, own_ids, query))
        assert_same((own_limits, own[own_order], own_ids), (limits, within[order], found[order]))


def assert_indexes_agree(ours, theirs, queries, ties_by_id=True):
    assert type(ours).__name__ == type(theirs).__name__
    for name in ("d", "ntotal", "is_trained", "metric_type"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert_searches_agree(ours, theirs, queries, ties_by_id=ties_by_id)
    if not hasattr(theirs, "id_map"):
        assert_array_equal(ours.reconstruct_n(), theirs.reconstruct_n(), strict=True)
        return
    ids, stored = faiss.vector_to_array(theirs.id_map), theirs.index.reconstruct_n()
    assert_array_equal(clknn.faiss.vector_to_array(ours.id_map), ids, strict=True)
    assert_array_equal(ours.index.reconstruct_n(), stored, strict=True)
    assert_searches_agree(ours.index, theirs.index, queries, ties_by_id=False)
    last = dict(zip(ids.tolist(), stored.tolist(), strict=True))
    assert ours.reconstruct_batch(list(last)).tolist() == list(last.values())
