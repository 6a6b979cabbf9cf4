"""What users can store: a pickle of each class, and the files of collections and Faiss's indexes.

Run it as `record.py` is run. It writes `objects.pickle`, and the files in `tests/released/stored`.
`estimators.pickle` is from commit 29bbae7. A later release adds files, and replaces none.
"""

import dataclasses
import pickle
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import torch
from scipy import sparse

import clknn
import clknn.dask
import clknn.scipy
import clknn.sklearn
import clknn.torch
from clknn import faiss

ESTIMATORS = Path(__file__).with_name("estimators.pickle")
OBJECTS = Path(__file__).with_name("objects.pickle")
FILES = Path(__file__).parents[3] / "tests/released/stored"
ROWS = np.array([[0.0, 1.0], [3.0, 4.0], [6.0, 0.0], [0.0, 2.0], [5.0, 5.0]])
QUERIES = ROWS[:2] + 0.5
IDS, LABELS = [2, 5, 7, 2**40, 2**40 + 9], [7, -1, 7, 2**60, 0]
DTYPES = ["float16", "float32", "float64", "uint8", "int8"]
FLAT = {"IndexFlatL2": 2, "IndexFlatIP": 2, "IndexBinaryFlat": 16}


def as_input(rows, columns):
    return rows if columns is None else pd.DataFrame(rows, columns=columns)


def collection(dtype):
    """The last id is removed, so that only the next id remembers it."""
    made = clknn.Collection(2, dtype=dtype, metric="manhattan", device="host")
    made.add(ROWS, IDS, LABELS)
    made.remove(IDS[-1:])
    return made


def faiss_indexes():
    for name, d in FLAT.items():
        flat = getattr(faiss, name)(d, device="host")
        flat.add(np.uint8(ROWS))
        yield name, flat
    mapped = faiss.IndexIDMap(faiss.IndexFlatL2(2, device="host"))
    mapped.add_with_ids(ROWS, [4, 3, 2, 1, 0])
    yield "IndexIDMap", mapped


def estimators():
    options = {"n_neighbors": 2, "radius": 5.0, "device": "host", "novelty": True}
    for name in [each for each in clknn.sklearn.__all__ if each[0].isupper()]:
        for metric, columns in [("minkowski", ["x", "y"]), ("cosine", None), ("jaccard", None)]:
            estimator = getattr(clknn.sklearn, name)(metric=metric)
            estimator.set_params(
                **{k: v for k, v in options.items() if k in estimator.get_params()}
            )
            yield f"{name}, {metric}", estimator.fit(as_input(ROWS, columns), [0.0, 1, 1, 0, 1])


def objects():
    """One of each class but `Hook` and `clknn.torch.Index`, which have no pickles that work."""
    index, tensor = clknn.Index(ROWS, device="host"), torch.tensor(ROWS)
    holed = np.vstack([ROWS, [np.nan, 0]]).astype(np.float32)
    return {
        "Index": index,
        "Index of a frame": clknn.Index(as_input(ROWS, ["x", "y"]), metric="cosine"),
        "Index in a box": clknn.Index(holed, box=7, invalid="skip", device="host"),
        "Index of clouds": clknn.Index(ROWS, offsets=[0, 2, 5], memory_limit=2**30, device="host"),
        "Collection": collection("float32"),
        "Neighbours": index.search(QUERIES, 2),
        "Matches": index.radius(QUERIES, 2),
        "Report": index.graph(1).report,
        "Device": clknn.devices()[-1],
        "KDTree": clknn.scipy.KDTree(ROWS, boxsize=7, device="host"),
        "dask.Neighbours": clknn.dask.knn(da.from_array(ROWS, (3, 2)), QUERIES, 2, device="host"),
        "torch.Neighbours": clknn.torch.knn(tensor, tensor, 2, device="host"),
        "torch.Matches": clknn.torch.Index(tensor, device="host").radius(tensor, 2),
        **dict(faiss_indexes()),
        **dict(estimators()),
    }


def plain(value):
    if dataclasses.is_dataclass(value):
        return {each.name: plain(getattr(value, each.name)) for each in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    if isinstance(value, tuple):
        return list(map(plain, value))
    return np.asarray(value.toarray() if sparse.issparse(value) else value).tolist()


def estimator_answers(estimator):
    queries = as_input(QUERIES, getattr(estimator, "feature_names_in_", None))
    found = {name: value for name, value in vars(estimator).items() if name.endswith("_")}
    calls = dict.fromkeys(["kneighbors", "radius_neighbors_graph", "transform"], (queries,))
    calls |= dict.fromkeys(["predict", "predict_proba", "score_samples"], (queries,))
    calls |= {"kneighbors_graph": (None, None, "distance"), "get_feature_names_out": ()}
    methods = {name: getattr(estimator, name) for name in calls if hasattr(estimator, name)}
    return found | {name: method(*calls[name]) for name, method in methods.items()}


def answers(held):
    """What an object holds and finds, as plain Python values."""
    if isinstance(held, clknn.Index):
        found = {"shape": held.shape, "metric": held.metric, "graph": tuple(held.graph(1))}
        if held.metric == "cosine":
            found["by name"] = tuple(held.search(as_input(QUERIES[:, ::-1], ["y", "x"]), 2))
    elif isinstance(held, clknn.Collection):
        found = {"ids": held.ids(), "rows": held.get(held.ids()), "labels": held.labels(held.ids())}
        found |= {"search": tuple(held.search(QUERIES, 2)), "next id": held.add(ROWS[:1])}
    elif isinstance(held, clknn.scipy.KDTree):
        found = {f"p = {p}": held.query(QUERIES, 2, p=p) for p in (1, 2)} | {"data": held.data}
    elif hasattr(held, "ntotal"):
        found = {"size": (held.ntotal, held.d, held.metric_type), "row": held.reconstruct(1)}
        found |= {"search": held.search(np.uint8(QUERIES), 2), "removed": held.remove_ids([0])}
        found["search again"] = held.search(np.uint8(QUERIES), 2)
    elif hasattr(held, "fit"):
        found = estimator_answers(held)
    else:
        found = held._asdict() if isinstance(held, tuple) else held
    return plain(found) | {"class": type(held).__name__}


if __name__ == "__main__":
    pickles = {name: (pickle.dumps(each), answers(each)) for name, each in objects().items()}
    OBJECTS.write_bytes(pickle.dumps(pickles))
    FILES.mkdir(exist_ok=True)
    for dtype in DTYPES:
        collection(dtype).save(FILES / f"{dtype}.clknn")
    for name, index in faiss_indexes():
        faiss.write_index(index, FILES / f"{name}.clknn")
