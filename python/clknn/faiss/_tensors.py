"""Takes tensors beside arrays, and gives results in the form and the place that the caller chose."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from_numpy: Callable[[NDArray[Any]], Any] | None = None
"""Importing `contrib.torch_utils` sets it. Until then, results are arrays."""


def is_tensor(value: object) -> bool:
    if type(value) is np.ndarray:
        return False
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def on_host(values: Any) -> Any:
    return values.detach().cpu() if is_tensor(values) else values


def by_default(array: NDArray[Any]) -> Any:
    """The result of a call that has no argument to take its form from."""
    return array if from_numpy is None else from_numpy(array)


def like(given: object, array: NDArray[Any]) -> Any:
    if from_numpy is None or not is_tensor(given):
        return array
    # PyTorch has few operations for unsigned integers.
    signed = array.view(np.int64) if array.dtype == np.uint64 else array
    return from_numpy(signed).to(given.device)  # type: ignore[attr-defined]


def handed_over(given: object, **results: tuple[NDArray[Any], Any]) -> tuple[Any, ...]:
    """Each result comes with the caller's place for it, or `None`, under that argument's name."""
    for name, (array, place) in results.items():
        if place is not None:
            _check_place(name, array, place)
    return tuple(
        [like(given, own) if to is None else _filled(to, own) for own, to in results.values()]
    )


def _check_place(name: str, array: NDArray[Any], place: Any) -> None:
    if not (isinstance(place, np.ndarray) or is_tensor(place)):
        raise TypeError(f"{name} must be an array or a tensor, not {type(place).__name__}")
    if str(place.dtype).removeprefix("torch.") != array.dtype.name:
        raise TypeError(f"{name} has the type {place.dtype}; it must be {array.dtype}")
    if tuple(place.shape) != array.shape:
        raise ValueError(f"{name} has the shape {tuple(place.shape)}; it must be {array.shape}")


def _filled(place: Any, array: NDArray[Any]) -> Any:
    place[...] = sys.modules["torch"].from_numpy(array) if is_tensor(place) else array
    return place
