"""No value of the caller's passes through a type that cannot hold it."""

from datetime import datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch

import clknn
import clknn.dask
import clknn.faiss
import clknn.torch
from clknn.scipy import KDTree
from clknn.sklearn import KNeighborsTransformer, NearestNeighbors

BIG = 2**60


def objects(*values):
    return np.fromiter(values, object)


def allowed(option, of_points, of_query):
    """The points that one query with this label may find."""
    points = np.arange(len(of_points), dtype=float)[:, None]
    found = clknn.Index(points, device="host").radius(
        [[0.0]], 99, **{option: (of_points, of_query)}
    )
    return found.indices.tolist()


def test_two_large_labels_stay_apart():
    labels = np.array([BIG, BIG + 1], "u8"), [BIG]
    assert clknn.knn([[0.0], [1.0]], [[1.0]], 1, same_label=labels).indices.tolist() == [[0]]


# The points' labels, the query's label, and the points that have it.
LABELS = {
    "uint64 and int64": (np.array([BIG, BIG + 1], "u8"), np.array([BIG + 1]), [1]),
    "int64 and float64": (np.array([BIG, BIG + 1]), [float(BIG)], [0]),
    "just past 2**53": (np.array([2**53, 2**53 + 1]), [2.0**53], [0]),
    "negative": (np.array([-BIG, -BIG - 1]), np.array([-BIG], "f4"), [0]),
    "int64 and complex": (np.array([BIG, BIG + 1]), [complex(BIG)], [0]),
    "a list past int64": ([2**63, 2**63 + 1, -1], [2**63], [0]),
    "a list past uint64": ([2**70, 2**70 + 1], [2.0**70], [0]),
    "a list with a float": ([BIG, BIG + 1, 0.5], [BIG + 1], [1]),
    "a list of NumPy scalars": ([np.uint64(BIG), np.int64(BIG + 1)], [BIG + 1], [1]),
    "a list of tensors": (list(map(torch.tensor, [BIG, BIG + 1, 0.5])), [BIG], [0]),
    "a list with text": ([1, "1", 1.0], [1], [0, 2]),
    "text that ends in NUL": (["a", "a\0"], ["a"], [0]),
    "bytes that end in NUL": ([b"\x07", b"\x07\0"], [b"\x07\0"], [1]),
    "bytes and text": (np.array([b"ash", b"elm"]), ["elm"], [1]),
    "bytes and text as objects": (np.array([b"ash", b"elm"]), objects("elm"), [1]),
    "strings of any length": (np.array(["ash", "elm"], "T"), ["elm"], [1]),
    "bools and integers": ([True, False], [1], [0]),
    "NaN": ([np.nan, 1, np.nan], [np.nan], [0, 2]),
    "NaN among objects": (objects(2, float("nan"), 1, 2, float("nan"), 1), [2], [0, 3]),
    "text with gaps": (pd.Series(["ash", None, "elm", None]), [np.nan], [1, 3]),
    "nullable integers": (pd.Series([BIG, BIG + 1, None], dtype="Int64"), [BIG + 1], [1]),
    "a missing integer": (
        pd.Series([BIG, None], dtype="Int64"),
        pd.Series([None], dtype="Int64"),
        [1],
    ),
    "categories": (pd.Categorical([BIG, BIG + 1, None]), [BIG + 1], [1]),
    "sets": (objects(*map(frozenset, ["a", "b", "a"])), objects(frozenset("a")), [0, 2]),
    "lists": (objects([1], [2, 3], [1]), objects([1]), [0, 2]),
    "records": (np.array([(BIG,), (BIG + 1,)], "u8,"), np.array([(BIG,)], "i8,"), [0]),
    "a null among Arrow's integers": (pa.array([BIG, BIG + 1, None]), [BIG], [0]),
    "a null among Polars' integers": (pl.Series([BIG, BIG + 1, None]), [BIG], [0]),
    "all that is missing": (
        [None, np.nan, pd.NA, pd.NaT, 0],
        [np.datetime64("NaT", "s")],
        [0, 1, 2, 3],
    ),
    "128 bits": (pl.Series([2**70, 2**70 + 1], dtype=pl.Int128), [2**70], [0]),
    "views of text": (pa.array(["a", None, "b"], pa.string_view()), ["b"], [2]),
    "tuples": ([(1, "a"), (1, "b")], pd.Series([(1, "b")]), [1]),
    "days and datetimes": (np.array([0, 1], "M8[D]"), [datetime(1970, 1, 2)], [1]),
    "nanoseconds": ([pd.Timestamp(1), pd.Timestamp(2)], np.array([2], "M8[ns]"), [1]),
    "months and days": (np.array([0, 1], "M8[M]"), np.array([31], "M8[D]"), [1]),
    "seconds past 64 bits of nanoseconds": (
        np.array([2**55, 0], "M8[s]"),
        np.array([0], "M8[ns]"),
        [1],
    ),
    "days and seconds": (np.array([0, 1], "M8[D]"), np.array([86_400], "M8[s]"), [1]),
}


