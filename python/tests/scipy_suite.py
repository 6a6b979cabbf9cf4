"""Runs the installed SciPy's own k-d tree tests, with clknn's `KDTree` swapped in.

    CLKNN_DEVICE=host python python/tests/scipy_suite.py [PYTEST'S OPTIONS]

It needs SciPy from PyPI, because conda-forge's has no tests. It fails if a test that is not in
`DIFFERENCES` fails, if an entry there excuses nothing, or if too few tests reach clknn's search.
"""

import scipy.spatial
from suites import Tally, run_and_exit

import clknn.scipy

# Somewhat fewer than do. About half of the tests are for `cKDTree`, which stays SciPy's.
LEAST_THAT_SEARCH = 95

# The tests that may fail: the words that the failure must have, and why it is no fault.
NODES = "it looks at the nodes of SciPy's tree, which we do not build"
DIFFERENCES = {
    "test_kdtree_comparisons": ("no attribute 'node'", NODES),
    "test_kdtree_duplicated_inputs": ("no attribute 'size'", NODES),
    "test_kdtree_tree_access": ("no attribute 'tree'", NODES),
    "test_kdtree_weights": ("no attribute '_build_weights'", NODES),
    "test_kdtree_attributes": (
        ".data",
        "it expects `data` to be its own array, and ours is a copy",
    ),
    "test_ckdtree_parallel": (
        "DID NOT RAISE",
        "we ignore `workers`, so we do not refuse -1 where Python cannot count the processors",
    ),
    "test_query_pairs_eps": (
        "Items are not equal",
        "we ignore `eps`, and it expects pairs that are a little beyond the radius",
    ),
}


def main():
    scipy.spatial.KDTree = clknn.scipy.KDTree
    tally = Tally([(clknn.scipy.KDTree, "__init__")], DIFFERENCES)
    selection = ["--pyargs", "scipy.spatial.tests.test_kdtree"]
    run_and_exit(f"SciPy {scipy.__version__}", selection, tally, LEAST_THAT_SEARCH)


if __name__ == "__main__":
    main()
