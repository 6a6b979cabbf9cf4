import re
import sys
from pathlib import Path

import numpy as np
import pytest

import clknn

ROOT = Path(__file__).parents[2]


def run_examples(page):
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)  # noqa: S102
    return names


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run(page):
    names = run_examples((ROOT / page).read_text())
    assert names["indices"].shape == names["distances"].shape


def test_the_scipy_example_runs():
    names = run_examples((ROOT / "docs/scipy.md").read_text())
    assert names["indices"][:, 0].tolist() == [0, 1, 2, 3, 4] and len(names["pairs"]) > 0


def test_the_faiss_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The page puts the stand-in in Faiss's place, and other tests need the real one.
    monkeypatch.setitem(sys.modules, "faiss", None)
    names = run_examples((ROOT / "docs/faiss.md").read_text())
    assert sys.modules["faiss"] is names["faiss"]
    assert names["I"][:, 0].tolist() == [5000, 5001] and np.allclose(names["D"][:, 0], 1)


def test_the_scikit_learn_examples_run():
    # The last section needs Scanpy and UMAP, which take too long to install and to compile.
    page, _ = (ROOT / "docs/sklearn.md").read_text().split("## Scanpy and UMAP")
    names = run_examples(page)
    assert names["accuracy"] > 0.9 and names["embedded"].shape == (300, 2)
    assert names["clusters"].max() >= 5


def test_a_threshold_of_similarity_written_as_the_manual_says():
    index = clknn.Index(np.uint8([[0b11111], [0b01111]]), metric="jaccard", device="host")
    assert [len(index.pairs(radius)) for radius in (1 / 5, 0.2, 1 - 0.8)] == [1, 1, 0]


def test_the_port_of_an_inner_product_range_search():
    page = (ROOT / "docs/python.md").read_text()
    ports = re.findall(r"range_search\(q, r\)` on an `IndexFlatIP` \| `(.*?)`", page)
    assert len(ports) == 1
    points, query = np.array([[0.5, 0], [1.0, 0], [-1.0, 0], [0.97, 0]]), np.array([[1.0, 0]])
    names = {"index": clknn.Index(points, metric="dot"), "q": query, "r": 0.95}
    exec(ports[0], names)  # noqa: S102
    assert (names["I"].tolist(), names["D"].tolist()) == ([1, 3], [1.0, 0.97])
