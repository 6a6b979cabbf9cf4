"""Finds the numbers that a conversion to float64 would change.

NumPy and pandas give a list or a frame one type for all its values. Where integers stand among
floats, or int64 beside uint64, that type is float64, and they round without a word.
"""

import math
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clknn._columns import column_names, columns_of

LARGEST_EXACT_INTEGER = 2**53
# In a fine enough unit, the `item` of one of these is a bare integer.
TIMES = (np.datetime64, np.timedelta64)


def has_one_type(values: object) -> bool:
    """Whether the values already share a NumPy type, so that making an array changes none."""
    dtype = getattr(values, "dtype", None)
    return isinstance(dtype, np.dtype) and dtype != np.object_


def as_objects(values: Any) -> NDArray[np.object_]:
    # Asked for objects by NumPy, a frame would pass through its common type first.
    if hasattr(values, "astype"):
        values = values.astype(object)
    elif column_names(values):
        values = np.column_stack([as_objects(column) for column in columns_of(values)])
    return np.asarray(values, dtype=object)


def as_python(value: Any) -> Any:
    """NumPy's and PyTorch's scalars compare by way of a common type, and Python's exactly."""
    is_scalar = getattr(value, "ndim", None) == 0
    return value.item() if is_scalar and not isinstance(value, TIMES) else value


def may_be_rounded(array: NDArray[Any]) -> NDArray[np.bool_]:
    """The entries that are large enough to have come from another integer."""
    if array.dtype not in (np.float64, np.complex128):
        return np.broadcast_to(False, array.shape)
    return np.asarray(
        (array.real >= LARGEST_EXACT_INTEGER) | (array.real <= -LARGEST_EXACT_INTEGER)
    )


def refuse_rounding(values: object, array: NDArray[Any], what: str) -> None:
    """Checks that `array`, which was made from `values`, still holds their integers."""
    if has_one_type(values) or not (suspects := may_be_rounded(array)).any():
        return
    for given, held in zip(as_objects(values)[suspects], array[suspects].tolist(), strict=True):
        if isinstance(integer := as_python(given), Integral) and integer != held:
            raise ValueError(f"in {what} there is the integer {integer}, which float64 would round")


def as_radius(value: float) -> float:
    """The largest float64 that is no more than `value`, so that it admits the same distances."""
    if type(value) is float:
        return value
    exact = as_python(value)
    if isinstance(exact, Real | Decimal) and not math.isnan(exact) and float(exact) > exact:
        return math.nextafter(float(exact), -math.inf)
    return value
