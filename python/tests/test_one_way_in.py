"""The same values, in every container and at every entry, get one answer or one kind of error."""

import random
from datetime import UTC, date, datetime, timedelta, timezone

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
from clknn.sklearn import NearestNeighbors

BIG, ROWS, SEEDS = 2**60, 5, range(3)
DAYS = [datetime(2020, 1, day) for day in (1, 2, 3)]
EAST = timezone(timedelta(hours=2))

# For each kind: some values, and its type in NumPy, pandas, Arrow and Polars.
KINDS = {
    "small": ([0, 1, 7], "i8", "Int64", pa.int64(), pl.Int64),
    "exact": ([BIG, BIG + 256, 2**53], "i8", "Int64", pa.int64(), pl.Int64),
    "inexact": ([BIG + 1, BIG + 2, 2**53 + 1], "i8", "Int64", pa.int64(), pl.Int64),
    "unsigned": ([2**63 + 1, 2**63 + 2, 2**64 - 1], "u8", "UInt64", pa.uint64(), pl.UInt64),
    "floats": ([0.5, 1.0, float(BIG)], "f8", "Float64", pa.float64(), pl.Float64),
    "bools": ([False, True], "?", "boolean", pa.bool_(), pl.Boolean),
    "text": (["1", "7", "ash"], "U", "string", pa.large_string(), pl.String),
    "days": ([day.date() for day in DAYS], "M8[D]", "M8[s]", pa.date32(), pl.Date),
    "times": (DAYS, "M8[ns]", "M8[ns]", pa.timestamp("ms"), pl.Datetime("ns")),
    "zoned": (
        [day.replace(tzinfo=UTC).astimezone(EAST) for day in DAYS],
        object,
        "datetime64[ns, Asia/Tokyo]",
        pa.timestamp("s", "UTC"),
        pl.Datetime("us", "UTC"),
    ),
    "durations": (
        [timedelta(s) for s in (0, 1, 7)],
        "m8[D]",
        "m8[ns]",
        pa.duration("s"),
        pl.Duration,
    ),
}
NUMBERS = ["small", "exact", "inexact", "unsigned", "floats", "bools"]


def draw(chance, kind, has_null=False, count=ROWS):
    values = chance.choices(KINDS[kind][0], k=count)
    if has_null:
        values[chance.randrange(1, count)] = None
    return values


def columns(values, kind):
    filler, in_numpy, in_pandas, in_arrow, in_polars = KINDS[kind]
    filled = np.array([filler[0] if each is None else each for each in values], in_numpy)
    arrow, series = pa.array(values, in_arrow), pd.Series(np.array(values, object), dtype=in_pandas)
    return {
        "list": values,
        "objects": np.array(values, object),
        "NumPy": np.ma.array(filled, mask=[v is None for v in values])
        if None in values
        else filled,
        "pandas": series,
        "pandas' categories": series.astype("category"),
        "pandas on Arrow": pd.Series(pd.arrays.ArrowExtensionArray(arrow)),
        "Arrow": arrow,
        "Arrow's chunks": pa.chunked_array([arrow[:1], arrow[1:]]),
        "Arrow's dictionary": arrow.dictionary_encode("encode"),
        "Arrow's scalars": list(arrow),
        "Polars": pl.Series(values, dtype=in_polars),
    }


def tables(x, y, kinds):
    rows, xs, ys = (
        list(map(list, zip(x, y, strict=True))),
        columns(x, kinds[0]),
        columns(y, kinds[1]),
    )

    def frame(make, name):
        return make({"x": xs[name], "y": ys[name]})

    held = {
        "lists": rows,
        "objects": np.array(rows, object),
        "Arrow": frame(pa.table, "Arrow's chunks"),
        "Polars": frame(pl.DataFrame, "Polars"),
        **{name: frame(pd.DataFrame, name) for name in xs if name.startswith("pandas")},
    }
    # scikit-learn does not take the rest.
    others = {"lazy Polars": held["Polars"].lazy(), "a series of lists": pd.Series(rows)}
    if kinds[0] == kinds[1]:
        *_, in_arrow, in_polars = KINDS[kinds[0]]
        others["Arrow's lists"] = pa.array(rows, pa.list_(in_arrow))
        others["Polars' lists"] = pl.Series(rows, dtype=pl.List(in_polars))
        others["Polars' arrays"] = pl.Series(rows, dtype=pl.Array(in_polars, 2))
    return held, others


