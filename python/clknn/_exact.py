"""Converts numbers to float64 only where that changes none, or rounds them the safe way."""

import functools
import math
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from clknn import _native

LARGEST_EXACT_INTEGER = 2**53
TIMES = (np.datetime64, np.timedelta64)

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def in_standard_mode(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """On a thread that flushes denormals, NumPy would convert and compare them as zeros."""

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        mode = _native.StandardMode()
        try:
            return function(*arguments, **keywords)
        finally:
            mode.leave()

    return call


def as_python(value: Any) -> Any:
    """NumPy's and PyTorch's scalars compare by way of a common type, and Python's exactly."""
    if hasattr(type(value), "as_py"):
        return value.as_py()
    if getattr(value, "ndim", None) != 0:
        return value
    # In a fine enough unit, the `item` of a time is a bare integer.
    is_time = getattr(getattr(value, "dtype", None), "type", None) in TIMES
    return None if np.ma.is_masked(value) else value[()] if is_time else value.item()


def holds_numbers(array: NDArray[Any]) -> bool:
    """Whether they are all real numbers, as NumPy's or as objects."""
    if array.dtype != np.object_:
        return array.dtype.kind in "biuf"
    types = set(map(type, array.flat))
    return all(hasattr(each, "__float__") and each not in TIMES for each in types)


def has_large_integers(array: NDArray[Any]) -> bool:
    """Whether it is of a type of integer, and has one that float64 might round."""
    if array.dtype.kind not in "iu" or array.itemsize < 8:
        return False
    return max(-int(array.min(initial=0)), int(array.max(initial=0))) > LARGEST_EXACT_INTEGER


def in_float64(numbers: NDArray[Any], what: str) -> NDArray[np.float64]:
    if numbers.dtype == np.object_ or has_large_integers(numbers):
        is_small = numbers.dtype != np.object_ and abs(numbers / LARGEST_EXACT_INTEGER) < 1
        for number in map(as_python, numbers[np.logical_not(is_small)].flat):
            if (below := rounded_down(number)) != number and not math.isnan(below):
                raise ValueError(f"in {what} there is {number}, which float64 would round")
    return numbers.astype(np.float64, copy=False)


def rounded_down(number: Any) -> float:
    """The largest float64 that is no more than one of Python's numbers."""
    try:
        nearest = float(number)
    except OverflowError:
        nearest = math.inf if number > 0 else -math.inf
    is_above = not math.isnan(nearest) and nearest > number
    return math.nextafter(nearest, -math.inf) if is_above else nearest