@pytest.mark.parametrize("case", LABELS)
def test_labels_match_only_if_they_are_equal(case):
    of_points, of_query, equal = LABELS[case]
    assert allowed("same_label", of_points, of_query) == equal
    others = sorted(set(range(len(of_points))) - set(equal))
    assert allowed("other_labels", of_points, of_query) == others


@pytest.mark.parametrize(
    ("of_points", "of_query", "words"),
    [
        ([1, 2], ["1"], "numbers and the queries' are text"),
        (np.array([1, 2], "M8[ns]"), [1], "times with no zone and the queries' are numbers"),
        (np.array([1, 2], "m8[s]"), [2], "durations and the queries' are numbers"),
        (pa.array([0], pa.timestamp("s", "UTC")), np.array([0], "M8[s]"), "times with a zone and"),
    ],
)
def test_labels_that_could_never_match_are_refused(of_points, of_query, words):
    with pytest.raises(TypeError, match=f"points' labels are {words}"):
        allowed("same_label", of_points, of_query)


def test_labels_of_tensors():
    labels = torch.tensor([BIG, BIG + 1], dtype=torch.uint64), torch.tensor([BIG])
    points = torch.tensor([[0.0], [1.0]])
    found = clknn.torch.knn(points, points[1:], 1, same_label=labels, device="host")
    assert found.indices.tolist() == [[0]]


ZERO = np.zeros((1, 2))
ENTRANCES = {
    "points": lambda rows: clknn.knn(rows, ZERO, 1, device="host").distances,
    "queries": lambda rows: clknn.knn(ZERO, rows, 1, device="host").distances,
    "dask": lambda rows: clknn.dask.knn(rows, ZERO, 1, device="host").compute()[1],
    "fit": lambda rows: NearestNeighbors(device="host").fit(rows).kneighbors(ZERO, 1)[0],
    "kneighbors": lambda rows: NearestNeighbors(device="host").fit(ZERO).kneighbors(rows, 1)[0],
}
MIXTURES = {
    "list": lambda integer: [[integer, 0.0]],
    "list of scalars": lambda integer: [[np.uint64(integer), np.int64(0)]],
    "frame": lambda integer: pd.DataFrame({"time": [integer], "x": [0.0]}),
}


@pytest.mark.filterwarnings("ignore:X .*feature names")
@pytest.mark.parametrize("mixture", MIXTURES)
@pytest.mark.parametrize("entrance", ENTRANCES)
def test_an_integer_among_floats_is_kept_or_refused(entrance, mixture):
    search, mix = ENTRANCES[entrance], MIXTURES[mixture]
    assert search(mix(BIG)).tolist() == [[BIG]]
    with pytest.raises(ValueError, match=f"{BIG + 1}.*float64 would round"):
        search(mix(BIG + 1))


