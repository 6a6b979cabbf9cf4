"""Lets the arrays of other libraries, such as CuPy and JAX, come and go with no copy."""

import sys
from typing import Any, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[int, int]: ...


Array = Tensor | SupportsDLPack
_Value = TypeVar("_Value")


def is_foreign(value: object) -> bool:
    """NumPy's arrays have `clknn.knn`, and DLPack cannot carry the nulls or the text in Arrow's."""
    if isinstance(value, (Tensor, np.ndarray)):
        return False
    return hasattr(value, "__dlpack__") and not hasattr(value, "null_count")


def as_tensor(value: _Value) -> _Value | Tensor:
    """A tensor in the memory of a foreign array. Anything else is left as it is."""
    if not is_foreign(value):
        return value
    array: Any = value
    # A tensor cannot have such strides, and some versions of PyTorch abort on them.
    if any(stride < 0 for stride in getattr(array, "strides", ())):
        array = array.copy()
    return torch.from_dlpack(array)  # type: ignore[attr-defined, unused-ignore]


def library_of(value: Any) -> Any:
    """The module that makes arrays like this one, or `None` for a tensor."""
    if not is_foreign(value):
        return None
    if hasattr(value, "__array_namespace__"):
        return value.__array_namespace__()
    return sys.modules[type(value).__module__.partition(".")[0]]


def in_library(library: Any, tensor: Tensor) -> Any:
    if library is None:
        return tensor
    # PyTorch exports only from the current card.
    with torch.cuda.device_of(tensor):  # type: ignore[no-untyped-call, unused-ignore]
        return library.from_dlpack(tensor.detach())
