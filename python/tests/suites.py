"""Runs another library's own tests after clknn's classes have been swapped in."""

import functools
import sys
from collections import Counter

import pytest

import clknn

SEARCHES = ("search", "graph", "radius", "radius_graph", "count", "pairs")


class Tally:
    """A pytest plugin that notes which tests use our classes, and which of them reach a search.

    `builders` has a class and the name of a method for each way to give one of our classes its
    points. `differences` has the tests that may fail: for each name, the words that the failure must
    have, and why it is no fault.
    """

    def __init__(self, builders, differences):
        self.differences, self.running = differences, None
        self.outcomes, self.excused = {}, Counter()
        self.building, self.searching = set(), set()
        for owner, name in builders:
            self.watch(owner, name, self.building)
        for name in SEARCHES:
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
        if report.failed and item.originalname in self.differences:
            words, reason = self.differences[item.originalname]
            if words in str(call.excinfo.value):
                report.outcome, report.wasxfail = "skipped", reason
                self.excused[item.originalname] += 1
        if report.when == "call" or not report.passed:
            self.outcomes[item] = report.outcome
        return report

    def passed(self, tests):
        return sum(self.outcomes.get(test) == "passed" for test in tests)


def run_and_exit(library, selection, tally, least_that_search):
    """Fails if a test fails that is not among the differences, if one of those excuses nothing, or
    if too few tests reach clknn's search. `selection` is pytest's arguments that choose the tests.
    """
    options = ["--quiet", "--disable-warnings", "-rfEs", "-p", "no:cacheprovider", *sys.argv[1:]]
    status = pytest.main([*selection, *options], [tally])

    skipped = Counter(tally.outcomes.values())["skipped"] - tally.excused.total()
    print(f"{library}: {len(tally.outcomes)} tests; it skips {skipped}")
    for what, tests in [("use our classes", tally.building), ("reach our search", tally.searching)]:
        print(f"{len(tests)} {what}, and {tally.passed(tests)} of them pass")
    for name, (_, reason) in tally.differences.items():
        print(f"{tally.excused[name]} of {name} differ: {reason}")

    if stale := tally.differences.keys() - tally.excused.keys():
        sys.exit(f"these no longer differ, so take them off the list: {sorted(stale)}")
    if tally.passed(tally.searching) < least_that_search:
        sys.exit(f"at least {least_that_search} tests must reach our search and pass")
    sys.exit(status)
