"""Runs the installed scikit-learn's own neighbours tests, with clknn's classes swapped in.

    CLKNN_DEVICE=host python python/tests/sklearn_suite.py [PYTEST'S OPTIONS]

It fails if a test that is not in `DIFFERENCES` fails, if an entry there excuses nothing, or if too
few tests reach clknn's search.
"""

import functools
import os
import sys
from collections import Counter

import pytest
import sklearn.neighbors

import clknn
import clknn.sklearn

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


class Tally:
    """A pytest plugin that notes which tests use our classes, and which of them reach a search."""

    def __init__(self):
        self.running = None
        self.outcomes, self.excused = {}, Counter()
        self.fitting, self.searching = set(), set()
        for name in clknn.sklearn.__all__:
            self.watch(getattr(clknn.sklearn, name), "_fit", self.fitting)
        for name in ("search", "graph", "radius", "radius_graph"):
            self.watch(clknn.Index, name, self.searching)

    def watch(self, owner, name, tests):
        method = getattr(owner, name)

        @functools.wraps(method)
        def noted(*arguments, **options):
            tests.add(self.running)
            return method(*arguments, **options)

        setattr(owner, name, noted)

    def pytest_runtest_setup(self, item):
        self.running = item

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item, call):
        report = yield
        if report.failed and item.originalname in DIFFERENCES:
            words, reason = DIFFERENCES[item.originalname]
            if words in str(call.excinfo.value):
                report.outcome, report.wasxfail = "skipped", reason
                self.excused[item.originalname] += 1
        if report.when == "call" or not report.passed:
            self.outcomes[item] = report.outcome
        return report

    def passed(self, tests):
        return sum(self.outcomes.get(test) == "passed" for test in tests)


def swap_classes():
    for name in clknn.sklearn.__all__:
        setattr(sklearn.neighbors, name, getattr(clknn.sklearn, name))
    # The functions `kneighbors_graph` and `radius_neighbors_graph` have imported it already.
    sklearn.neighbors._graph.NearestNeighbors = clknn.sklearn.NearestNeighbors


def main():
    os.environ["SKLEARN_RUN_FLOAT32_TESTS"] = "1"
    swap_classes()
    tally = Tally()
    modules = [f"sklearn.neighbors.tests.{name}" for name in FILES]
    options = ["--quiet", "--disable-warnings", "-rfEs", "-p", "no:cacheprovider", *sys.argv[1:]]
    status = pytest.main(["-k", f"not ({LEFT_OUT})", *options, "--pyargs", *modules], [tally])

    skipped = Counter(tally.outcomes.values())["skipped"] - tally.excused.total()
    print(f"scikit-learn {sklearn.__version__}: {len(tally.outcomes)} tests; it skips {skipped}")
    for what, tests in [("fit our classes", tally.fitting), ("reach our search", tally.searching)]:
        print(f"{len(tests)} {what}, and {tally.passed(tests)} of them pass")
    for name, (_, reason) in DIFFERENCES.items():
        print(f"{tally.excused[name]} of {name} differ: {reason}")

    if stale := DIFFERENCES.keys() - tally.excused.keys():
        sys.exit(f"these no longer differ, so take them off the list: {sorted(stale)}")
    if tally.passed(tally.searching) < LEAST_THAT_SEARCH:
        sys.exit(f"at least {LEAST_THAT_SEARCH} tests must reach our search and pass")
    sys.exit(status)


if __name__ == "__main__":
    main()
