"""The snippets of `docs/torch.md`, and the example that it names."""

import re
import runpy
from pathlib import Path

import torch
from support import all_distances, best

ROOT = Path(__file__).parents[2]


def test_the_snippets_run(monkeypatch):
    monkeypatch.setenv("CLKNN_DEVICE", "host")
    torch.manual_seed(0)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/torch.md").read_text(), re.DOTALL)
    names = {}
    exec("\n".join(blocks), names)  # noqa: S102
    assert names["gradient_of_each"].shape == names["clouds"].shape
    in_rows, _ = best(all_distances(names["ref"].T.numpy(), names["query"][:, :20].T.numpy()), 2)
    assert names["indices"][:, :20].tolist() == in_rows.T.tolist()


def test_the_edge_conv_example_learns(monkeypatch, capsys):
    monkeypatch.setenv("CLKNN_DEVICE", "host")
    runpy.run_path(str(ROOT / "examples/edge_conv.py"), run_name="__main__")
    printed = capsys.readouterr().out
    first, *_, last = map(float, re.findall(r"loss (\S+)", printed))
    assert last < first / 2
    assert int(re.search(r"(\d+) of 16 new clouds", printed)[1]) >= 14
