"""Records what the released package offers, for `test_released.py` to hold later ones to.

`interface.json` and `estimators.pickle` were written by this script, with the wheel of commit
29bbae7 and the libraries of `.ci/python-libraries.txt`:

    git worktree add ../released 29bbae7
    pip install --no-deps --target ../package ../released/python
    PYTHONPATH=../package python python/tests/released/record.py

Never record them again from a later commit to make a test pass.
"""

import dataclasses
import importlib
import inspect
import json
import pickle
import typing
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import torch
from scipy import sparse

import clknn
import clknn.dask
import clknn.sklearn
import clknn.torch

INTERFACE = Path(__file__).with_name("interface.json")
ESTIMATORS = Path(__file__).with_name("estimators.pickle")
MODULES = ["clknn", "clknn.dask", "clknn.sklearn", "clknn.torch"]
ROWS = np.array([[0.0, 1.0], [3.0, 4.0], [6.0, 0.0], [0.0, 2.0], [5.0, 5.0]])


def parameters(function):
    """The kind and the default of each parameter, with `**options` spelled out."""
    described = {}
    for each in inspect.signature(function).parameters.values():
        if typing.get_origin(each.annotation) is typing.Unpack:
            options = typing.get_args(each.annotation)[0].__annotations__
            described |= dict.fromkeys(options, "KEYWORD_ONLY = None")
        else:
            default = "" if each.default is each.empty else f" = {each.default!r}"
            described[each.name] = each.kind.name + default
    return described


def members(cls):
    """What clknn's own classes define. The rest belongs to Python and to scikit-learn."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("clknn")]
    names = {name for base in ours for name in vars(base)}
    return sorted(name for name in names if name == "__iter__" or not name.startswith("_"))


def public_objects():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            yield path, value
            for member in members(value) if inspect.isclass(value) else []:
                yield f"{path}.{member}", getattr(value, member)


def type_of(value):
    name = type(value).__name__
    return f"{name} of {value.dtype} {tuple(value.shape)}" if hasattr(value, "dtype") else name


def results():
    """The type of each field of each kind of result, and the order in which it unpacks."""
    index, tensor = clknn.Index(ROWS, device="host"), torch.tensor(ROWS)
    samples = {
        "search": index.search(ROWS, 2),
        "radius": index.radius(ROWS, 1),
        "report": index.graph(1).report,
        "device": clknn.devices()[-1],
        "torch": clknn.torch.knn(tensor, tensor, 2, device="host"),
        "dask": clknn.dask.knn(da.from_array(ROWS), ROWS, 2, device="host"),
    }
    described = {}
    for name, sample in samples.items():
        is_tuple = isinstance(sample, tuple)
        for field in sample._fields if is_tuple else [f.name for f in dataclasses.fields(sample)]:
            described[f"{name}.{field}"] = type_of(getattr(sample, field))
        if hasattr(sample, "__iter__"):
            described[f"{name} unpacked"] = [type_of(part) for part in sample]
    return described


def search(**changes):
    return clknn.knn(**{"points": ROWS, "queries": ROWS, "k": 1, "device": "host"} | changes)


def fit(**options):
    return clknn.sklearn.NearestNeighbors(device="host", **options).fit(ROWS)


MISTAKES = {
    "k of 0": lambda: search(k=0),
    "k of 1.5": lambda: search(k=1.5),
    "a NaN": lambda: search(queries=[[0, np.nan]]),
    "unequal dimensions": lambda: search(queries=[[0]]),
    "complex points": lambda: search(points=ROWS + 1j),
    "an integer that float64 would round": lambda: search(queries=[[2**53 + 1, 0]]),
    "a distance as text": lambda: search(max_distance="1"),
    "an unknown metric": lambda: search(metric="taxi"),
    "an unknown option": lambda: search(fitler=None),
    "a filter of integers": lambda: search(filter=[1] * 5),
    "labels that are no pair": lambda: search(same_label=[1] * 5),
    "too few labels": lambda: search(same_label=([1], [1])),
    "a bad selector": lambda: search(device="fastest"),
    "a missing device": lambda: search(device="name:abacus"),
    "a hook on the host": lambda: search(post_hook=clknn.Hook("return 0;")),
    "hook data as text": lambda: clknn.Hook("return 0;", word="a"),
    "too little memory": lambda: clknn.Index(
        np.zeros((400, 1)), device="host", memory_limit=2**20
    ).radius_graph(1),
    "torch: an array": lambda: clknn.torch.knn(ROWS, ROWS, 1),
    "dask: k past n": lambda: clknn.dask.knn(ROWS, ROWS, 6),
    "sklearn: not fitted": lambda: clknn.sklearn.NearestNeighbors().kneighbors(ROWS),
    "sklearn: k past n": lambda: fit().kneighbors(ROWS, 6),
    "sklearn: an unsupported metric": lambda: fit(metric="taxi"),
}


def raised_by(mistake):
    try:
        mistake()
    except Exception as error:  # noqa: BLE001
        return [base.__name__ for base in type(error).__mro__]
    return ["nothing"]


def interface():
    objects = dict(public_objects())
    return {
        "names": list(objects),
        "signatures": {path: parameters(each) for path, each in objects.items() if callable(each)},
        "results": results(),
        "exceptions": {name: raised_by(mistake)[0] for name, mistake in MISTAKES.items()},
    }


def answers(estimator, queries):
    """What a fitted estimator knows and finds, as plain Python values."""
    found = {name: value for name, value in vars(estimator).items() if name.endswith("_")}
    found["kneighbors"] = estimator.kneighbors(queries)
    found["kneighbors_graph"] = estimator.kneighbors_graph(mode="distance")
    if isinstance(estimator, clknn.sklearn.NearestNeighbors):
        found["radius_neighbors_graph"] = estimator.radius_neighbors_graph(queries)
    else:
        found["transform"] = estimator.transform(queries)
        found["get_feature_names_out"] = estimator.get_feature_names_out()
    return {
        name: np.asarray(value.toarray() if sparse.issparse(value) else value).tolist()
        for name, value in found.items()
    }


def as_input(rows, columns):
    return rows if columns is None else pd.DataFrame(rows, columns=columns)


def estimators():
    """Each class before and after `fit`, with each form of `device` and of the points."""
    cases = []
    for name in clknn.sklearn.__all__:
        for options, columns in [
            ({}, None),
            ({"metric": "jaccard", "device": "host"}, None),
            ({"p": 1, "device": clknn.devices()[-1]}, ["x", "y"]),
        ]:
            estimator = getattr(clknn.sklearn, name)(n_neighbors=2, **options)
            unfitted = pickle.dumps(estimator)
            fitted = pickle.dumps(estimator.fit(as_input(ROWS, columns)))
            expected = answers(estimator, as_input(ROWS[:2] + 0.5, columns))
            cases.append((unfitted, fitted, columns, expected))
    return cases


if __name__ == "__main__":
    INTERFACE.write_text(json.dumps(interface(), indent=1) + "\n")
    ESTIMATORS.write_bytes(pickle.dumps(estimators()))
