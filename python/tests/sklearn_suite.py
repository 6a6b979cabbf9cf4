"""Runs the installed scikit-learn's own neighbours tests, with clknn's classes swapped in.

    CLKNN_DEVICE=host python python/tests/sklearn_suite.py [PYTEST'S OPTIONS]

It fails if a test that is not in `DIFFERENCES` fails, if an entry there excuses nothing, or if too
few tests reach clknn's search.
"""

import os

import sklearn.neighbors
from suites import Tally, run_and_exit

import clknn.sklearn

CLASSES = [name for name in clknn.sklearn.__all__ if name[0].isupper()]
# The other files test trees and estimators that clknn does not stand in for.
FILES = ["test_neighbors", "test_graph", "test_lof", "test_neighbors_pipeline"]
# These compare one `algorithm` with another, which for us is one search with itself, and would take
# most of the time. The same test still runs on its smaller data.
LEFT_OUT = "algorithm_agnosticity and RadiusNeighbors and 1000-5-100"
# Somewhat fewer than do, so that a metric or a class that stops reaching the search is noticed.
LEAST_THAT_SEARCH = 780

# The tests that may fail: the words that the failure must have, and why it is no fault.
SORTED = "our matches always come nearest first, and it expects them by index"
DIFFERENCES = {
    "test_k_and_radius_neighbors_duplicates": ("DESIRED: array([1, 0])", SORTED),
    "test_k_and_radius_neighbors_train_is_not_query": ("DESIRED: array([1, 0])", SORTED),
    "test_radius_neighbors_sort_results": (
        "DID NOT RAISE",
        "we sort matches without returning their distances, which it expects to be refused",
    ),
    "test_neighbors_metrics": (
        "DID NOT RAISE",
        "we ignore `algorithm`, so we do not refuse haversine with kd_tree",
    ),
    "test_predict_sparse_ball_kd_tree": (
        "DID NOT RAISE",
        "we ignore `algorithm`, so we do not refuse sparse queries with a tree",
    ),
    "test_auto_algorithm": ("'brute' == 'kd_tree'", "it expects a tree of scikit-learn's"),
}


def swap_classes():
    for name in CLASSES:
        setattr(sklearn.neighbors, name, getattr(clknn.sklearn, name))
    # The functions `kneighbors_graph` and `radius_neighbors_graph` have imported it already.
    sklearn.neighbors._graph.NearestNeighbors = clknn.sklearn.NearestNeighbors


def main():
    os.environ["SKLEARN_RUN_FLOAT32_TESTS"] = "1"
    swap_classes()
    builders = [(getattr(clknn.sklearn, name), "_fit") for name in CLASSES]
    modules = [f"sklearn.neighbors.tests.{name}" for name in FILES]
    selection = ["-k", f"not ({LEFT_OUT})", "--pyargs", *modules]
    tally = Tally(builders, DIFFERENCES)
    run_and_exit(f"scikit-learn {sklearn.__version__}", selection, tally, LEAST_THAT_SEARCH)


if __name__ == "__main__":
    main()
