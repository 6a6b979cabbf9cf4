"""Sets of ids, which a search is limited to or a removal takes."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clknn._arrays import as_count
from clknn._ids import Integers, as_int64
from clknn.faiss._rows import Numbers
from clknn.faiss._tensors import on_host

__all__ = [
    "IDSelector",
    "IDSelectorAll",
    "IDSelectorAnd",
    "IDSelectorArray",
    "IDSelectorBatch",
    "IDSelectorBitmap",
    "IDSelectorNot",
    "IDSelectorOr",
    "IDSelectorRange",
    "IDSelectorXOr",
    "PyCallbackIDSelector",
    "SearchParameters",
]

Mask = NDArray[np.bool_]


def as_numbers(ids: Integers) -> Numbers:
    return as_int64(on_host(ids), "the ids").ravel()


def _first(values: NDArray[Any], count: Any) -> NDArray[Any]:
    if as_count(count, "the length") > len(values):
        raise ValueError(f"the length is {count}, and the array has {len(values)} values")
    return values[:count]


class IDSelector:
    """The base of all selectors."""

    def is_member(self, id: int) -> bool:
        """Whether it selects this id."""
        return bool(self._mask(as_numbers(id))[0])

    def _mask(self, ids: Numbers) -> Mask:
        raise NotImplementedError("to select ids by your own rule, use PyCallbackIDSelector")


def checked(selector: object) -> IDSelector:
    if not isinstance(selector, IDSelector):
        raise TypeError(f"the selector must be one of clknn.faiss, not {type(selector)}")
    return selector


class IDSelectorAll(IDSelector):
    """Every id."""

    def _mask(self, ids: Numbers) -> Mask:
        return np.ones(len(ids), bool)


class IDSelectorRange(IDSelector):
    """The ids from `imin` to below `imax`."""

    def __init__(self, imin: int, imax: int, assume_sorted: bool = False) -> None:
        self.imin, self.imax = operator.index(imin), operator.index(imax)

    def _mask(self, ids: Numbers) -> Mask:
        return (ids >= self.imin) & (ids < self.imax)


class IDSelectorBatch(IDSelector):
    """The ids in an array, which is given alone or after its length. They are copied."""

    def __init__(self, first: Integers, ids: Integers | None = None, /) -> None:
        self._ids = as_numbers(first) if ids is None else _first(as_numbers(ids), first)

    def _mask(self, ids: Numbers) -> Mask:
        return np.isin(ids, self._ids)


class IDSelectorArray(IDSelectorBatch):
    """The same as an `IDSelectorBatch`."""


class IDSelectorBitmap(IDSelector):
    """The ids whose bits are set in an array of uint8, from each byte's lowest bit.

    The array is given alone, or after its length. It is not copied.
    """

    def __init__(self, first: Any, bitmap: NDArray[np.uint8] | None = None, /) -> None:
        self._bytes = np.asarray(first if bitmap is None else bitmap)
        if self._bytes.dtype != np.uint8 or self._bytes.ndim != 1:
            raise TypeError("the bitmap must be a 1-D array of uint8")
        # Faiss's own examples give the number of bits, which it takes for a bound on the bytes.
        if bitmap is not None:
            self._bytes = self._bytes[: as_count(first, "the length")]

    def _mask(self, ids: Numbers) -> Mask:
        mask = (ids >= 0) & (ids < 8 * len(self._bytes))
        within = ids[mask]
        mask[mask] = self._bytes[within >> 3] >> (within & 7) & 1
        return mask


class PyCallbackIDSelector(IDSelector):
    """The ids for which a function is true. Each search calls it once for every row."""

    def __init__(self, callback: Callable[[int], object]) -> None:
        self._callback = callback

    def _mask(self, ids: Numbers) -> Mask:
        return np.fromiter(map(self._callback, ids.tolist()), bool, len(ids))


class IDSelectorNot(IDSelector):
    """The ids that `sel` does not select."""

    def __init__(self, sel: IDSelector) -> None:
        self.sel = checked(sel)

    def _mask(self, ids: Numbers) -> Mask:
        return ~self.sel._mask(ids)


class _Pair(IDSelector):
    _combine: np.ufunc

    def __init__(self, lhs: IDSelector, rhs: IDSelector) -> None:
        self.lhs, self.rhs = checked(lhs), checked(rhs)

    def _mask(self, ids: Numbers) -> Mask:
        mask: Mask = self._combine(self.lhs._mask(ids), self.rhs._mask(ids))
        return mask


class IDSelectorAnd(_Pair):
    """The ids that both select."""

    _combine = np.logical_and


class IDSelectorOr(_Pair):
    """The ids that either selects."""

    _combine = np.logical_or


class IDSelectorXOr(_Pair):
    """The ids that exactly one of the two selects."""

    _combine = np.logical_xor


class SearchParameters:
    """The `params` of a search, which finds only the ids that `sel` selects."""

    # A misspelt name must not leave a search without its filter.
    __slots__ = ("sel",)

    def __init__(self, *, sel: IDSelector | None = None) -> None:
        self.sel = sel
