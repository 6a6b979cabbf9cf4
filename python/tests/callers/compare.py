"""Each of `programs.py` gives the same results on a stand-in as on the real module.

`.ci/callers` runs this, with libraries that the other tests do not have.
"""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal

FAISS, CLUSTER = ("faiss", "clknn.faiss"), ("torch_cluster", "clknn.torch.geometric")


def run(program, folder, *swap):
    """The results, and the own names of the modules that were imported."""
    script = Path(__file__).with_name("programs.py")
    subprocess.run([sys.executable, script, program, folder, *swap], check=True, timeout=600)
    return pickle.loads((folder / "results.pickle").read_bytes())


@pytest.mark.parametrize(
    ("program", "swap", "count"),
    [
        ("langchain", FAISS, 120),
        ("llama_index", FAISS, 64),
        ("metric_learning", FAISS, 12),
        ("geometric_indexes", FAISS, 6),
        ("geometric", CLUSTER, 21),
    ],
)
def test_a_program_gives_the_same_results(tmp_path, program, swap, count):
    expected, real_imports = run(program, tmp_path / "real")
    found, imports = run(program, tmp_path / "stand-in", *swap)
    assert swap[0] in real_imports - imports and len(found) == len(expected) == count
    for nth, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
        options = {"strict": True, "err_msg": f"result {nth}"}
        assert theirs.size
        if theirs.dtype.kind == "f":
            # They compute in float32.
            assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5, **options)
        else:
            assert_array_equal(ours, theirs, **options)
