"""Records what the released package offers, for `test_released.py` to hold later ones to.

`interface.json` was written by this script, with the libraries of `.ci/python-libraries.txt` and
the package of the commit in `tests/released/commit`:

    git worktree add ../released COMMIT
    pip install --no-deps --target ../package ../released/python
    PYTHONPATH=../package python python/tests/released/record.py

Never record it again from a later commit to make a test pass.
"""

import dataclasses
import importlib
import inspect
import json
import typing
from pathlib import Path

import dask.array as da
import numpy as np
import torch

import clknn
import clknn.dask
import clknn.faiss
import clknn.scipy
import clknn.sklearn
import clknn.torch

INTERFACE = Path(__file__).with_name("interface.json")
MODULES = ["clknn", "clknn.dask", "clknn.faiss", "clknn.scipy", "clknn.sklearn", "clknn.torch"]
PROTOCOLS = {"__contains__", "__enter__", "__exit__", "__getitem__", "__iter__", "__len__"}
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
    """What clknn's own classes define, and `fit`. The rest belongs to Python and scikit-learn."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("clknn")]
    names = {name for base in ours for name in vars(base)} | ({"fit"} & set(dir(cls)))
    return sorted(name for name in names if name in PROTOCOLS or not name.startswith("_"))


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
        "torch radius": clknn.torch.Index(tensor, device="host").radius(tensor, 1),
        "collection": collection().search(ROWS, 2),
        "collection radius": collection().radius(ROWS, 1),
        "dask": clknn.dask.knn(da.from_array(ROWS), ROWS, 2, device="host"),
    }
    described = {}
    for name, sample in samples.items():
        is_tuple = isinstance(sample, tuple)
        for field in sample._fields if is_tuple else [f.name for f in dataclasses.fields(sample)]:
            described[f"{name}.{field}"] = type_of(getattr(sample, field))
        if hasattr(sample, "__iter__"):
            described[f"{name} unpacked"] = [type_of(part) for part in sample]
    flat, tree = clknn.faiss.IndexFlatL2(2, device="host"), clknn.scipy.KDTree(ROWS, device="host")
    flat.add(ROWS)
    others = {
        "count": [index.count(ROWS, 1)],
        "pairs": [index.pairs(1)],
        "recall": [clknn.recall(ROWS, ROWS, [[0]] * 5, device="host")],
        "add, get, labels": [
            collection().add(ROWS),
            collection().get([1]),
            collection().labels([1]),
        ],
        "faiss search": flat.search(ROWS, 2),
        "faiss range_search": flat.range_search(ROWS, 2),
        "scipy query": tree.query(ROWS, 2),
        "torch knn_graph": [clknn.torch.knn_graph(tensor, 2)],
        "torch radius_graph": [clknn.torch.radius_graph(tensor, 1)],
    }
    return described | {name: list(map(type_of, parts)) for name, parts in others.items()}


def collection():
    made = clknn.Collection(2, device="host")
    made.add(ROWS)
    return made


def closed():
    with collection() as made:
        return made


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
    "a point outside the box": lambda: search(box=5),
    "progress that is no function": lambda: search(progress=1),
    "collection: an id that exists": lambda: collection().add([[0, 0]], [1]),
    "collection: a missing id": lambda: collection().get([9]),
    "collection: a value that would be rounded": lambda: collection().add([[0.1, 0]]),
    "collection: closed": lambda: closed().ids(),
    "collection: a missing file": lambda: clknn.Collection.load(INTERFACE.with_name("missing")),
    "collection: another kind of file": lambda: clknn.Collection.load(INTERFACE),
    "faiss: a missing id": lambda: clknn.faiss.IndexFlatL2(2).reconstruct(0),
    "faiss: part of a byte": lambda: clknn.faiss.IndexBinaryFlat(7),
    "scipy: k of 0": lambda: clknn.scipy.KDTree(ROWS, device="host").query(ROWS, 0),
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


if __name__ == "__main__":
    INTERFACE.write_text(json.dumps(interface(), indent=1) + "\n")