def outcome(entry, *arguments):
    try:
        return np.asarray(entry(*arguments)).tolist()
    except (TypeError, ValueError) as error:
        return TypeError if isinstance(error, TypeError) else ValueError


def assert_all(expected, entries, containers):
    for entry, call in entries.items():
        found = {name: outcome(call, held) for name, held in containers.items()}
        assert found == dict.fromkeys(containers, expected(call)), entry


def collection_of(rows, dtype=np.float64, **options):
    collection = clknn.Collection(2, dtype=dtype, device="host")
    collection.add(rows, **options)
    return collection


NEAR_BIG, HOST = np.array([[BIG + 512.0, 1.0]]), {"device": "host"}
TAKING_ROWS = {
    "knn's points": lambda x: clknn.knn(x, NEAR_BIG, ROWS, **HOST).distances,
    "knn's queries": lambda x: clknn.knn(NEAR_BIG, x, 1, **HOST).distances,
    "holes": lambda x: clknn.Index(x, invalid="skip", **HOST).graph(2).distances,
    "add": lambda x: collection_of(x).get(range(ROWS)),
    "a collection's queries": lambda x: collection_of(NEAR_BIG).search(x, 1).distances,
    "recall": lambda x: clknn.recall(x, NEAR_BIG, [[0, 1]], **HOST),
    "Dask": lambda x: clknn.dask.knn(x, NEAR_BIG, 2, **HOST).compute(scheduler="sync")[1],
    "Faiss": lambda x: clknn.faiss.knn(x, x, 2, **HOST)[0],
    "SciPy's points": lambda x: KDTree(x, **HOST).data,
    "SciPy's queries": lambda x: KDTree(NEAR_BIG, **HOST).query(x)[0],
}
TAKING_TABLES = {
    "fit": lambda x: NearestNeighbors(**HOST).fit(x).kneighbors(None, 2)[0],
    "kneighbors": lambda x: NearestNeighbors(**HOST).fit(NEAR_BIG).kneighbors(x, 1)[0],
}


@pytest.mark.filterwarnings("ignore:X .*feature names")
@pytest.mark.parametrize("is_mixed", [False, True])
@pytest.mark.parametrize(
    ("kind", "has_null", "error"),
    [
        *((kind, False, None) for kind in ("small", "exact", "floats", "bools")),
        *((kind, True, ValueError) for kind in ("small", "exact", "inexact", "floats")),
        *((kind, False, ValueError) for kind in ("inexact", "unsigned")),
        *((kind, False, TypeError) for kind in ("days", "times", "zoned", "durations")),
    ],
)
def test_points_and_queries(kind, has_null, error, is_mixed):
    chance = random.Random(f"{kind} {has_null}")
    other = chance.choice(["small", "floats", "bools"]) if is_mixed else kind
    x, y = draw(chance, kind, has_null), draw(chance, other)
    held, others = tables(x, y, (kind, other))

    def expected(entry):
        return error or outcome(entry, np.array([x, y], float).T)

    assert_all(expected, TAKING_ROWS, held | others)
    assert_all(expected, TAKING_TABLES, held)


LINE = np.arange(ROWS, dtype=float)[:, None] * [1, 0]
TAKING_LABELS = {
    "knn": lambda pair: clknn.knn(LINE, LINE[:2] * 0, ROWS, same_label=pair, **HOST).indices,
    "torch": lambda pair: (
        (
            clknn.torch.knn(torch.tensor(LINE), torch.zeros(2, 2), ROWS, same_label=pair, **HOST)
        ).indices
    ),
}