@pytest.mark.parametrize(
    "rows", [np.array([[BIG + 1, 0]], object), pd.DataFrame([[BIG + 1, 0]], dtype="Int64")]
)
def test_scikit_learns_own_conversions_round_no_integer(rows):
    with pytest.raises(ValueError, match="float64 would round"):
        ENTRANCES["fit"](rows)


@pytest.mark.parametrize("entrance", ENTRANCES)
def test_wide_types_are_refused(entrance):
    with pytest.raises(ValueError, match="float64 would round"):
        ENTRANCES[entrance](np.array([[2**64 - 1, 0]], "u8"))
    with pytest.raises(TypeError, match="must be a dense array of integers"):
        ENTRANCES[entrance](np.ones((1, 2), np.longdouble))


def test_a_hooks_data_is_not_rounded():
    with pytest.raises(ValueError, match="stamps.*float64 would round"):
        clknn.Hook("return 0;", stamps=[2**63 + 1, -1])


@pytest.mark.parametrize("number", [int, np.int64, np.longdouble, Fraction, Decimal])
def test_a_radius_is_not_rounded_up(number):
    index, just_short = clknn.Index([[0.0], [2.0**60]], device="host"), number(BIG - 1)
    assert index.radius([[0.0]], just_short).indices.tolist() == [0]
    assert index.search([[0.0]], 2, max_distance=just_short).indices.tolist() == [[0, -1]]
    assert index.radius([[0.0]], number(BIG)).indices.tolist() == [0, 1]


def test_the_transformers_extra_neighbour_does_not_overflow():
    transformer = KNeighborsTransformer(n_neighbors=np.int8(127), device="host")
    assert transformer.fit_transform(np.arange(200.0)[:, None]).nnz == 200 * 128


def test_gradients_keep_the_digits_of_integer_points():
    query = torch.tensor([[2.0**24]], requires_grad=True)
    clknn.torch.knn(torch.tensor([[2**24 + 1]]), query, 1, device="host").distances.sum().backward()
    assert query.grad.tolist() == [[-1]]


def stored(rows, dtype):
    collection = clknn.Collection(1, dtype=dtype, device="host")
    return collection.get(collection.add(rows))


TINY = np.float32([[0], [1e-40]])
WIDE, LISTED = TINY.astype(np.float64), TINY.tolist()
CONVERSIONS = {
    "widened": lambda: stored(TINY, np.float64),
    "narrowed": lambda: stored(WIDE, np.float32),
    "a mixed frame": lambda: stored(pd.DataFrame({"x": pd.array(TINY[:, 0], "Float32")}), float),
    "scalars": lambda: stored([[0], [TINY[1, 0]]], np.float64),
    "radii": lambda: clknn.Index(WIDE, device="host").count(WIDE, TINY[::-1, 0]),
    "a radius": lambda: clknn.Index(WIDE, device="host").pairs(TINY[1, 0]),
    "labels": lambda: allowed("same_label", TINY[:, 0], TINY[0]),
    "scipy": lambda: KDTree(TINY, device="host").data,
    "faiss": lambda: clknn.faiss.knn([[1]], LISTED, 2, clknn.faiss.METRIC_INNER_PRODUCT)[0],
    "sklearn": lambda: NearestNeighbors(metric="jaccard").fit(TINY).kneighbors(None, 1)[0],
    "torch": lambda: clknn.torch.Index(torch.from_numpy(TINY)).graph(1).distances,
}


@pytest.mark.parametrize("conversion", CONVERSIONS)
def test_a_thread_that_flushes_denormals_loses_none(conversion):
    expected = np.asarray(CONVERSIONS[conversion]())
    assert torch.set_flush_denormal(True)
    try:
        found = np.asarray(CONVERSIONS[conversion]())
        assert not TINY.astype(np.float64).any(), "the caller's mode is restored"
    finally:
        torch.set_flush_denormal(False)
    assert found.tolist() == expected.tolist()
