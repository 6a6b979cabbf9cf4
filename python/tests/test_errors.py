"""Bad input raises an ordinary exception that names the cause."""

import numpy as np
import pytest

import clknn

ROWS = np.arange(8.0).reshape(4, 2)


@pytest.mark.parametrize(
    ("changes", "kind", "message"),
    [
        ({"k": 0}, ValueError, "k is 0"),
        ({"k": -1}, ValueError, "k is -1"),
        ({"k": 5}, ValueError, "k is 5"),
        ({"k": 10**30}, ValueError, "k is 1000"),
        ({"k": 1.5}, TypeError, "integer"),
        ({"points": ROWS[:0]}, ValueError, "0 points"),
        ({"points": ROWS[0]}, ValueError, r"points have the shape \(2,\)"),
        ({"points": ROWS + 1j}, TypeError, "complex128"),
        ({"points": None}, TypeError, "points have the type object"),
        ({"points": [[2**53 + 1, 0]]}, ValueError, "would round"),
        ({"points": np.ma.masked_equal(ROWS, 3)}, ValueError, "masked"),
        ({"queries": [[0, np.nan]]}, ValueError, "row 0, column 1"),
        ({"queries": [[0, 0, 0]]}, ValueError, "3 dimensions"),
        ({"queries": [0, 0, 0]}, ValueError, "3 dimensions"),
        ({"queries": 0}, ValueError, r"queries have the shape \(\)"),
        ({"metric": "taxi"}, ValueError, "choose from euclidean"),
        ({"device": "fastest"}, ValueError, "not a device selector"),
        ({"device": "name:abacus"}, RuntimeError, "abacus"),
        ({"filter": [0, 1, 2, 3]}, TypeError, "bool for each point"),
        ({"filter": [True]}, ValueError, "1 entries in the mask for 4"),
        ({"filter": ROWS.reshape(2, 4)[:, :2] > 1}, ValueError, "shape of the filter"),
        ({"same_label": [0, 1]}, TypeError, "labels are a pair"),
        ({"offsets": [0, -1, 4]}, ValueError, "integers from 0"),
        ({"offsets": [0, 3]}, ValueError, "end at 3"),
        ({"points": ROWS[None], "offsets": [0, 4]}, ValueError, "takes no offsets"),
        ({"points": ROWS.reshape(2, 2, 2)}, ValueError, "2 clouds"),
        ({"post_hook": "return 0;"}, TypeError, "clknn.Hook"),
        ({"post_hook": clknn.Hook("return 0;")}, RuntimeError, "needs an OpenCL device"),
        ({"fitler": None}, TypeError, "fitler"),
    ],
)
def test_bad_arguments(changes, kind, message):
    with pytest.raises(kind, match=message):
        clknn.knn(**{"points": ROWS, "queries": ROWS, "k": 1, "device": "host"} | changes)


def test_a_hook_that_does_not_compile_points_at_its_line():
    with pytest.raises(ValueError, match="hook:2"):
        clknn.knn(ROWS, ROWS, 1, post_hook=clknn.Hook("double twice = 2;\nreturn thrice;"))


def test_hook_data_of_three_dimensions():
    with pytest.raises(TypeError, match="cube"):
        clknn.Hook("return 0;", cube=np.zeros((2, 2, 2)))


def test_a_result_past_the_memory_limit():
    index = clknn.Index(np.zeros((400, 1)), device="host", memory_limit=2**20)
    with pytest.raises(MemoryError):
        index.radius_graph(1)