def comparable(label):
    return datetime.fromordinal(label.toordinal()) if type(label) is date else label


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", SEEDS)
def test_labels(kind, seed):
    chance = random.Random(f"{kind} {seed}")
    family = next((each for each in (NUMBERS, ["days", "times"]) if kind in each), [kind])
    other = [kind, chance.choice(family), chance.choice(sorted(set(KINDS) - set(family)))][seed]
    of_points, of_queries = draw(chance, kind, seed != 1), draw(chance, other, seed == 0, 2)
    equal = [
        [row for row in range(ROWS) if comparable(of_points[row]) == comparable(label)]
        for label in of_queries
    ]
    answer = [rows + [-1] * (ROWS - len(rows)) for rows in equal] if other in family else TypeError
    ours, theirs = columns(of_points, kind), list(columns(of_queries, other).items())
    pairs = {
        (name, partner): (held, asked)
        for name, held in ours.items()
        for partner, asked in chance.sample(theirs, 4)
    }
    assert_all(lambda _: answer, TAKING_LABELS, pairs)


def holding_ids():
    return collection_of(np.zeros((4, 2)), ids=[0, 1, BIG, BIG + 1])


def faiss_map_of(ids):
    index = clknn.faiss.IndexIDMap(clknn.faiss.IndexFlatL2(2, **HOST))
    index.add_with_ids(LINE, ids)
    return index.search(LINE[:1], ROWS)[1]


TAKING_IDS = {
    "add": lambda ids: collection_of(LINE, ids=ids).ids(),
    "labels": lambda labels: collection_of(LINE, labels=labels).labels(range(ROWS)),
    "remove": lambda ids: holding_ids().remove(ids),
    "only": lambda ids: holding_ids().search([0, 0], 4, only=ids).indices,
    "same_label": lambda labels: holding_ids().search(LINE, 1, same_label=labels).indices,
    "Faiss": faiss_map_of,
}


@pytest.mark.parametrize(
    ("kind", "has_null", "error"),
    [
        ("exact", False, None),
        ("inexact", False, None),
        ("exact", True, ValueError),
        ("unsigned", False, ValueError),
        *((kind, False, TypeError) for kind in ("floats", "bools", "text", "times", "durations")),
    ],
)
def test_ids(kind, has_null, error):
    ids = draw(random.Random(kind), kind, has_null)
    if error is None:
        ids = [BIG + 1, 0, BIG + 2, 2**53 + 1, 7] if kind == "inexact" else [BIG, 1, 2, 3, 2**53]
    assert_all(lambda entry: error or outcome(entry, np.array(ids)), TAKING_IDS, columns(ids, kind))


FAR = np.array([[1.0, 0], [2.0**53 + 2, 0], [BIG, 0], [BIG + 256, 0], [2.0**64, 0]])
TAKING_RADII = {
    "count": lambda r: clknn.Index(FAR, **HOST).count(LINE * 0, r),
    "knn": lambda r: clknn.knn(FAR, LINE * 0, ROWS, max_distance=r, **HOST).counts,
    "SciPy": lambda r: KDTree(FAR, **HOST).query_ball_point(LINE * 0, r, return_length=True),
    "scikit-learn": lambda r: (
        NearestNeighbors(**HOST).fit(FAR).radius_neighbors_graph(LINE * 0, r).getnnz(1)
    ),
}


@pytest.mark.parametrize(
    ("kind", "has_null"), [(kind, False) for kind in KINDS] + [(kind, True) for kind in NUMBERS]
)
def test_radii(kind, has_null):
    radii = draw(random.Random(kind), kind, has_null)
    answer = ValueError if has_null else TypeError
    if kind in NUMBERS[:-1] and not has_null:
        answer = [sum(distance <= radius for distance in FAR[:, 0].tolist()) for radius in radii]
    assert_all(lambda _: answer, TAKING_RADII, columns(radii, kind))
