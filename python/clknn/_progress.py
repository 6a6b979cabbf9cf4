"""The function with which a caller follows a long call."""

from collections.abc import Callable

Progress = Callable[[float], object]


def as_progress(progress: Progress | None) -> Progress | None:
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function of one float, not {type(progress).__name__}")
    return progress
